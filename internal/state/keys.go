package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
)

func (in inputs) person(name string) error {
	if _, listed := in.s.Config.Document.People[name]; !listed {
		return op.Invalid("person", fmt.Errorf("nobody is named %q; add them under people and apply the configuration first", name))
	}
	return nil
}

// speaksFor reports whether the caller may look after someone's keys: their own, or anyone's if they govern.
func (in inputs) speaksFor(name string) bool {
	return in.by.Name == name || in.s.Governs(in.by) || in.s.followed(in.by)
}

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
	if (key.Passkey == nil) == (key.SSH == "") || key.Passkey != nil && in.by.Invitation.IsZero() && !in.s.followed(in.by) {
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
	case !enrolled && in.s.IsRail() && in.s.Governs(in.by) && in.s.Roster[in.by.Key].Counts && !in.s.beingRecovered(in.by.Name):
		// So that a key which the gate has held back, or a recovery that is being announced, never comes to count.
		holder.Name = "nobody yet"
	case !enrolled:
		return nil, action.Because(action.NotFound, "no enrolled key has the fingerprint %q; see `countersign people list`", args.Key)
	case !in.speaksFor(holder.Name):
		return nil, action.Because(action.NotPermitted, "only its owner or a governance signer can revoke a key")
	case holder.Name == config.Recovery:
		// Or one stolen key could revoke everyone's, and then the way back. Its 72 hours leave time to sign.
		return nil, action.Because(action.NotPermitted, "the recovery key is replaced, not revoked: put a new key's public half under governance.recovery_key, and apply that")
	case holder.Name != in.by.Name && !in.s.Roster[in.by.Key].Counts && !in.s.followed(in.by):
		return nil, action.Because(action.NotPermitted, "a plain key file revokes only its owner's keys; use a passkey or a hardware (sk-) key")
	}
	return &op.Change{Revoke: &op.Revocation{Key: args.Key, Holder: holder.Name}}, nil
}
