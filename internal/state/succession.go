package state

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// OwnKeys returns the keys that sign this log's checkpoints and tokens now.
func (h *Head) OwnKeys() op.GateKeys {
	if h.Keys != nil && !h.IsRail() {
		return *h.Keys
	}
	return op.GateKeys{Log: h.Founded.LogKey, Token: h.Founded.TokenKey}
}

func checkKeys(keys op.GateKeys) error {
	if _, err := note.NewVerifier(keys.Log); err != nil || len(keys.Token) != ed25519.PublicKeySize {
		return errors.New("these are not a log key and a token key; `countersign audit rotate` makes them")
	}
	return nil
}

// A KeyHolder is a Log that knows which keys its gate could sign with. Whoever only reads a log cannot know.
type KeyHolder interface{ HoldsKeys(op.GateKeys) bool }

// formerKey is the claim of a log key that a rotation has ended. Its seed may be stolen, so it never comes back.
func (s *State) formerKey(logKey string) action.Hash { return s.keyed("former key", logKey) }

func (in inputs) RotateKeys(keys op.GateKeys) (*op.Change, error) {
	err, now := checkKeys(keys), in.s.OwnKeys()
	if err == nil && !in.s.IsRail() && (keys.Origin() != now.Origin() || keys.Log == now.Log || slices.Equal(keys.Token, now.Token) || in.s.store.Claim(in.s.formerKey(keys.Log)) != nil) {
		err = errors.New("both keys must be new, and the log keeps its name")
	}
	if gate, knows := in.s.log.(KeyHolder); err == nil && knows && !in.s.IsRail() && !gate.HoldsKeys(keys) {
		err = errors.New("the gate does not hold these keys, or has made newer ones; run `countersign audit rotate`")
	}
	if err != nil {
		return nil, op.Invalid("log_key", err)
	}
	return &op.Change{Rotate: &keys}, nil
}

// Succeed turns a backup that lacks the end of its log into a frozen successor under another name, so that
// no name ever has two histories. Any of the unfinished actions may have run in the part that is lost.
func (s *State) Succeed(restored entry.Restored, entropy action.Entropy, unfinished []action.ID) {
	restored.Freeze = action.NewID(s.Size, entropy)
	s.record(entry.Facts{Restored: &restored}, entry.Payload{})
	for _, id := range unfinished {
		a := s.store.Action(id)
		switch OnceRestored(a) {
		case a.State:
		case action.Failed:
			s.Finish(id, op.Outcome{State: action.Failed, Message: "the gate was restored from a backup; call it again"})
		case action.Cancelled:
			s.end(id, action.Cancelled, entry.Caller{}, action.Because(action.Restored, "the gate was restored from a backup; propose it again"))
		default:
			s.end(id, action.Unknown, entry.Caller{}, action.Because(action.Restored,
				"the gate was restored from a backup, and this may have run since; a person must check the upstream, then run `countersign settle`"))
		}
	}
}

// OnceRestored returns the state that an action has in a successor. A read or a change to the gate left nothing behind to repeat.
func OnceRestored(a *Action) action.State {
	switch harmless := a.Proposed.Governs || a.Proposed.Effect == action.Read; {
	case !a.State.Unfinished():
		return a.State
	case harmless && a.State.Waiting():
		return action.Cancelled
	case harmless && a.State == action.Running:
		return action.Failed
	}
	return action.Unknown
}

func (s *State) applyRestored(e *entry.Entry) error {
	restored, g := e.Facts.Restored, *s.Governance
	if err := checkKeys(restored.Keys); err != nil {
		return err
	}
	if s.IsRail() || restored.Keys.Origin() == s.OwnKeys().Origin() || restored.Freeze.Index() != e.Index {
		return errors.New("a successor is a gate's log, with a name and a freeze of its own")
	}
	for _, key := range restored.Released {
		s.store.SaveClaim(key, &Claim{Index: e.Index})
	}
	var cited int64
	_, size, _ := strings.Cut(restored.Anchor, "\n")
	if _, err := fmt.Sscanln(size, &cited); err != nil {
		return errors.New("a successor cites a checkpoint")
	}
	s.store.SaveClaim(s.lostKey(), &Claim{Index: max(0, cited-e.Index)})
	g.Keys, g.Freeze, g.Restored = &restored.Keys, restored.Freeze, e.Index
	g.Revoked = append(slices.Clip(g.Revoked), restored.Revoked...)
	return s.govern(g)
}

// lostKey is the claim that counts the entries which the latest restore is known to have lost.
func (h *Head) lostKey() action.Hash { return h.key("lost") }

// AwaitsReconciling reports whether this is a successor that people have not yet signed back into service.
func (h *Head) AwaitsReconciling() bool { return h.Restored > 0 && h.Freeze.Index() == h.Restored }

// ReleasedKey is the claim of a payment's reference that left for the bank in a part of the log that is lost.
func (h *Head) ReleasedKey(reference string) action.Hash { return h.key("released", reference) }

func (s *State) notLost(payment *op.Payment) *action.Reason {
	if s.Restored == 0 || s.store.Claim(s.ReleasedKey(payment.Reference())) == nil {
		return nil
	}
	return action.Because(action.Duplicate, "invoice: %q of %s was sent to the bank after the backup that this gate was restored from; do not send it again", payment.Invoice, payment.Supplier)
}
