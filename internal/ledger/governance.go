package ledger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// The configuration and the roster are sealed at every commit, together with the
// log's two ends, under a key that is not in the database. Whoever can only write
// there can neither enrol a key nor bring back a revoked one without cutting the log.

func (s *session) seal(first, last, governance action.Hash) []byte {
	mac := hmac.New(sha256.New, s.sealKey)
	mac.Write(slices.Concat(first[:], last[:], governance[:]))
	return mac.Sum(nil)
}

// currentSeal is the one that a database has if it is where this session is.
func (s *session) currentSeal() []byte {
	if s.retired {
		return s.retiredSeal(s.state.Identity, s.last)
	}
	return s.seal(s.state.Identity, s.last, s.governanceSum)
}

// retiredSeal takes the place of a seal to say, as only the keys can, that this database commits nothing more.
func (s *session) retiredSeal(first, last action.Hash) []byte {
	return s.seal(first, last, action.SaltedSum(s.governanceSum, []byte("retired")))
}

// HoldsKeys implements state.KeyHolder.
func (s *session) HoldsKeys(keys op.GateKeys) bool { return s.options.SealKey(keys) != nil }

func (s *session) loadGovernance(ctx context.Context, first *entry.Entry, last action.Hash) (g state.Governance, err error) {
	var body, seal []byte
	if _, err := s.one(ctx, `SELECT document, seal FROM governance CROSS JOIN seal`, nil, &body, &seal); err != nil {
		return g, err
	}
	// Until the seal has been checked, the body only chooses among the keys that are held.
	if head := (state.Head{Founded: first.Facts.Founded, Governance: &g}); json.Unmarshal(body, &g) == nil && head.Founded != nil {
		s.sealKey = s.options.SealKey(head.OwnKeys())
	}
	s.governanceSum = action.Sum(body)
	switch s.retired = hmac.Equal(seal, s.retiredSeal(first.Hash, last)); {
	case s.sealKey == nil || !s.retired && !hmac.Equal(seal, s.seal(first.Hash, last, s.governanceSum)):
		return g, errors.New("the log in this database is not the one that these keys were made for, or its roster has been edited or it has been rolled back; check --data and --database, and after a rotation give this replica the new keys")
	case s.retired && !s.options.Copy:
		return g, ErrRetired
	}
	return g, nil
}
