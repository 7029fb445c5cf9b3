package console

import (
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/op"
)

type freezeInForce struct {
	ID, By, Because string
	At              time.Time
	Reader          bool
	// Restored is set in place of the action, for a gate that froze as it came back from a backup.
	Restored *restoration
}

type restoration struct{ Log, Anchor string }

// restored reports whether the gate came back from a backup, and has not been signed back into service.
func (c console) restored() bool {
	view := c.gate.View()
	return view.Restored != 0 && view.Freeze.Index() == view.Restored
}

func (c console) freezePage(x *exchange) error {
	id := c.gate.View().Freeze
	switch {
	case id.IsZero() && c.reads(x):
		return errOnlyReads
	case id.IsZero():
		return x.page("freeze", "Freeze", nil)
	case c.restored():
		e, err := c.gate.EntryAt(x.Context(), x.who, c.gate.View().Restored)
		if err != nil {
			return err
		}
		return x.page("freeze", "Restored", freezeInForce{At: e.Time, Reader: c.reads(x), Restored: &restoration{e.Facts.Restored.Keys.Origin(), e.Facts.Restored.Anchor}})
	}
	a, err := c.gate.Action(x.Context(), x.who, id, 0)
	if err != nil {
		return err
	}
	f := freezeInForce{ID: id.String(), By: a.Proposed.By.Name, At: a.Proposal().Time, Reader: c.reads(x)}
	if change := a.Change(); change != nil && change.Freeze != nil {
		f.Because = change.Freeze.Because
	}
	return x.page("freeze", "Frozen", f)
}

func (c console) freeze(x *exchange) error {
	form, err := x.form()
	if err != nil {
		return err
	}
	// No reason is worth a freeze that is denied for it.
	because := op.Abbreviate(strings.ToValidUTF8(strings.TrimSpace(form.Get("because")), "?"), 999)
	a, err := c.gate.Change(x.who.Caller, builtin.Freeze, op.Freeze{Because: because})
	if err == nil && a.State == action.Succeeded {
		return x.redirect("/freeze")
	}
	return x.showAction(a, err)
}

func (c console) unfreeze(x *exchange) error {
	return x.showAction(c.gate.Change(x.who.Caller, builtin.Unfreeze, struct{}{}))
}
