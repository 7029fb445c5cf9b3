package state

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Governance is what changes to the gate itself have made of it. A change makes
// a new one, so the pointer tells whether there has been any.
type Governance struct {
	Stored jsontext.Value `json:"config"`
	// Amended is set once the configuration is no longer the founding one.
	Amended bool `json:"amended,omitzero"`
	// Freeze is the action that froze the gate, or the zero ID.
	Freeze action.ID `json:"freeze,omitzero"`
	// Enrolled are the keys that the configuration does not list.
	Enrolled []op.Key `json:"enrolled,omitempty"`
	// Revoked keys never count again, whatever a later configuration lists.
	Revoked []string `json:"revoked,omitempty"`
	// Keyed are the people who have ever had a key that counts. Thresholds go by them, so a revocation lowers none.
	Keyed  []string `json:"keyed,omitempty"`
	Floors []Floor  `json:"floors,omitempty"`
	// Keys take the place of the founding ones. At a rail they are its gate's.
	Keys *op.GateKeys `json:"keys,omitzero"`
	// EraseBefore is the latest time that a signed erasure has named.
	EraseBefore time.Time `json:"erase_before,omitzero"`
	// Restored is the index at which this log last became a successor. No earlier task goes on.
	Restored int64 `json:"restored,omitzero"`
}

// A Floor keeps a list's old cooling-off in force until it has been waited out.
type Floor struct {
	List       string      `json:"list"`
	CoolingOff op.Duration `json:"cooling_off"`
	Until      time.Time   `json:"until"`
}

