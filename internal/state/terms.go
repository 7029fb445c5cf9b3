package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

var _ op.TermsInputs = inputs{}

func (in inputs) Terms(connector string) op.Terms { return in.s.Terms(connector) }

// Terms returns what a connector's vault should enforce: whatever any of its paying tools would let through.
func (h *Head) Terms(connector string) op.Terms {
	spec := h.Config.Document.Connectors[connector]
	terms := op.Terms{Gate: h.signedFor(), Origin: h.Config.Document.URL}
	if funded, pays := h.Config.Connectors[connector].(op.Funded); pays {
		terms.List = spec.OnList[funded.PayeeArgument()]
	}
	for _, tool := range h.Config.Tools {
		if tool.Connector == connector && tool.Account != "" {
			terms.Signers, terms.Quorum = append(terms.Signers, tool.Signers...), min(cmp.Or(terms.Quorum, tool.Quorum), tool.Quorum)
		}
	}
	terms.Signers = slices.Compact(slices.Sorted(slices.Values(terms.Signers)))
	for _, fingerprint := range slices.Sorted(maps.Keys(h.Roster)) {
		if holder := h.Roster[fingerprint]; holder.Passkey != nil {
			terms.Passkeys = append(terms.Passkeys, op.Key{Person: holder.Name, Passkey: holder.Passkey})
		}
	}
	slices.SortStableFunc(terms.Passkeys, func(a, b op.Key) int { return cmp.Compare(a.Person, b.Person) })
	terms.Caps = slices.DeleteFunc(slices.Clone(spec.Limits), func(l op.Limit) bool { return l.Count > 0 || l.By != "" })
	return terms
}

// vaultAttempt is an attempt to change a vault past its rail.
const vaultAttempt = "vault"

// WarnOfVault records that a vault has announced a change, which every channel is then told.
func (s *State) WarnOfVault(connector, alarm string) {
	_ = s.reject(vaultAttempt, entry.Caller{}, action.Because(action.WrongState, "%s: %s", connector, alarm)) // nobody waits for an answer
}

// Preview returns the request that a call would make, or why it would be denied. It records nothing.
func (s *State) Preview(c *Call) (*op.Request, *action.Reason) {
	c.Check(s.Config)
	tool, args := c.Args()
	if tool == nil {
		return nil, action.Because(action.Changed, "the configuration has just changed; call again")
	}
	who, reason := s.admit(c.Caller)
	switch {
	case reason != nil:
		return nil, reason
	case !s.mayCall(who, tool) || who.Run != nil && who.Run.Suspended:
		return nil, action.Because(action.NotPermitted, "you have no tool named %.64q", c.Tool)
	}
	request, _, reason := s.prepare(tool, args, c.Caller, s.Now)
	return request, reason
}
