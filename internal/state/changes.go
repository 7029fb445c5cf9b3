package state

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/visible"
)

// inputs is what an operation is prepared with. For the gate's own operations
// it works out the change that each would make; applyChange makes it.
type inputs struct {
	s        *State
	by       entry.Caller
	proposed time.Time
}

var _ builtin.Gate = inputs{}

func (in inputs) Proposed() time.Time                      { return in.proposed }
func (in inputs) ListEntry(list, key string) *op.ListEntry { return in.s.store.ListEntry(list, key) }
func (in inputs) Accounts(list, supplier string) []string  { return in.s.accounts(list, supplier) }

func (inputs) Freeze(freeze op.Freeze) (*op.Change, error) { return &op.Change{Freeze: &freeze}, nil }

func (in inputs) Unfreeze(struct{}) (*op.Change, error) {
	if in.s.Freeze.IsZero() {
		return nil, action.Because(action.WrongState, "the gate is not frozen")
	}
	return &op.Change{Unfreeze: &op.Unfreeze{Freeze: in.s.Freeze}}, nil
}

func (in inputs) Settle(args builtin.SettleArgs) (*op.Change, error) {
	settlement, seen := &op.Settlement{Outcome: args.Outcome}, map[action.ID]bool{}
	for _, text := range args.Actions {
		id, err := action.ParseID(text)
		if err == nil && seen[id] {
			err = errors.New(text + " is named twice")
		}
		if err != nil {
			return nil, op.Invalid("actions", err)
		}
		seen[id] = true
		a := in.s.store.Action(id)
		if a == nil {
			return nil, action.Because(action.NotFound, "there is no action %s", id)
		}
		if !a.Settleable(args.Outcome) {
			return nil, action.Because(action.WrongState, "action %s is %s; only what is submitted or unknown can be settled", id, a.State)
		}
		settlement.Actions = append(settlement.Actions, op.Titled{ID: id, Title: a.ToolName() + ": " + a.Title()})
	}
	return &op.Change{Settle: settlement}, nil
}

func (in inputs) Apply(args builtin.ApplyArgs) (*op.Change, error) {
	return in.reconfigure(jsontext.Value(args.Config))
}

func (in inputs) reconfigure(stored jsontext.Value) (*op.Change, error) {
	now := in.s.Config
	next, err := in.s.compile(stored)
	if err == nil {
		err = now.MayBecome(next)
	}
	if err != nil {
		return nil, op.Invalid("config", errors.New(op.Abbreviate(err.Error(), 2000)))
	}
	if bytes.Equal(now.Stored, next.Stored) {
		return nil, action.Because(action.Duplicate, "this configuration is in force already")
	}
	return &op.Change{Config: &op.Reconfiguration{Before: now.Stored, After: next.Stored, Tightens: now.TightenedBy(next)}, Affects: now.AffectedBy(next)}, nil
}

func (in inputs) RaiseLimit(args builtin.RaiseArgs) (*op.Change, error) {
	tool := in.s.Config.Tools[args.Tool]
	if !in.s.Permits(Principal{Run: in.s.taskOf(in.by)}, tool) {
		return nil, action.Because(action.NotPermitted, "tool: you have no tool named %q", args.Tool)
	}
	var per op.Duration
	if args.Per != "" && args.Per != "each" {
		if err := per.UnmarshalText([]byte(args.Per)); err != nil {
			return nil, op.Invalid("per", err)
		}
	}
	var matches []op.Limit
	for _, l := range tool.Limits {
		same, err := withCap(l.Limit, args.From)
		if err == nil && same == l.Limit && (args.Per == "" || per == l.Per) && (args.By == "" || args.By == l.By || args.By == "all" && l.By == "") && !slices.Contains(matches, same) {
			matches = append(matches, same)
		}
	}
	if len(matches) != 1 {
		return nil, op.Invalid("from", fmt.Errorf("%s of %s match; give the cap that the denial named, with per and by if need be", op.Count(len(matches), "limit", "limits"), tool.Name))
	}
	raised, err := withCap(matches[0], args.To)
	if err == nil && (!raised.Measures(matches[0]) || raised.Cap() <= matches[0].Cap()) {
		err = errors.New("must be above the present limit, in the same currency")
	}
	if err != nil {
		return nil, op.Invalid("to", err)
	}
	stored, err := in.s.Config.WithLimit(tool, matches[0], raised)
	if err != nil {
		return nil, err
	}
	return in.reconfigure(stored)
}

func withCap(l op.Limit, text string) (_ op.Limit, err error) {
	switch {
	case l.Count > 0:
		if !new(strict.Report).Root().Decode(jsontext.Value(text), &l.Count) {
			err = errors.New("write a whole number")
		}
	case l.Each.IsZero():
		l.Total, err = money.ParseText(text)
	default:
		l.Each, err = money.ParseText(text)
	}
	return l, err
}

