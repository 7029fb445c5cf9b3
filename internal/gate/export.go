package gate

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

var errNotForAgents = action.Because(action.NotPermitted, "an agent's token cannot read the log")

// Checkpoint signs the head of the log as last committed, for a person or a workload.
func (g *Gate) Checkpoint(who state.Principal) (*ledger.View, []byte, error) {
	if who.IsAgent() {
		return nil, nil, errNotForAgents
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

// Extension proves that the log at a view that Checkpoint gave begins with the log of an earlier size. For no such size there is no proof.
func (g *Gate) Extension(ctx context.Context, view *ledger.View, earlier int64) (audit.Proof, error) {
	if earlier < 1 || earlier > view.Size {
		return nil, nil
	}
	proof, err := g.ledger.ProveExtension(ctx, view.Size, earlier)
	return proof, g.unavailable(err)
}

// Tile returns the C2SP tile at a path, for a person or a workload. It holds hashes and times, and no more.
func (g *Gate) Tile(ctx context.Context, who state.Principal, path string) ([]byte, error) {
	if who.IsAgent() {
		return nil, errNotForAgents
	}
	t, named := audit.ParseTilePath(path)
	have := g.View().Size >> (audit.TileHeight * min(max(t.L, 0), 7))
	if !named || t.N > have || t.N*audit.TileWidth+int64(t.W) > have {
		return nil, action.Because(action.NotFound, "the log has no such tile")
	}
	tile, err := g.ledger.Tile(ctx, t)
	return tile, g.unavailable(err)
}
