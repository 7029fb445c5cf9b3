package verify

import (
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
)

// A Key signs the checkpoints of From entries and more, until the next takes its place.
type Key struct {
	Key  string `json:"key"`
	From int64  `json:"from"`
}

// A Successor is a point at which the log was restored from a backup that lacked its end. Nobody signs that.
type Successor struct {
	Entry int64     `json:"entry"`
	Time  time.Time `json:"time"`
	Name  string    `json:"name"`
	// Lost is how many entries the checkpoint that it cites shows to be gone. There may have been more.
	Lost int64 `json:"lost"`
	// Frozen is set until people have signed the gate back into service.
	Frozen bool `json:"frozen"`
}

// followKeys notes the keys as an entry that has been folded leaves them.
func (v *verification) followKeys(e *entry.Entry) error {
	head, r := v.auditor.Head(), &v.report
	if restored := e.Facts.Restored; restored != nil {
		cited, err := audit.Open([]byte(restored.Anchor), r.Keys[len(r.Keys)-1].Key)
		if err != nil {
			return fmt.Errorf("a successor cites a checkpoint by the key before it, and of this one: %w", err)
		}
		if root, known := v.store.Root(cited.Size); known && root != cited.Root {
			return fmt.Errorf("the successor cites a checkpoint that the first %d entries do not give: the log was rewritten", cited.Size)
		}
		r.Successors = append(r.Successors, Successor{e.Index, e.Time, restored.Keys.Origin(), max(0, cited.Size-e.Index), true})
	}
	for i := len(r.Successors) - 1; i >= 0 && r.Successors[i].Frozen && head.Freeze.IsZero(); i-- {
		r.Successors[i].Frozen = false
	}
	if now := head.OwnKeys().Log; r.Keys == nil || r.Keys[len(r.Keys)-1].Key != now {
		r.Keys = append(r.Keys, Key{now, e.Index + 1})
	}
	return nil
}

// keyAt returns the key of a checkpoint of this size, which is at least 1.
func (r *Report) keyAt(size int64) string {
	i := len(r.Keys) - 1
	for r.Keys[i].From > size {
		i--
	}
	return r.Keys[i].Key
}