func (in inputs) Delegate(args builtin.DelegateArgs) (*op.Change, error) {
	parent, role := in.s.taskOf(in.by), in.s.Config.Roles[args.Role]
	if parent == nil || !in.s.Now.Before(in.s.EndOf(parent)) {
		return nil, action.Because(action.WrongState, "the task that would delegate has ended")
	}
	var tools []string
	if role != nil {
		tools = slices.Sorted(maps.Keys(role.Tools))
	}
	if role == nil || slices.ContainsFunc(tools, func(name string) bool { return !in.s.Permits(Principal{Run: parent}, role.Tools[name]) }) {
		return nil, action.Because(action.NotPermitted, "role: %q is not a role that has only tools that you have", args.Role)
	}
	if reason := checkBindings(role, args.Bindings); reason != nil {
		return nil, reason
	}
	d := &op.Delegation{Parent: parent.Task, Role: args.Role, Tools: tools, Bindings: map[string]string{}, Instruction: args.Instruction, TTL: op.Duration(role.TTL), Until: parent.Ends}
	maps.Copy(d.Bindings, args.Bindings)
	for _, name := range slices.Sorted(maps.Keys(parent.Bindings)) {
		if asked, given := d.Bindings[name]; given && asked != parent.Bindings[name] {
			return nil, action.Because(action.NotPermitted, "bindings: %s is bound to %q for you, and so for whoever you delegate to", name, parent.Bindings[name])
		}
		d.Bindings[name] = parent.Bindings[name]
	}
	if args.TTL != "" {
		if err := d.TTL.UnmarshalText([]byte(args.TTL)); err != nil || d.TTL == 0 || time.Duration(d.TTL) > role.TTL {
			return nil, op.Invalid("ttl", fmt.Errorf("write a length of time up to %s, like 10m", op.Duration(role.TTL)))
		}
	}
	return &op.Change{Delegate: d}, nil
}

func (in inputs) person(name string) error {
	if _, listed := in.s.Config.Document.People[name]; !listed {
		return op.Invalid("person", fmt.Errorf("nobody is named %q; add them under people and apply the configuration first", name))
	}
	return nil
}

// speaksFor reports whether the caller may look after someone's keys: their own, or anyone's if they govern.
func (in inputs) speaksFor(name string) bool { return in.by.Name == name || in.s.Governs(in.by) }

func (in inputs) Invite(invitation op.Invitation) (*op.Change, error) {
	if !in.speaksFor(invitation.Person) && in.by.Name != config.Recovery {
		return nil, action.Because(action.NotPermitted, "only a governance signer can invite someone else")
	}
	return &op.Change{Invite: &invitation}, in.person(invitation.Person)
}

func (in inputs) Enrol(args builtin.KeyArgs) (*op.Change, error) {
	return &op.Change{Enrol: &args.Key, Affects: in.s.Config.AffectedByKeyOf(args.Person)}, in.newKey(args.Key)
}

func (in inputs) Recover(args builtin.KeyArgs) (*op.Change, error) {
	return &op.Change{Recover: &args.Key}, in.newKey(args.Key)
}

func (in inputs) newKey(key op.Key) error {
	if err := in.person(key.Person); err != nil {
		return err
	}
	if (key.Passkey == nil) == (key.SSH == "") || key.Passkey != nil && in.by.Invitation.IsZero() {
		return op.Invalid("ssh", errors.New("give the line of an SSH public key; a passkey is enrolled by link"))
	}
	if err := visible.Check(key.Label); err != nil {
		return op.Invalid("label", err)
	}
	fingerprint, holder, err := in.s.holderOf(key)
	if err == nil && !holder.Counts {
		err = errors.New("a plain key file would not count toward a quorum; use a hardware (sk-) key or a passkey")
	}
	if err != nil {
		return op.Invalid("ssh", err)
	}
	_, taken := in.s.Roster[fingerprint]
	if key.Passkey != nil && !taken {
		_, _, taken = in.s.Roster.Passkey(key.Passkey.ID)
	}
	if taken || slices.Contains(in.s.Revoked, fingerprint) {
		return action.Because(action.Duplicate, "this key has been enrolled before; make a new one")
	}
	return nil
}

func (in inputs) RevokeKey(args builtin.RevokeArgs) (*op.Change, error) {
	holder, enrolled := in.s.Roster[args.Key]
	switch {
	case !enrolled:
		return nil, action.Because(action.NotFound, "no enrolled key has the fingerprint %q; see `countersign people list`", args.Key)
	case !in.speaksFor(holder.Name):
		return nil, action.Because(action.NotPermitted, "only its owner or a governance signer can revoke a key")
	case holder.Name == config.Recovery:
		// Or one stolen key could revoke everyone's, and then the way back. Its 72 hours leave time to sign.
		return nil, action.Because(action.NotPermitted, "the recovery key is replaced, not revoked: put a new key's public half under governance.recovery_key, and apply that")
	case holder.Name != in.by.Name && !in.s.Roster[in.by.Key].Counts:
		return nil, action.Because(action.NotPermitted, "a plain key file revokes only its owner's keys; use a passkey or a hardware (sk-) key")
	}
	return &op.Change{Revoke: &op.Revocation{Key: args.Key, Holder: holder.Name}}, nil
}
