package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
)

// Anchors are the stores that keep a log's checkpoints. Each method asks them all at once, and its error names those that failed.
type Anchors struct {
	view    *ledger.View
	keepers []*keeper
}

// AnchorsOf returns the folder, if there is one, and the anchors of the log's configuration.
func AnchorsOf(view *ledger.View, folder string) Anchors {
	if _, err := os.Stat(folder); err != nil {
		folder = ""
	}
	return Anchors{view, slices.DeleteFunc(keepersOf(view, folder), func(k *keeper) bool { return k.isWitness() })}
}

// Len counts them.
func (a Anchors) Len() int { return len(a.keepers) }

func (a Anchors) each(ctx context.Context, key string, ask func(context.Context, *anchor.Anchor, anchor.Log) error) error {
	ctx, cancel := context.WithTimeout(ctx, anchor.Timeout)
	defer cancel()
	failures := make([]error, len(a.keepers))
	var asking sync.WaitGroup
	for i, k := range a.keepers {
		asking.Go(func() {
			if err := ask(ctx, k.store, anchor.Log{Identity: a.view.Identity, Key: key}); err != nil {
				failures[i] = fmt.Errorf("%s: %w", k, err)
			}
		})
	}
	asking.Wait()
	return errors.Join(failures...)
}

// Sequels returns where a key has said that its log goes on.
func (a Anchors) Sequels(ctx context.Context, key string) (all []anchor.Sequel, err error) {
	var mu sync.Mutex
	err = a.each(ctx, key, func(ctx context.Context, store *anchor.Anchor, log anchor.Log) error {
		found, err := store.Sequels(ctx, log)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
		return err
	})
	return all, err
}

// PutSequel has a key say where its log goes on.
func (a Anchors) PutSequel(ctx context.Context, key string, signer note.Signer, sequel anchor.Sequel) error {
	return a.each(ctx, key, func(ctx context.Context, store *anchor.Anchor, log anchor.Log) error {
		return store.PutSequel(ctx, log, signer, sequel)
	})
}

// PutCheckpoint adds the signed checkpoint of the view.
func (a Anchors) PutCheckpoint(ctx context.Context, signed []byte) error {
	return a.each(ctx, a.view.OwnKeys().Log, func(ctx context.Context, store *anchor.Anchor, log anchor.Log) error {
		return store.Put(ctx, log, a.view.Size, signed, a.view.Now)
	})
}

// superseded says so if the log has gone on under a key that this database knows nothing of, or has
// moved away from it. silent is for anchors that gave no answer.
func (a Anchors) superseded(ctx context.Context, movedAt int64) (refusal, silent error) {
	own := a.view.OwnKeys().Log
	sequels, silent := a.Sequels(ctx, own)
	for _, sequel := range sequels {
		if sequel.Key != own {
			return fmt.Errorf("an anchor says that this log has gone on elsewhere, as %s with a new key, so serving this database could pay twice. "+
				"Serve the current one or, if that is lost, run `countersign restore`", op.GateKeys{Log: sequel.Key}.Origin()), silent
		}
		if sequel.Size >= a.view.Size && sequel.Size > movedAt {
			return errors.New("an anchor says that this log has been moved since this copy was made, so serving the copy could pay twice. " +
				"Serve the gate that was moved or, if that is lost, run `countersign restore`"), silent
		}
	}
	return nil, silent
}

// checkOnlyGate halts the gate if an anchor among these keepers knows of a successor. It also fails if one gives no answer.
func (g *Gate) checkOnlyGate(ctx context.Context, keepers ...*keeper) error {
	view := g.View()
	refusal, silent := Anchors{view, slices.DeleteFunc(keepers, (*keeper).isWitness)}.superseded(ctx, g.options.MovedAt)
	if refusal == nil {
		return silent
	}
	// It may have read of its own rotation.
	if err := g.ledger.Refresh(); err != nil || g.View().OwnKeys().Log != view.OwnKeys().Log {
		return err
	}
	return g.halt(refusal)
}

// keepOnlyGate stops a gate whose backup has been restored, and finishes each rotation.
func (g *Gate) keepOnlyGate() {
	const remotePace = time.Minute
	asked := time.Now()
	retiring, asking := failureLog{g, "the old seed could not be destroyed; it is tried again", ""}, failureLog{g, "an anchor did not say whether this gate has a successor", ""}
	for g.pause() {
		retiring.note(g.retire())
		all := time.Since(asked) > remotePace
		var keepers []*keeper
		for _, p := range postsOf(g.View(), g.options.Anchor) {
			if p.own || all {
				keepers = append(keepers, newKeeper(p))
			}
		}
		if err := g.checkOnlyGate(g.stopping, keepers...); all && g.stopping.Err() == nil {
			asked = time.Now()
			asking.note(err)
		}
	}
}

// retire destroys the seeds from before a rotation, once every anchor has had their handOver.
func (g *Gate) retire() error {
	p := &g.protection
	p.mu.Lock()
	r := p.anchors.round
	told := r != nil && !slices.ContainsFunc(p.keepers, func(k *keeper) bool {
		_, tried := r.replies[k]
		return !k.isWitness() && (!tried || k.problem != nil)
	})
	p.mu.Unlock()
	if !told {
		return nil
	}
	return g.options.Keys.Retire(r.keys)
}
