package gate

import (
	"context"
	"reflect"
	"time"

	"github.com/countersign-gate/countersign/internal/audit"
)

// lead waits until this replica is the one that does background work, and reports whether to go on.
func (g *Gate) lead() bool {
	for !g.ledger.Leads() {
		if !g.pause() {
			return false
		}
	}
	return true
}

// Only the leader deals with witnesses and anchors. Notes carry what the others want covered, and what came of it.
const wantedNote, protectionNote = "wanted", "protection"

type wanted struct {
	Anchors   int64 `json:"anchors"`
	Witnesses int64 `json:"witnesses"`
}

// A bulletin is what the leader knows of the keepers.
type bulletin struct {
	Protection Protection `json:"protection"`
	Cosigned   []byte     `json:"cosigned"`
	// Failed is the size of a checkpoint for which the witnesses made no quorum.
	Failed int64 `json:"failed"`
}

func (g *Gate) keepSharingProtection() {
	var posted bulletin
	failures := failureLog{g, "replicas could not tell each other of checkpoints", ""}
	for g.ledger.Shared() && g.sleep(100*time.Millisecond) {
		switch {
		case g.ledger.Others() == 0:
		case g.ledger.Leads():
			failures.note(g.postBulletin(&posted))
		default:
			posted = bulletin{}
			failures.note(g.readBulletin())
		}
	}
}

func (g *Gate) postBulletin(posted *bulletin) error {
	var asked wanted
	if _, err := g.ledger.Note(g.stopping, wantedNote, &asked); err != nil {
		return err
	}
	p, b := &g.protection, bulletin{Protection: g.Protection()}
	p.update(func() {
		p.anchors.wanted, p.witnesses.wanted = max(p.anchors.wanted, asked.Anchors), max(p.witnesses.wanted, asked.Witnesses)
		b.Cosigned, b.Failed = p.cosigned.signed, p.failedAt()
	})
	if reflect.DeepEqual(b, *posted) {
		return nil
	}
	err := g.ledger.SetNote(protectionNote, b, forGood)
	if err == nil {
		*posted = b
	}
	return err
}

func (g *Gate) readBulletin() error {
	var asked wanted
	p, ctx := &g.protection, g.stopping
	if _, err := g.ledger.Note(ctx, wantedNote, &asked); err != nil {
		return err
	}
	p.mu.Lock()
	all, known := wanted{max(asked.Anchors, p.anchors.wanted), max(asked.Witnesses, p.witnesses.wanted)}, p.bulletin
	p.mu.Unlock()
	if all != asked { // if another replica writes over it, the next round sees that
		if err := g.ledger.SetNote(wantedNote, all, time.Minute); err != nil {
			return err
		}
	}
	b := new(bulletin)
	if found, err := g.ledger.Note(ctx, protectionNote, b); !found || err != nil || reflect.DeepEqual(b, known) {
		return err
	}
	cosigned, err := g.ownCheckpoint(ctx, b.Cosigned)
	if err != nil {
		return err
	}
	p.update(func() {
		if g.ledger.Leads() { // it has come to, meanwhile
			return
		}
		if p.bulletin = b; cosigned.size > p.cosigned.size {
			p.cosigned = cosigned
		}
	})
	return nil
}

// ownCheckpoint returns nothing for one that is not of this very log, as a note that has outlived a rollback would have.
func (g *Gate) ownCheckpoint(ctx context.Context, signed []byte) (offer, error) {
	o := newOffer(g.View(), signed)
	checkpoint, err := audit.Open(signed, o.log.Key)
	if err != nil {
		return offer{}, nil //nolint:nilerr // there is none yet, or none under the key in force
	}
	if holds, err := g.ledger.Holds(ctx, checkpoint); !holds {
		return offer{}, err
	}
	o.size = checkpoint.Size
	return o, nil
}