// UsableFrom returns when an entry's cooling-off ends.
func (h *Head) UsableFrom(list string, e *op.ListEntry) time.Time {
	from := e.Added.Add(time.Duration(*h.Config.Document.Lists[list].CoolingOff))
	for _, floor := range h.Floors {
		if old := earlier(e.Added.Add(time.Duration(floor.CoolingOff)), floor.Until); floor.List == list && old.After(from) {
			from = old
		}
	}
	return from
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// govern puts g in force, with the configuration and roster that follow from it.
func (s *State) govern(g Governance) (err error) {
	if s.Config, err = s.compile(g.Stored); err != nil {
		return fmt.Errorf("its configuration does not load: %w", err)
	}
	gone := func(person string) bool {
		_, listed := s.Config.Document.People[person]
		return !listed
	}
	// Someone who later gets a departed person's name does not inherit their keys.
	g.Enrolled = slices.DeleteFunc(slices.Clone(g.Enrolled), func(key op.Key) bool { return gone(key.Person) })
	g.Keyed = slices.DeleteFunc(slices.Clone(g.Keyed), gone)

	roster := config.Roster{}
	recovery := s.Config.Document.Governance.RecoveryKey
	if recovery.IsZero() && s.Founded.RecoveryKey != "" {
		if err := recovery.UnmarshalText([]byte(s.Founded.RecoveryKey)); err != nil {
			return err
		}
	}
	if !recovery.IsZero() {
		roster[recovery.Fingerprint()] = config.Holder{Name: config.Recovery, Counts: true}
	}
	for _, key := range g.Enrolled {
		fingerprint, holder, err := s.holderOf(key)
		if err != nil {
			return err
		}
		roster[fingerprint] = holder
	}
	maps.Copy(roster, s.Config.Roster)
	for _, fingerprint := range g.Revoked {
		delete(roster, fingerprint)
	}
	for _, holder := range roster {
		if holder.Person && holder.Counts {
			g.Keyed = append(g.Keyed, holder.Name)
		}
	}
	slices.Sort(g.Keyed)
	g.Keyed = slices.Compact(g.Keyed)
	s.Governance, s.Roster = &g, roster
	return nil
}

func (h *Head) holderOf(key op.Key) (fingerprint string, holder config.Holder, err error) {
	if p := key.Passkey; p != nil {
		return p.Fingerprint(), config.Holder{Name: key.Person, Person: true, Counts: true, DeviceBound: p.DeviceBound, Passkey: p, Label: key.Label}, nil
	}
	var ssh signature.SSHKey
	if err := ssh.UnmarshalText([]byte(key.SSH)); err != nil {
		return "", holder, err
	}
	return ssh.Fingerprint(), h.Config.SSHHolder(key.Person, ssh), nil
}

// compile remembers its last answer, since a proposed configuration is compiled again at each signature.
func (s *State) compile(stored jsontext.Value) (*config.Config, error) {
	for _, known := range []*config.Config{s.Config, s.compiled} {
		if known != nil && string(known.Stored) == string(stored) {
			return known, nil
		}
	}
	compiled, err := config.Load(stored, s.kinds)
	if err == nil {
		s.compiled = compiled
	}
	return compiled, err
}

// applyChange folds a change that has succeeded.
func (s *State) applyChange(a *Action, change *op.Change) error {
	g := *s.Governance
	switch {
	case change.Add != nil:
		s.addRows(a, change.Add)
		return nil
	case change.Remove != nil:
		for _, row := range change.Remove.Rows {
			s.saveListEntry(change.Remove.List, row.Key, nil)
		}
		return nil
	case change.Override != nil:
		s.allowParts(a, change.Override)
		return nil
	case change.Paid != nil:
		s.notePaid(change.Paid)
		return nil
	case change.Settle != nil && s.IsRail():
		s.noteSettled(change.Settle)
		return nil
	case change.Erase != nil && change.Erase.Before.After(g.EraseBefore):
		g.EraseBefore = change.Erase.Before
	case change.Rotate != nil:
		s.store.SaveClaim(s.formerKey(s.OwnKeys().Log), new(Claim))
		g.Keys = change.Rotate
	case change.Freeze != nil:
		g.Freeze = a.ID
	case change.Unfreeze != nil && change.Unfreeze.Freeze == g.Freeze:
		g.Freeze = action.ID{}
	case change.Config != nil:
		next, err := s.compile(change.Config.After)
		if err != nil {
			return err
		}
		g.Amended = true
		g.Stored, g.Floors = change.Config.After, s.floorsUnder(next)
	case change.Enrol != nil:
		g.Enrolled = append(slices.Clip(g.Enrolled), *change.Enrol)
	case change.Recover != nil:
		for _, fingerprint := range slices.Sorted(maps.Keys(s.Roster)) {
			if s.Roster[fingerprint].Name == change.Recover.Person {
				g.Revoked = append(slices.Clip(g.Revoked), fingerprint)
			}
		}
		g.Enrolled = append(slices.Clip(g.Enrolled), *change.Recover)
	case change.Revoke != nil:
		g.Revoked = append(slices.Clip(g.Revoked), change.Revoke.Key)
	default:
		return nil
	}
	return s.govern(g)
}

// floorsUnder makes a shorter cooling-off wait out the old one. A new list waits
// out the others with the same key, and any list waits out one whose place it
// takes, or each would be the way round.
func (s *State) floorsUnder(next *config.Config) []Floor {
	standing := slices.DeleteFunc(slices.Clone(s.Floors), func(floor Floor) bool { return !s.Now.Before(floor.Until) })
	floors, checked, checks := slices.Clone(standing), listChecks(s.Config), listChecks(next)
	supplants := func(name, old string) bool {
		return slices.ContainsFunc(checks, func(check config.ListCheck) bool {
			return check.List == name && !slices.Contains(checked, check) && slices.Contains(checked, config.ListCheck{Argument: check.Argument, List: old})
		})
	}
	was := s.Config.Document.Lists
	for _, name := range slices.Sorted(maps.Keys(next.Document.Lists)) {
		list := next.Document.Lists[name]
		_, existed := was[name]
		for _, old := range slices.Sorted(maps.Keys(was)) {
			if old != name && (existed || was[old].Key != list.Key) && !supplants(name, old) {
				continue
			}
			if long := *was[old].CoolingOff; long > *list.CoolingOff {
				floors = append(floors, Floor{name, long, s.Now.Add(time.Duration(long))})
			}
			for _, floor := range standing {
				if floor.List == old && old != name {
					floors = append(floors, Floor{name, floor.CoolingOff, floor.Until})
				}
			}
		}
	}
	return floors
}

func listChecks(c *config.Config) (checks []config.ListCheck) {
	for _, tool := range c.Tools {
		checks = append(checks, tool.OnList...)
	}
	return checks
}
