package rail

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/kinds"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Founding is what a new rail is made from.
type Founding struct {
	// Export is the folder that `countersign audit export` wrote at the gate.
	Export fs.FS
	// URL is what the gate's configuration calls the rail.
	URL string
	// Key and Checkpoint, if set, are the gate's log key and a checkpoint of it, kept from an earlier day.
	Key        string
	Checkpoint []byte
	// Confirm, if set, is shown what the rail will trust. With an error no rail is made.
	Confirm func(*Pin) error
}

// A Pin is what a new rail starts from.
type Pin struct {
	// Head is the rail's own, once it has taken the export's changes.
	*state.Head
	GateKey string
	Changes int
	// Refused are the changes that took effect at the gate, and not here.
	Refused []*state.Action
}

// Init founds a rail on a gate's first entry, and takes the changes that the gate has made since.
// It returns the key that verifies the rail's own log.
func Init(ctx context.Context, f Founding, o Options) (logKey string, err error) {
	url, err := origin.Parse(strings.TrimSuffix(f.URL, "/"))
	if err == nil && url.Path != "" {
		err = errors.New("the rail needs a host or port of its own; remove the path")
	}
	if err != nil {
		return "", fmt.Errorf("the rail's URL: %w", err)
	}
	h, err := readHistory(f)
	if err != nil {
		return "", err
	}
	first := h.first.Facts.Founded
	c, err := config.Load(h.first.Payload.Config, kinds.All)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(o.Data, 0o700); err != nil {
		return "", err
	}
	unlock, err := datadir.Lock(o.Data)
	if err != nil {
		return "", err
	}
	defer unlock() //nolint:errcheck // the lock goes with the process in any case
	if _, err := os.Stat(datadir.KeysPath(o.Data)); err == nil {
		return "", fmt.Errorf("%s belongs to a rail or a gate already, and is left as it is; choose another folder", o.Data)
	}
	k := datadir.NewKeys("")
	k.Rail = true
	founded := entry.Founded{
		RecoveryKey: first.RecoveryKey, Passkeys: first.Passkeys,
		Follows: &entry.Follows{Gate: h.first.Hash, TokenKey: h.keys.Token, URL: strings.ToLower(url.String()), From: h.size},
	}
	return k.Found(ctx, datadir.SQLite(o.Data), o.ledger(k.Ring(o.Data)), founded, c, func(s *state.State) error {
		pin := &Pin{Head: &s.Head, GateKey: h.keys.Log, Changes: len(h.changes)}
		for _, change := range h.changes {
			a, err := s.Inherit(change, h.paid)
			if err != nil {
				return err
			}
			if a.State != action.Succeeded {
				pin.Refused = append(pin.Refused, a)
			}
		}
		if f.Confirm != nil {
			if err := f.Confirm(pin); err != nil {
				return err
			}
		}
		return k.Write(o.Data)
	})
}
