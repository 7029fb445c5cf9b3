package gate

import (
	"context"

	"github.com/countersign-gate/countersign/internal/ledger"
)

// Vitals are what an operator watches. Counts are this process's own, since it started.
type Vitals struct {
	ledger.Vitals
	// Entries is the size of the log, and Protected how much of it a checkpoint elsewhere covers.
	Entries, Protected int64
	// FailingKeepers counts the witnesses and anchors whose last attempt failed.
	FailingKeepers int
	Frozen         bool
	// Leader is set on the one replica that does the background work.
	Leader bool
}

// Vitals returns them without asking the database.
func (g *Gate) Vitals() Vitals {
	view, protection := g.View(), g.Protection()
	v := Vitals{Vitals: g.ledger.Vitals(), Entries: view.Size, Protected: protection.Protected, Frozen: !view.Freeze.IsZero(), Leader: g.ledger.Leads()}
	for _, k := range protection.Keepers {
		if k.Problem != "" {
			v.FailingKeepers++
		}
	}
	return v
}

// Ready says why the gate cannot record anything just now, or returns nil.
func (g *Gate) Ready(ctx context.Context) error {
	if err := g.leapt(); err != nil {
		return err
	}
	if _, err := g.ledger.Entry(ctx, 0); err != nil {
		return g.unavailable(err)
	}
	return g.unavailable(g.ledger.Check())
}
