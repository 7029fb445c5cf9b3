package console

import (
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// A frame is what stands around every page of a person who is signed in.
type frame struct {
	Gate, Person, Section, Version string
	Now                            time.Time
	Tabs                           []tab
	Held, Unknown                  int64
	Freeze, Restored, Reader       bool
	Protection                     protection
	Recoveries                     []recovery
}

type tab struct{ Path, Name, Icon string }

var tabs = []tab{
	{"/", "To sign", "pen"}, {"/runs", "Bank", "bank"}, {"/vaults", "Vault", "key"}, {"/settle", "Settle", "question"}, {"/denied", "Denied", "denied"}, {"/tasks", "Tasks", "agent"},
	{"/lists", "Lists", "list"}, {"/limits", "Limits", "limit"}, {"/log", "Log", "log"}, {"/people", "People", "people"},
}

// A recovery is an announced replacement of a person's keys.
type recovery struct {
	ID, Person string
	Due        time.Time
}

func recoveryOf(a *state.Action) *recovery {
	change := a.Change()
	if a.State != action.Held || change == nil || change.Recover == nil || a.Matures().IsZero() {
		return nil
	}
	return &recovery{a.ID.String(), change.Recover.Person, a.Matures()}
}

func (c console) frame(x *exchange) (*frame, error) {
	view := c.gate.View()
	section, _, _ := strings.Cut(x.URL.Path[1:], "/")
	f := &frame{
		Gate: view.Config.Document.Name, Person: x.who.Name, Section: "/" + section, Version: x.version,
		Now: c.gate.Now(), Freeze: !view.Freeze.IsZero(), Reader: c.reads(x),
		Protection: protectionOf(c.gate.Protection(), view.Size),
	}
	held, err := c.gate.Count(x.Context(), x.who, ledger.Filter{States: []action.State{action.Held}})
	if err != nil {
		return nil, err
	}
	unknown, err := c.gate.Count(x.Context(), x.who, unknownOutcomes)
	if err != nil {
		return nil, err
	}
	restored, err := c.gate.Restoration(x.Context(), x.who)
	if err != nil {
		return nil, err
	}
	f.Held, f.Unknown, f.Restored = int64(held), int64(unknown), restored != nil
	payers, vaults := len(c.payers()), len(c.vaults())
	f.Tabs = slices.DeleteFunc(slices.Clone(tabs), func(t tab) bool {
		return t.Path == "/runs" && payers == vaults || t.Path == "/vaults" && vaults == 0 || t.Path == "/settle" && payers == 0 && unknown == 0
	})
	recoveries, err := c.gate.Recoveries(x.Context(), x.who)
	for _, a := range recoveries {
		if announced := recoveryOf(a); announced != nil {
			f.Recoveries = append(f.Recoveries, *announced)
		}
	}
	return f, err
}
