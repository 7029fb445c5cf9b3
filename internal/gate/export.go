package gate

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// Checkpoint signs the head of the log as last committed, for a person or a workload.
func (g *Gate) Checkpoint(who state.Principal) (*ledger.View, []byte, error) {
	if who.IsAgent() {
		return nil, nil, action.Because(action.NotPermitted, "an agent's token cannot read the log")
	}
	view := g.View()
	signed, err := g.signCheckpoint(view)
	return view, signed, g.unavailable(err)
}

// Export hands a person the first size entries.
func (g *Gate) Export(ctx context.Context, who state.Principal, size int64, yield func(*entry.Sealed) error) error {
	if !who.Person {
		return errPeopleOnly
	}
	if size < 1 || size > g.View().Size {
		return action.Because(action.InvalidArgument, "size: the log has %d entries", g.View().Size)
	}
	return g.unavailable(g.ledger.EachEntry(ctx, size, yield))
}
