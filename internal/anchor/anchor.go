// Package anchor keeps signed checkpoints in a store outside the database. It
// creates files, and never changes or removes one.
package anchor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
)

// maxCheckpoint is far more than a checkpoint takes.
const maxCheckpoint = 16 << 10

// errRefused is for one file that a store has and will not hand over.
var errRefused = errors.New("it cannot be read")

type store interface {
	create(ctx context.Context, name string, content []byte) error
	// list gives the files under a prefix in the order of their names. Nothing follows an error.
	list(ctx context.Context, prefix string) iter.Seq2[file, error]
	// read returns nothing for a file past maxCheckpoint.
	read(ctx context.Context, f file) ([]byte, error)
}

type file struct{ name, version string }

// An Anchor is one store, which any number of logs can share.
type Anchor struct{ store store }

// New connects to nothing, and reads a secret only when it needs it.
func New(spec config.AnchorSpec, reveal func(op.Secret) (string, error)) *Anchor {
	switch spec.Type {
	case config.S3Anchor:
		return &Anchor{newBucket(spec, reveal)}
	case config.BlobAnchor:
		return &Anchor{newContainer(spec)}
	}
	return &Anchor{folder(spec.Dir)}
}

// A Log is the checkpoints that one gate signs with one key. The key begins with their origin.
type Log struct {
	Identity action.Hash
	Key      string
}

// Home is the folder, within an anchor, that has all the checkpoints of a gate.
func Home(identity action.Hash) string { return fmt.Sprintf("%x", identity[:16]) }

func (l Log) prefix() string {
	key := action.Sum([]byte(l.Key))
	return fmt.Sprintf("%s/%x/", Home(l.Identity), key[:8])
}

// stem counts down, since stores list names only upwards, and is split so that no folder grows large.
func (l Log) stem(size int64) string {
	down := fmt.Sprintf("%012x", 1<<48-1-size)
	return fmt.Sprintf("%s%s/%s/%s-%d-", l.prefix(), down[:6], down[6:9], down[9:], size)
}

const extension = ".checkpoint"

// Put adds a checkpoint, under a name that nobody could have taken beforehand.
func (a *Anchor) Put(ctx context.Context, log Log, size int64, signed []byte, now time.Time) error {
	return a.store.create(ctx, log.stem(size)+now.UTC().Format("20060102T150405Z")+"-"+rand.Text()[:10]+extension, signed)
}

// Latest returns the largest checkpoint that the log's key has signed, or no bytes if there is none.
// It passes over everything else, and over a true checkpoint that bears the name of a larger one.
func (a *Anchor) Latest(ctx context.Context, log Log) (audit.Checkpoint, []byte, error) {
	var refused error
	for f, err := range a.store.list(ctx, log.prefix()) {
		if err != nil {
			return audit.Checkpoint{}, nil, err
		}
		if !strings.HasSuffix(f.name, extension) {
			continue
		}
		signed, err := a.store.read(ctx, f)
		if errors.Is(err, errRefused) {
			refused = err // junk, unless it turns out that nothing can be read
		} else if err != nil {
			return audit.Checkpoint{}, nil, err
		}
		if checkpoint, err := audit.Open(signed, log.Key); err == nil && strings.HasPrefix(f.name, log.stem(checkpoint.Size)) {
			return checkpoint, signed, nil
		}
	}
	return audit.Checkpoint{}, nil, refused
}
