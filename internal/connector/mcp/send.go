package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wire"
)

// Capacity implements connector.Connector.
func (*upstream) Capacity() int { return 1 }

// Lookup implements connector.Connector. MCP has no way to ask what became of a call.
func (*upstream) Lookup(jsontext.Value) *connector.Envelope { return nil }

// Stage implements connector.Connector.
func (u *upstream) Stage(permits []*state.Permit) (*connector.Envelope, error) {
	return connector.Func(func(ctx context.Context, order *state.Order) op.Outcome {
		return u.send(ctx, permits[0].Tool(), order)
	}).Stage(permits)
}

func (u *upstream) send(ctx context.Context, tool *config.Tool, order *state.Order) op.Outcome {
	var d details
	if err := json.Unmarshal(order.Request.Details, &d); err != nil {
		return connector.NotSent("%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	read, reuse := order.Effect == action.Read, wire.ReuseFor(order.Effect)
	var outcome op.Outcome
	var tried *session
	var again retry
	for range 2 {
		l, err := u.listingFor(ctx, tool)
		switch {
		case err != nil && tried != nil:
			return outcome
		case err != nil:
			return connector.NotSent("the upstream is not available, so nothing was sent: %s", forAgent(err))
		case l.session == tried && again == inNewSession: // it lists its tools as ever, so it was the call that it did not like
			return outcome
		}
		if reason := l.quarantine(tool); reason != nil {
			return connector.NotSent("%s", reason.Message)
		}
		tried = l.session
		answer, err := tried.callTool(ctx, params{
			Name: d.Tool, Arguments: d.Arguments, headers: l.tools[d.Tool].headers.Values(d.Arguments),
			reuse: reuse, progress: connector.ProgressIn(ctx),
		})
		if outcome, again = judge(answer, err, read); again == never {
			return outcome
		}
		tried.news.Add(1)
		reuse = wire.Fresh
	}
	return outcome
}

// listingFor asks afresh before what people have signed, and before it holds a tool to be changed.
func (u *upstream) listingFor(ctx context.Context, tool *config.Tool) (*listing, error) {
	if tool.Effect.NeedsSignature() || u.Quarantine(tool) != nil {
		if err := u.Compare(ctx, tool); err != nil {
			return nil, err
		}
	}
	return u.ready(ctx)
}

func (s *session) callTool(ctx context.Context, p params) (*message, error) {
	s.calls.RLock()
	defer s.calls.RUnlock()
	if s.ended.Err() != nil {
		return nil, faultf(unsent, "the session has ended")
	}
	return s.call(ctx, "tools/call", p)
}

// A toolResult is what the log keeps of an answer, and what a REST caller gets.
type toolResult struct {
	Content    []jsontext.Value          `json:"content"`
	Structured jsontext.Value            `json:"structuredContent,omitzero"`
	IsError    bool                      `json:"isError,omitzero"`
	Meta       map[string]jsontext.Value `json:"_meta,omitempty"`
	Type       string                    `json:"resultType,omitzero"`
}

// A retry says whether a call is worth making again, and safe to.
type retry int

const (
	never retry = iota
	inNewSession
	inAnySession
)

func (r retry) when(condition bool) retry {
	if condition {
		return r
	}
	return never
}

// judge says what came of a call.
func judge(answer *message, err error, read bool) (op.Outcome, retry) {
	// Without an answer a read has simply failed. Anything else may have happened.
	unsure := action.Unknown
	if read {
		unsure = action.Failed
	}
	if f, failed := errors.AsType[*fault](err); failed {
		switch f.reach {
		case unsent:
			return connector.NotSent("nothing was sent: %s", f.words), inAnySession
		case rejected, refused:
			return op.Outcome{State: action.Failed, Message: "the upstream did not take the call: " + f.words}, inNewSession.when(f.reach == rejected)
		}
		return op.Outcome{State: unsure, Message: "the call was sent, but " + f.words}, inAnySession.when(read && f.reach == broken)
	}
	if e := answer.Error; e != nil {
		outcome := connector.Succeeded(map[string]*rpcError{"error": e})
		outcome.State, outcome.Message = unsure, fmt.Sprintf("the upstream answered with error %d: %s", e.Code, e.Message)
		if e.refusal() || answer.rejected {
			outcome.State = action.Failed
		}
		return outcome, inNewSession.when(answer.rejected)
	}
	var result toolResult
	switch err := json.Unmarshal(answer.Result, &result); {
	case result.Type == "input_required":
		return op.Outcome{State: action.Failed, Message: "the upstream asks for input from a person or a model, and the gate passes no such request on"}, never
	case err != nil || result.Type != "" && result.Type != "complete":
		return op.Outcome{State: unsure, Message: "the call was sent, but the answer is not a tool's result"}, never
	}
	result.Type = ""
	for key := range result.Meta {
		if strings.HasPrefix(key, "io.modelcontextprotocol/") || strings.HasPrefix(key, "countersign/") {
			delete(result.Meta, key) // these speak of the hop that they came by
		}
	}
	outcome := connector.Succeeded(result)
	if result.IsError {
		outcome.State, outcome.Message = action.Failed, "the tool reported an error"+result.firstWords()
	}
	return outcome, never
}

func (r *toolResult) firstWords() string {
	var first struct {
		Text string `json:"text"`
	}
	if len(r.Content) == 0 || json.Unmarshal(r.Content[0], &first) != nil || first.Text == "" {
		return ""
	}
	return ": " + op.Abbreviate(first.Text, 300)
}
