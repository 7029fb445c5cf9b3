package app

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/datadir"
)

func (o Options) readKeys() (k datadir.Keys, err error) {
	if o.Seed != "" {
		return o.seeds()
	}
	switch k, err = datadir.ReadKeys(o.Data); {
	case errors.Is(err, fs.ErrNotExist):
		inside := filepath.Join(o.Data, "data") // where setup and the guides put them
		if _, err := os.Stat(datadir.KeysPath(inside)); err == nil {
			return k, fmt.Errorf("%s holds no gate's keys, but %s does; give that as --data", o.Data, inside)
		}
		err = fmt.Errorf("%s holds no gate's keys; for a new gate run `countersign init CONFIG --data %[1]s`", o.Data)
	case k.Rail:
		err = fmt.Errorf("%s belongs to a rail; run `countersign-rail serve --data %[1]s`", o.Data)
	}
	return k, err
}

func (o Options) seeds() (datadir.Keys, error) {
	const shortest = 32
	words := strings.Fields(o.Seed)
	if len(words) == 0 || o.Database == "" || slices.ContainsFunc(words, func(word string) bool { return len(word) < shortest }) {
		return datadir.Keys{}, fmt.Errorf("a seed is at least %d random characters with no space, and goes with a PostgreSQL database", shortest)
	}
	seeds := make([]action.Hash, len(words))
	for i, word := range words {
		seeds[i] = action.Sum([]byte(word))
	}
	// With no folder to record a move in, any may have been this gate's own.
	return datadir.Keys{Seed: seeds[0], Later: seeds[1:], MovedAt: math.MaxInt64}, nil
}
