package app

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/entry"
)

// keys is the file of the gate's own secrets. None of them can sign an action.
type keys struct {
	// Gate ties the keys to one first entry, so that the founding roster cannot be swapped in the database.
	Gate       action.Hash            `json:"gate"`
	Log        string                 `json:"log"`
	TokenSeed  [ed25519.SeedSize]byte `json:"token"`
	ConfigFile string                 `json:"config_file,omitzero"`
}

func keysPath(data string) string { return filepath.Join(data, "keys.json") }

func newKeys(name string) (k keys, founded entry.Founded, hashKey action.Hash, err error) {
	rand.Read(k.TokenSeed[:])
	rand.Read(hashKey[:])
	founded.TokenKey = ed25519.NewKeyFromSeed(k.TokenSeed[:]).Public().(ed25519.PublicKey)
	k.Log, founded.LogKey, err = audit.NewKey(name)
	return k, founded, hashKey, err
}

func (k keys) sealKey() []byte {
	key := action.SaltedSum(k.TokenSeed, []byte("seal"))
	return key[:]
}

func (k keys) write(data string) error {
	content, err := json.Marshal(k)
	if err != nil {
		return err
	}
	return errors.Join(durable.Create(keysPath(data), content, 0o600), durable.SyncDir(filepath.Dir(filepath.Clean(data))))
}

func readKeys(data string) (k keys, err error) {
	content, err := os.ReadFile(keysPath(data))
	if errors.Is(err, fs.ErrNotExist) {
		return k, fmt.Errorf("%s holds no gate's keys; for a new gate run `countersign init CONFIG --data %[1]s`", data)
	}
	if err == nil && json.Unmarshal(content, &k) != nil {
		err = fmt.Errorf("%s is damaged; restore it from a backup", keysPath(data))
	}
	return k, err
}

func (k keys) unlock(identity action.Hash) (note.Signer, ed25519.PrivateKey, error) {
	if identity != k.Gate {
		return nil, nil, errors.New("the log in this database is not the one that these keys were made for; check --data and --database")
	}
	signer, err := note.NewSigner(k.Log)
	return signer, ed25519.NewKeyFromSeed(k.TokenSeed[:]), err
}
