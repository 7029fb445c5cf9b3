package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

const lookingTime = 30 * time.Second

// foresee asks a railed connector's upstream about a call, so that nobody is asked to sign what would fail.
// A person's update of a vault that has no arguments is first given those that bring the vault up to date.
func (g *Gate) foresee(call *state.Call) {
	view := g.View()
	tool := view.Config.Tools[call.Tool]
	if tool == nil || call.Fault != nil {
		return
	}
	if _, railed := tool.Settings.(op.Railed); !railed {
		return
	}
	ctx, cancel := context.WithTimeout(g.stopping, lookingTime)
	defer cancel()
	if tool.Own && tool.OperationName != op.VaultPause && contract.CheckJSON(call.Body) == nil && len(contract.Members(call.Body)) == 0 {
		if who, err := g.Admit(ctx, call.Caller); err == nil && view.Permits(who, tool) {
			survey, err := g.Vault(ctx, who, tool.Connector)
			if err != nil {
				call.Fault = action.ReasonFor(err, action.Unavailable)
				return
			}
			call.Body = survey.Update
		}
	}
	checkInTurn(call, view.Config)
	request, err := do(g, func(s *state.State) (*op.Request, error) {
		request, reason := s.Preview(call)
		if reason != nil {
			return nil, reason
		}
		return request, nil
	})
	if err == nil {
		call.Foresight, err = g.Foresee(ctx, &connector.Question{Connector: tool.Connector, Terms: view.Terms(tool.Connector), Operation: tool.OperationName, Request: request})
	}
	if err != nil {
		call.Foresight = &op.Foresight{Denial: action.ReasonFor(err, action.Unavailable)}
	}
}

// Vault returns to a person how a connector's vault stands.
func (g *Gate) Vault(ctx context.Context, who state.Principal, name string) (*op.Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, lookingTime)
	defer cancel()
	view := g.View()
	vaulted, ok := view.Config.Connectors[name].(op.Vaulted)
	if !ok {
		return nil, action.Because(action.NotFound, "no connector named %.64q has a vault", name)
	}
	q := &connector.Question{Connector: name, Terms: view.Terms(name), Payees: map[string]string{}}
	for after := ""; ; {
		page, err := g.ListEntries(ctx, who, q.Terms.List, "", after, 1000)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return g.Survey(ctx, q)
		}
		for _, e := range page {
			after = e.Fields[vaulted.PayeeArgument()]
			q.Payees[after] = e.Fields["name"]
		}
	}
}

// Foresee puts a question to its connector: at a gate the way to the rail, and at a rail the upstream's own.
func (g *Gate) Foresee(ctx context.Context, q *connector.Question) (*op.Foresight, error) {
	return look(ctx, g, q, connector.Onlooker.Foresee)
}

// Survey is to a vault what Foresee is to a request.
func (g *Gate) Survey(ctx context.Context, q *connector.Question) (*op.Survey, error) {
	return look(ctx, g, q, connector.Onlooker.Survey)
}

func look[Answer any](ctx context.Context, g *Gate, q *connector.Question, ask func(connector.Onlooker, context.Context, *connector.Question) (*Answer, error)) (*Answer, error) {
	c, err := g.named(q.Connector)
	onlooker, looks := c.(connector.Onlooker)
	if !looks {
		g.options.Log.Error("a connector could not be asked", "connector", q.Connector, "error", err)
		return nil, action.Because(action.Unavailable, "the connector %.64q cannot be used; the rail's process log has the cause", q.Connector)
	}
	answer, err := ask(onlooker, ctx, q)
	if err != nil {
		return nil, action.ReasonFor(fmt.Errorf("the chain cannot be read just now, so try again later: %w", err), action.Unavailable)
	}
	return answer, nil
}
