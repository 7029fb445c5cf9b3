package gate

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// books implements connector.Books for one funding account.
type books struct {
	*Gate
	account string
}

func (b books) Payments(ctx context.Context, reference string) ([]*connector.Sent, error) {
	actions, err := b.ledger.Actions(ctx, ledger.Filter{Mark: b.View().ReferenceMark(reference)})
	return b.own(actions), b.unavailable(err)
}

func (b books) Run(ctx context.Context, id string) ([]*connector.Sent, error) {
	dispatch, err := b.entryAt(ctx, b.View().RunKey(id))
	if dispatch == nil {
		return nil, err
	}
	run, err := b.runOf(ctx, dispatch)
	if err != nil {
		return nil, err
	}
	return b.own(run.Payments), nil
}

func (b books) Told(ctx context.Context, key string) (bool, error) {
	claim, err := b.ledger.Claim(ctx, b.View().NewsKey(key))
	return claim != nil, b.unavailable(err)
}

func (b books) own(actions []*state.Action) (own []*connector.Sent) {
	for _, a := range actions {
		if sent := b.sent(a); sent != nil && sent.Run != "" && sent.Request.Payment != nil && sent.Request.Payment.From == b.account {
			own = append(own, sent)
		}
	}
	return own
}

// sent returns nil for an action whose request cannot be read.
func (g *Gate) sent(a *state.Action) *connector.Sent {
	request, err := a.Request()
	if err != nil {
		return nil
	}
	sent := &connector.Sent{Order: state.Order{ID: a.ID, Effect: a.Proposed.Effect, Request: request}, State: a.State, At: a.Proposal().Time}
	if tool := g.View().Config.Tools[a.Proposed.Tool]; tool != nil {
		sent.Operation = tool.OperationName
	}
	if dispatch := a.Dispatch(); dispatch != nil {
		sent.At, sent.Run, sent.Record, sent.Signed = dispatch.Time, dispatch.Facts.Dispatched.Run, dispatch.Payload.Envelope, a
	}
	return sent
}

// entryAt returns the entry whose index a claim has, or nil.
func (g *Gate) entryAt(ctx context.Context, key action.Hash) (*entry.Entry, error) {
	claim, err := g.ledger.Claim(ctx, key)
	if claim == nil || err != nil {
		return nil, g.unavailable(err)
	}
	e, err := g.ledger.Entry(ctx, claim.Index)
	return e, g.unavailable(err)
}
