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

func (c console) freezePage(x *exchange) error {
	id := c.gate.View().Freeze
	restored, err := c.gate.Restoration(x.Context(), x.who)
	switch {
	case err != nil:
		return err
	case id.IsZero() && c.reads(x):
		return errOnlyReads
	case id.IsZero():
		return x.page("freeze", "Freeze", nil)
	case restored != nil:
		facts := restored.Facts.Restored
		return x.page("freeze", "Restored", freezeInForce{At: restored.Time, Reader: c.reads(x), Restored: &restoration{facts.Keys.Origin(), facts.Anchor}})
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
