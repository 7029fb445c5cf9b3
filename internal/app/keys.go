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
)

// keys is the gate's one secret, from which its own keys derive. None of them can sign an action.
type keys struct {
	Seed       action.Hash `json:"seed"`
	ConfigFile string      `json:"config_file,omitzero"`
}

func keysPath(data string) string { return filepath.Join(data, "keys.json") }

func newKeys(configFile string) keys {
	k := keys{ConfigFile: configFile}
	rand.Read(k.Seed[:])
	return k
}

func (k keys) derive(purpose string) []byte {
	key := action.SaltedSum(k.Seed, []byte(purpose))
	return key[:]
}

func (k keys) sealKey() []byte              { return k.derive("seal") }
func (k keys) tokenKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.derive("token")) }

func (k keys) logKey(name string) (note.Signer, string, error) {
	return audit.NewSigner(name, ed25519.NewKeyFromSeed(k.derive("log")))
}

func (k keys) write(data string) error {
	content, err := json.Marshal(k)
	if err != nil {
		return err
	}
	return errors.Join(durable.Create(keysPath(data), content, 0o600), durable.SyncDir(filepath.Dir(filepath.Clean(data))))
}

func (o Options) readKeys() (k keys, err error) {
	const shortest = 32
	if o.Seed != "" {
		if len(o.Seed) < shortest || o.Database == "" {
			return k, fmt.Errorf("a seed is at least %d random characters, and goes with a PostgreSQL database", shortest)
		}
		return keys{Seed: action.Sum([]byte(o.Seed))}, nil
	}
	content, err := os.ReadFile(keysPath(o.Data))
	if errors.Is(err, fs.ErrNotExist) {
		return k, fmt.Errorf("%s holds no gate's keys; for a new gate run `countersign init CONFIG --data %[1]s`", o.Data)
	}
	if err == nil && (json.Unmarshal(content, &k) != nil || k.Seed.IsZero()) {
		err = fmt.Errorf("%s is damaged; restore it from a backup", keysPath(o.Data))
	}
	return k, err
}
