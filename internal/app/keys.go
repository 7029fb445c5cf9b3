package app

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/datadir"
)

type keys struct{ datadir.Keys }

func (k keys) tokenKey() ed25519.PrivateKey                    { return k.TokenKey() }
func (k keys) logKey(name string) (note.Signer, string, error) { return k.LogKey(name) }

func (o Options) readKeys() (k keys, err error) {
	const shortest = 32
	if o.Seed != "" {
		if len(o.Seed) < shortest || o.Database == "" {
			return k, fmt.Errorf("a seed is at least %d random characters, and goes with a PostgreSQL database", shortest)
		}
		k.Seed = action.Sum([]byte(o.Seed))
		return k, nil
	}
	switch k.Keys, err = datadir.ReadKeys(o.Data); {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s holds no gate's keys; for a new gate run `countersign init CONFIG --data %[1]s`", o.Data)
	case k.Rail:
		err = fmt.Errorf("%s belongs to a rail; run `countersign-rail serve --data %[1]s`", o.Data)
	}
	return k, err
}
