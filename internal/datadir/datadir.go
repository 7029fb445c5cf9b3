// Package datadir is the folder in which a gate or a rail keeps its keys and, by default, its log.
package datadir

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// Keys is the one secret from which a gate's or a rail's own keys derive. None of them can sign an action.
type Keys struct {
	Seed action.Hash `json:"seed"`
	// Later are the seeds of rotations, oldest first. Seed goes once one of them is in force.
	Later []action.Hash `json:"later,omitempty"`
	// Handovers lead from earlier token keys to that of Seed. They are public.
	Handovers  []byte `json:"handovers,omitempty"`
	ConfigFile string `json:"config_file,omitzero"`
	Rail       bool   `json:"rail,omitzero"`
	// MovedAt is the log's size when a move brought it to this folder.
	MovedAt int64 `json:"moved_at,omitzero"`
}

// KeysPath returns the file that holds a folder's keys.
func KeysPath(data string) string { return filepath.Join(data, "keys.json") }

// SQLite returns a folder's log.
func SQLite(data string) ledger.Database { return ledger.SQLite(SQLitePath(data)) }

// SQLitePath returns the file that holds it.
func SQLitePath(data string) string { return filepath.Join(data, "ledger.db") }

// Lock keeps a second process out of a folder.
func Lock(data string) (unlock func() error, err error) {
	lock := flock.New(filepath.Join(data, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another countersign is using %s; stop it first", data)
	}
	return lock.Close, err
}

// NewKeys returns keys with a random seed.
func NewKeys(configFile string) Keys {
	k := Keys{ConfigFile: configFile}
	rand.Read(k.Seed[:])
	return k
}

// ReadKeys returns a folder's keys.
func ReadKeys(data string) (k Keys, err error) {
	content, err := os.ReadFile(KeysPath(data))
	if err == nil && (json.Unmarshal(content, &k) != nil || k.Seed.IsZero()) {
		err = fmt.Errorf("%s is damaged; restore it from a backup", KeysPath(data))
	}
	return k, err
}

// Write puts the keys in a folder that has none.
func (k Keys) Write(data string) error {
	content, err := json.Marshal(k)
	if err != nil {
		return err
	}
	return errors.Join(durable.Create(KeysPath(data), content, 0o600), durable.SyncDir(filepath.Dir(filepath.Clean(data))))
}

// replace leaves the old file or the new one, wherever it is cut short.
func (k Keys) replace(data string) error {
	content, err := json.Marshal(k)
	if err != nil {
		return err
	}
	draft := KeysPath(data) + ".new"
	_ = os.Remove(draft) // a crash may have left one
	if err := durable.Create(draft, content, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, KeysPath(data)), durable.SyncDir(data))
}

func (k Keys) derive(purpose string) []byte {
	key := action.SaltedSum(k.Seed, []byte(purpose))
	return key[:]
}

// SealKey vouches for the stored roster and configuration.
func (k Keys) SealKey() []byte { return k.derive("seal") }

// TokenKey signs tokens.
func (k Keys) TokenKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.derive("token")) }

// LogKey returns the signer of checkpoints, and the key that verifies them.
func (k Keys) LogKey(name string) (note.Signer, string, error) {
	return audit.NewSigner(name, ed25519.NewKeyFromSeed(k.derive("log")))
}

// Found makes a log under these keys, and returns the key that verifies it. Nothing is committed unless then returns nil.
func (k Keys) Found(ctx context.Context, database ledger.Database, options ledger.Options, founded entry.Founded, c *config.Config, then func(*state.State) error) (logKey string, err error) {
	founded.TokenKey = k.TokenKey().Public().(ed25519.PublicKey)
	if _, founded.LogKey, err = k.LogKey(c.Document.Name); err != nil {
		return "", err
	}
	var hashKey action.Hash
	rand.Read(hashKey[:])
	return founded.LogKey, ledger.Create(ctx, database, options, func(s *state.State) error {
		s.Found(founded, c, hashKey)
		return then(s)
	})
}
