package gate

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"sync/atomic"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/identity"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Keyring holds the secrets behind a gate's own keys, and finds them by their public halves.
type Keyring interface {
	Private(op.GateKeys) (log note.Signer, token ed25519.PrivateKey, err error)
	// Next durably keeps a new seed, in place of any that is waiting, and returns its keys for a log of this name.
	Next(inForce op.GateKeys, origin string) (op.GateKeys, error)
	// HasNext reports whether a seed waits that a rotation could put in force.
	HasNext(inForce op.GateKeys) bool
	// MakesSeeds is false if they are handed to the gate when it starts.
	MakesSeeds() bool
	// Former returns the earlier keys that are still kept, and Retire destroys them.
	Former(inForce op.GateKeys) []op.GateKeys
	Retire(inForce op.GateKeys) error
	// Handovers show a rail that the token key in force follows from an earlier one.
	Handovers(inForce op.GateKeys) []byte
}

// signers are what one seed signs with.
type signers struct {
	log    note.Signer
	token  ed25519.PrivateKey
	issuer *identity.Issuer
	// ending is set once there is a seed to follow this one.
	ending atomic.Bool
}

// signersAt cannot fail: the ledger neither opens nor commits a head whose keys the ring lacks.
func (g *Gate) signersAt(view *ledger.View) *signers {
	keys := view.OwnKeys()
	known, ok := g.signers.Load(keys.Log)
	if !ok {
		var s signers
		var err error
		if s.log, s.token, err = g.options.Keys.Private(keys); err == nil {
			s.issuer, err = identity.NewIssuer(view.Config.Document.Name, view.Identity, s.token, memory{g})
		}
		if err != nil {
			panic(err)
		}
		s.ending.Store(g.options.Keys.HasNext(keys))
		known, _ = g.signers.LoadOrStore(keys.Log, &s)
	}
	return known.(*signers)
}

// issuer changes with the commit of a rotation, and all that the last one issued dies with it.
func (g *Gate) issuer() *identity.Issuer { return g.signersAt(g.View()).issuer }

// verifier is the issuer that judges a caller's credential. While a rotation may come, it first hears
// whether another replica has made it, or an old token would still pass here and a new one not yet.
func (g *Gate) verifier() (*identity.Issuer, error) {
	s := g.signersAt(g.View())
	if !s.ending.Load() {
		return s.issuer, nil
	}
	err := g.refresh()
	return g.issuer(), err
}

// Confirm returns the refusal of a credential, unless this replica cannot follow the log. It may
// then lack the keys in force, and must say that it is unavailable: another would take the credential.
func (g *Gate) Confirm(refusal error) error { return cmp.Or(g.refresh(), refusal) }

// signCheckpoint signs a committed head with the key that is in force at it.
func (g *Gate) signCheckpoint(view *ledger.View) ([]byte, error) {
	return audit.Sign(g.signersAt(view).log, &view.Tree)
}

// Rotate makes new keys and proposes them. An earlier rotation that is still held can then no longer pass.
func (g *Gate) Rotate(caller entry.Caller) (*state.Action, error) {
	// In the writer, so that no signature puts in force the seed that this one replaces.
	keys, err := do(g, func(s *state.State) (op.GateKeys, error) {
		if _, reason := s.Admit(caller, nil, s.Now); reason != nil || !s.Governs(caller) {
			return op.GateKeys{}, action.Because(action.NotPermitted, "only a governance signer can have the gate make new keys")
		}
		if g.ledger.Others() > 0 && g.options.Keys.MakesSeeds() {
			return op.GateKeys{}, action.Because(action.WrongState, "a new seed would be in this replica's data folder alone; stop the others, rotate, and give them its keys.json")
		}
		g.signersAt(g.View()).ending.Store(true)
		return g.options.Keys.Next(s.OwnKeys(), s.OwnKeys().Origin())
	})
	if _, explained := errors.AsType[*action.Reason](err); err != nil && !explained {
		g.options.Log.Error("a new seed could not be kept", "error", err)
		err = action.Because(action.Unavailable, "the gate could not keep a new seed; let it write to its data folder")
	}
	if err != nil {
		return nil, err
	}
	return g.Change(caller, builtin.RotateKeys, keys)
}
