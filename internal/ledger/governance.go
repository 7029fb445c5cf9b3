package ledger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

// The row that holds the configuration and the roster is sealed with a key that
// is not in the database. Whoever can only write there cannot enrol themselves.
// The seal covers the first entry too, which ties the keys to this log.

func (s *session) seal(gate action.Hash, body []byte) []byte {
	mac := hmac.New(sha256.New, s.sealKey)
	mac.Write(gate[:])
	mac.Write(body)
	return mac.Sum(nil)
}

func (s *session) loadGovernance(ctx context.Context, gate action.Hash) (g state.Governance, err error) {
	var body, seal []byte
	if _, err := s.one(ctx, `SELECT body, seal FROM governance`, nil, &body, &seal); err != nil {
		return g, err
	}
	if !hmac.Equal(seal, s.seal(gate, body)) {
		return g, errors.New("the log in this database is not the one that these keys were made for, or its roster has been edited; check --data and --database")
	}
	return g, json.Unmarshal(body, &g)
}
