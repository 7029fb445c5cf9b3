package state_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

type story = []entry.Facts

var (
	held       = entry.Facts{Proposed: &entry.Proposed{State: action.Held, Hold: new(entry.Hold)}}
	signed     = entry.Facts{Signed: new(entry.Signed)}
	approved   = moved(action.Approved)
	dispatched = entry.Facts{Dispatched: new(entry.Dispatched)}
	neverLeft  = entry.Facts{Moved: &entry.Moved{State: action.Failed, NoEffect: true}}
)

func proposed(s action.State) entry.Facts { return entry.Facts{Proposed: &entry.Proposed{State: s}} }
func moved(s action.State) entry.Facts    { return entry.Facts{Moved: &entry.Moved{State: s}} }

func fold(facts story) (*state.Action, error) {
	var entries []*entry.Entry
	for _, f := range facts {
		entries = append(entries, &entry.Entry{Facts: f})
	}
	return state.Fold(entries...)
}

func TestOnlyCertaintyFreesBusinessKeys(t *testing.T) {
	for name, c := range map[string]struct {
		story story
		keeps bool
	}{
		"denied":                  {story{proposed(action.Denied)}, false},
		"held":                    {story{held, signed}, true},
		"refused":                 {story{held, signed, moved(action.Refused)}, false},
		"approved":                {story{held, signed, approved}, true},
		"approved and expired":    {story{held, signed, approved, moved(action.Expired)}, false},
		"submitted":               {story{held, signed, approved, dispatched, moved(action.Submitted)}, true},
		"unknown":                 {story{proposed(action.Running), moved(action.Unknown)}, true},
		"failed upstream":         {story{proposed(action.Running), moved(action.Failed)}, true},
		"failed before it left":   {story{proposed(action.Running), neverLeft}, false},
		"unknown and then failed": {story{proposed(action.Running), moved(action.Unknown), neverLeft}, false},
	} {
		if a, err := fold(c.story); err != nil || a.KeepsKeys != c.keeps {
			t.Errorf("%s: got %+v, %v; want KeepsKeys %t", name, a, err, c.keeps)
		}
	}
}

func TestImpossibleStoryDoesNotFold(t *testing.T) {
	for name, s := range map[string]story{
		"born approved":            {proposed(action.Approved)},
		"born succeeded":           {proposed(action.Succeeded)},
		"held for nothing":         {proposed(action.Held)},
		"never proposed":           {dispatched},
		"proposed twice":           {held, held},
		"dispatched while held":    {held, signed, dispatched},
		"running with no dispatch": {held, signed, approved, moved(action.Running)},
		"dispatched twice":         {held, signed, approved, dispatched, dispatched},
		"unknown and sent again":   {held, signed, approved, dispatched, moved(action.Unknown), dispatched},
		"approved after refusal":   {held, signed, moved(action.Refused), approved},
		"signed after denial":      {proposed(action.Denied), signed},
	} {
		if a, err := fold(s); err == nil {
			t.Errorf("%s: it folds to %s", name, a.State)
		}
	}
}
