package ledger

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// Notes are what every replica must know and the log need not, such as a session that has ended. They are
// sealed, so the database alone can drop one but not write one. A rotation of the gate's keys drops them all.

// Note reads a note into value, and reports whether there is one.
func (l *Ledger) Note(ctx context.Context, name string, value any) (found bool, err error) {
	return l.note(ctx, l.options.SealKey(l.View().OwnKeys()), name, value)
}

func (r Reader) note(ctx context.Context, key []byte, name string, value any) (found bool, err error) {
	var stored []byte
	if found, err = r.one(ctx, `SELECT body FROM notes WHERE name = $1`, []any{name}, &stored); !found {
		return false, err
	}
	body, ok := unsealed(key, []byte("note "+name), stored)
	if !ok {
		return false, nil
	}
	return true, json.Unmarshal(body, value)
}

// SetNote keeps a note for at least the given time.
func (l *Ledger) SetNote(name string, value any, keep time.Duration) error {
	body, err := op.Encode(value)
	if err != nil {
		return err
	}
	return l.Do(func(*state.State) { l.session.setNote(name, body, keep) })
}

// Once sets an empty note, and reports whether nobody had.
func (l *Ledger) Once(name string, keep time.Duration) (first bool, err error) {
	err = l.Do(func(*state.State) {
		s := l.session
		found, err := s.note(context.Background(), s.sealKey, name, new(struct{}))
		s.Fail(err)
		if first = !found && !s.noted[name]; first {
			s.setNote(name, []byte("{}"), keep)
		}
	})
	return first, err
}

func (s *session) setNote(name string, body []byte, keep time.Duration) {
	if s.noted == nil {
		s.noted = map[string]bool{}
	}
	s.noted[name] = true
	s.besides = append(s.besides,
		write{`DELETE FROM notes WHERE name = $1 OR until < $2`, []any{name, s.state.Now.UnixMicro()}},
		write{`INSERT INTO notes (name, until, body) VALUES ($1, $2, $3)`, []any{name, s.state.Now.Add(keep).UnixMicro(), sealed(s.sealKey, []byte("note "+name), body)}})
}

// sealed returns the body, followed by proof that a holder of the key wrote it for this place.
func sealed(key, place, body []byte) []byte {
	where, mac := sha256.Sum256(place), hmac.New(sha256.New, key)
	mac.Write(where[:])
	mac.Write(body)
	return mac.Sum(body[:len(body):len(body)])
}

func unsealed(key, place, stored []byte) (body []byte, ok bool) {
	body = stored[:max(0, len(stored)-sha256.Size)]
	return body, key != nil && hmac.Equal(sealed(key, place, body), stored)
}
