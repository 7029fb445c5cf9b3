package ledger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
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

func (s *session) loadGovernance(ctx context.Context, first, last action.Hash) (g state.Governance, err error) {
	var body, seal []byte
	if _, err := s.one(ctx, `SELECT body, seal FROM governance CROSS JOIN seal`, nil, &body, &seal); err != nil {
		return g, err
	}
	if s.governanceSum = action.Sum(body); !hmac.Equal(seal, s.seal(first, last, s.governanceSum)) {
		return g, errors.New("the log in this database is not the one that these keys were made for, or its roster has been edited or it has been rolled back; check --data and --database")
	}
	return g, json.Unmarshal(body, &g)
}
