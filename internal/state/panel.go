package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A Panel says whose signatures an action needs.
type Panel struct {
	Signers []string
	Quorum  int
	// Among are quorums that the same signatures must make too. The first is governance's own.
	Among       []op.Quorum
	DeviceBound bool
	// NotAlone is a person whose signature is not enough by itself.
	NotAlone string
}

// panel is what a tool asks for, before rules.
func (h *Head) panel(tool *config.Tool, change *op.Change) Panel {
	p := Panel{Signers: tool.Signers, Quorum: tool.Quorum}
	if change == nil || change.Config == nil && change.Enrol == nil && change.Affects == nil {
		return p
	}
	// Whichever tool proposed it, the configuration and the roster are governance's.
	governance := h.Config.Document.Governance.Quorum
	p = Panel{Signers: h.Config.Governors, Quorum: max(p.Quorum, governance), Among: []op.Quorum{{Of: governance, Signers: h.Config.Governors}}}
	for _, q := range change.Affects {
		// People who have never had a key cannot be waited for, or the first of them could never get one.
		able := slices.DeleteFunc(slices.Clone(q.Signers), func(name string) bool { return !slices.Contains(h.Keyed, name) })
		q.Of = min(q.Of, len(able))
		p.Signers, p.Quorum = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Signers, q.Signers)))), max(p.Quorum, q.Of)
		p.Among = append(p.Among, q)
	}
	return p
}

// PanelOf returns who may sign a held action now, and at least what it needed when it was proposed.
func (h *Head) PanelOf(a *Action) Panel {
	hold, tool := a.Proposed.Hold, h.Config.Tools[a.Proposed.Tool]
	if hold == nil {
		return Panel{}
	}
	var p Panel
	if tool != nil {
		p = h.panel(tool, a.Change())
	}
	if hold.Keys != nil && tool != nil && tool.Own { // a vault's own signers govern it
		p.Signers = h.WithKeysFor(hold, p.Signers)
	}
	p.Quorum, p.DeviceBound, p.NotAlone = max(p.Quorum, hold.Quorum, 1), hold.DeviceBound, hold.NotAlone
	return p
}

// WithKeysFor leaves out of some people those who have no key that the upstream takes, where it takes only some.
func (h *Head) WithKeysFor(hold *entry.Hold, people []string) []string {
	return slices.DeleteFunc(slices.Clone(people), func(name string) bool {
		return hold.Keys != nil && !slices.ContainsFunc(hold.Keys, func(key string) bool { return h.Roster[key].Name == name })
	})
}

// and adds what a fresh decision asks for.
func (p Panel) and(fresh Panel) Panel {
	p.Quorum, p.DeviceBound = max(p.Quorum, fresh.Quorum), p.DeviceBound || fresh.DeviceBound
	if p.NotAlone != "" && fresh.NotAlone != "" && p.NotAlone != fresh.NotAlone {
		p.Quorum = max(p.Quorum, 2)
	}
	p.NotAlone = cmp.Or(p.NotAlone, fresh.NotAlone)
	return p
}

// Governs reports whether a caller is a governance signer in person.
func (h *Head) Governs(caller entry.Caller) bool {
	return caller.Key != "" && slices.Contains(h.Config.Governors, caller.Name)
}

// MayRefuse reports whether someone can end a held action. A recovery can be
// vetoed by anyone but the person whose keys it replaces, since those may have been stolen.
func (h *Head) MayRefuse(a *Action, name string) bool {
	_, person := h.Config.Document.People[name]
	person = person && !slices.Contains(h.Config.Readers, name)
	if change := a.Change(); change != nil && change.Recover != nil && person {
		return name != change.Recover.Person
	}
	return slices.Contains(h.PanelOf(a).Signers, name) || h.Config.Tools[a.Proposed.Tool] == nil && person
}

// SignedBy returns the people who have approved an action, less those whose key has been revoked
// while it is still waiting. It is for showing; a decision checks each signature again.
func (h *Head) SignedBy(a *Action) (people []string) {
	for _, e := range a.Entries {
		signed := e.Facts.Signed
		if signed == nil || slices.Contains(people, signed.Person) || a.State.Waiting() && h.Roster[signed.Key].Name != signed.Person {
			continue
		}
		if statement, err := signature.ParseStatement(signed.Statement); err == nil && statement.Decision == signature.Approve {
			people = append(people, signed.Person)
		}
	}
	return people
}

// approvers returns the people whose approval of this very action counts now.
// It trusts no mark in the database: each signature is checked from its bytes.
func (s *State) approvers(a *Action, p Panel) (people []string) {
	for _, e := range a.Entries {
		signed := e.Facts.Signed
		if signed == nil || slices.Contains(people, signed.Person) || !slices.Contains(p.Signers, signed.Person) {
			continue
		}
		d, err := s.open(signed)
		if err == nil && s.Now.Unix() < s.countsUntil(d, a) && d.Decision == signature.Approve && d.lines[a.SignedAs()] == a.Proposed.Hold.Line && (!p.DeviceBound || s.Roster[d.key].DeviceBound) {
			people = append(people, signed.Person)
		}
	}
	return people
}

// quorate reports whether an action has all the signatures that it needs.
func (s *State) quorate(a *Action, p Panel) bool {
	people := s.approvers(a, p)
	short := func(q op.Quorum) bool {
		return len(slices.DeleteFunc(slices.Clone(people), func(name string) bool { return !slices.Contains(q.Signers, name) })) < q.Of
	}
	return len(people) >= p.Quorum && !slices.ContainsFunc(p.Among, short) && !slices.Equal(people, []string{p.NotAlone})
}

// Matures returns when a signed action's announcement ends, or the zero time if it has none yet.
func (a *Action) Matures() time.Time {
	if hold := a.Proposed.Hold; hold != nil && hold.Delay > 0 {
		// From the latest signature, so that a new recovery key does not inherit an old one's wait.
		for _, e := range slices.Backward(a.Entries) {
			if e.Facts.Signed != nil {
				return e.Time.Add(time.Duration(hold.Delay))
			}
		}
	}
	return time.Time{}
}

// ByItself says why an action must not be signed together with others, or returns nil.
// The task is the action's own, if an agent proposed it.
func ByItself(a *Action, task *Task) *action.Reason {
	switch {
	case a.Proposed.Hold.ByItself:
		return action.Because(action.NotPermitted, "action %s has a serious warning or changes the gate, so it must be signed by itself", a.ID)
	case task != nil && task.Suspended:
		return action.Because(action.NotPermitted, "action %s comes from a task that was suspended, so it must be signed by itself", a.ID)
	}
	return nil
}
