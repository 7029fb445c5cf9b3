package state

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
)

// claimKey moves a business key along with an action. A payment that the bank took up after people had
// freed its key takes it back from any other, and the key is free again only once all of them have let it go.
func (s *State) claimKey(key action.Hash, claim Claim, takesBack bool) {
	switch held := s.store.Claim(key); {
	case held == nil || held.Free:
	case held.Action == claim.Action:
		claim.Displaced = held.Displaced
	case takesBack:
		claim.Displaced = append(slices.Clip(held.Displaced), held.Action)
	default:
		return
	}
	for waiting := claim.Displaced; claim.Free && len(waiting) > 0; waiting = waiting[1:] {
		if other := s.store.Action(waiting[0]); other != nil && other.KeepsKeys {
			claim = Claim{Action: other.ID, State: other.State, Displaced: waiting[1:]}
		}
	}
	s.store.SaveClaim(key, &claim)
}
