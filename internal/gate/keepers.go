package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/witness"
)

// Held is the most that is known of a log outside its database.
type Held struct {
	// Keeper names who holds it. It is empty, and Size is zero, if nobody holds anything.
	Keeper string
	Size   int64
	// Checkpoint is signed by the log's key. It is nil if only a witness knows of these entries, since a witness gives none back.
	Checkpoint []byte
	// Lacking is set if the database is behind it, or has forked from it.
	Lacking bool
}

// HeldElsewhere asks the folder, unless it is "", and the anchors and witnesses of the log's configuration. head is the
// signed checkpoint of l.View(), which witnesses must be shown; it is written to no anchor. Whatever the database
// lacks comes before whatever it has. The error names each keeper that gave no answer; Held is what the others said.
func HeldElsewhere(ctx context.Context, l *ledger.Ledger, folder string, head []byte) (Held, error) {
	return survey(ctx, l, keepersOf(l.View(), folder), newOffer(l.View(), head))
}

// A post is a keeper as it is configured. One of its two specs is set.
type post struct {
	name    string
	anchor  config.AnchorSpec
	witness config.WitnessSpec
	// own marks the folder that the gate was started with, which the configuration does not name.
	own bool
}

func (p post) String() string {
	switch {
	case p.own:
		return "the anchor " + p.anchor.Dir
	case p.isWitness():
		return "the witness " + p.name
	}
	return "the anchor " + p.name
}

func (p post) isWitness() bool { return p.witness.URL != "" }

// A keeper is asked one thing at a time.
type keeper struct {
	post
	store    *anchor.Anchor
	cosigner *witness.Witness
	// since is the size of the log when the running gate appointed it.
	since int64

	// protection.mu guards the rest, once the gate runs.
	held    Held
	problem error
}

func postsOf(view *ledger.View, folder string) (posts []post) {
	if folder != "" {
		posts = append(posts, post{name: "default", anchor: config.AnchorSpec{Type: config.FolderAnchor, Dir: folder}, own: true})
	}
	if view.IsRail() { // the keepers in its configuration are its gate's
		return posts
	}
	spec := view.Config.Document.Audit
	for _, name := range slices.Sorted(maps.Keys(spec.Anchors)) {
		posts = append(posts, post{name: name, anchor: spec.Anchors[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Witnesses)) {
		posts = append(posts, post{name: name, witness: spec.Witnesses[name]})
	}
	return posts
}

func newKeeper(p post) *keeper {
	if p.isWitness() {
		return &keeper{post: p, cosigner: witness.New(p.witness)}
	}
	return &keeper{post: p, store: anchor.New(p.anchor, connector.Reveal)}
}

func keepersOf(view *ledger.View, folder string) (keepers []*keeper) {
	for _, p := range postsOf(view, folder) {
		keepers = append(keepers, newKeeper(p))
	}
	return keepers
}

// An offer is a signed checkpoint on its way to keepers.
type offer struct {
	log    anchor.Log
	size   int64
	signed []byte
	keys   op.GateKeys
}

func newOffer(view *ledger.View, signed []byte) offer {
	return offer{anchor.Log{Identity: view.Identity, Key: view.OwnKeys().Log}, view.Size, signed, view.OwnKeys()}
}

// ask compares what a keeper holds with the database. A witness that agrees has thereby cosigned the offer.
func (k *keeper) ask(ctx context.Context, l *ledger.Ledger, o offer) (held Held, cosignature []byte, err error) {
	if k.isWitness() {
		ctx, cancel := context.WithTimeout(ctx, witness.Timeout)
		defer cancel()
		cosignature, err := k.cosigner.Cosign(ctx, o.signed, o.size, func(old int64) (tlog.TreeProof, error) { return l.ProveGrowth(ctx, old, o.size) })
		if conflict, ok := errors.AsType[*witness.Conflict](err); ok {
			if err := l.Refresh(); err != nil { // another replica may have been there first
				return Held{}, nil, err
			}
			if conflict.Size <= o.size || conflict.Size > l.View().Size {
				return Held{Keeper: k.String(), Size: conflict.Size, Lacking: true}, nil, nil
			}
		}
		if err != nil {
			return Held{}, nil, err
		}
		return Held{Keeper: k.String(), Size: o.size, Checkpoint: slices.Concat(o.signed, cosignature)}, cosignature, nil
	}
	ctx, cancel := context.WithTimeout(ctx, anchor.Timeout)
	defer cancel()
	latest, signed, err := k.store.Latest(ctx, o.log)
	if signed == nil {
		return Held{}, nil, err
	}
	has, err := l.Holds(ctx, latest)
	if err != nil {
		return Held{}, nil, err
	}
	return Held{Keeper: k.String(), Size: latest.Size, Checkpoint: signed, Lacking: !has}, nil, nil
}

// survey asks every keeper once. Anchors come first, so that no witness cosigns what an anchor contradicts.
func survey(ctx context.Context, l *ledger.Ledger, keepers []*keeper, o offer) (most Held, silent error) {
	for _, witnesses := range []bool{false, true} {
		var asking sync.WaitGroup
		for _, k := range keepers {
			if k.isWitness() == witnesses && !most.Lacking {
				asking.Go(func() { k.held, _, k.problem = k.ask(ctx, l, o) })
			}
		}
		asking.Wait()
		for _, k := range keepers {
			if k.held.Lacking && !most.Lacking || k.held.Lacking == most.Lacking && k.held.Size > most.Size {
				most = k.held
			}
		}
	}
	for _, k := range keepers {
		if k.problem != nil {
			silent = errors.Join(silent, fmt.Errorf("%s: %w", k, k.problem))
		}
	}
	return most, silent
}

// refusal says why a database that lacks what is held must not be served.
func (h Held) refusal(size int64) error {
	how := "which the database does not begin with: the log has forked"
	if h.Size > size {
		how = fmt.Sprintf("and the database has only %d: it has been rolled back", size)
	}
	return fmt.Errorf("%s holds a checkpoint of %d entries, %s. Serving it could pay twice. "+
		"Put the current database back or, if that is lost, run `countersign restore`", h.Keeper, h.Size, how)
}
