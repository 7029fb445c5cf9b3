package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/countersign-gate/countersign/internal/action"
)

// A commit only appends. What is kept in another order, by task or by meter, is filed once this many
// entries or meters have gathered: enough to share each page, and few enough to hold nobody up.
const fileEntries, fileMeters = 2048, 256

// A backlog has the meters' readings since the last filing. They are in the database too, though not by meter.
type backlog struct {
	// from is the log's size at that filing.
	from int64

	mu       sync.RWMutex
	readings map[action.Hash][]reading
}

func newBacklog(from int64) *backlog {
	return &backlog{from: from, readings: map[action.Hash][]reading{}}
}

// of returns a meter's readings, oldest first, which must not be changed.
func (b *backlog) of(meter action.Hash) []reading {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return slices.Clip(b.readings[meter])
}

// add takes what packMeters made, and tells of each reading.
func (b *backlog) add(packed []byte, each func(action.Hash, reading)) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(packed) > 0 {
		var meter action.Hash
		var r reading
		if r, packed, err = cutReading(packed[copy(meter[:], packed):]); err != nil {
			return err
		}
		if b.readings[meter] = append(b.readings[meter], r); each != nil {
			each(meter, r)
		}
	}
	return nil
}

// packMeters returns the readings that the batch has made.
func (s *session) packMeters() (packed []byte) {
	packed = make([]byte, 0, 48*len(s.meters.dirty))
	for meter := range s.meters.dirty {
		packed = reading{s.state.Now.UnixMicro(), s.meters.rows[meter]}.appendTo(append(packed, meter[:]...))
	}
	return packed
}

func (r Reader) filedSize(ctx context.Context) (size int64, err error) {
	_, err = r.one(ctx, `SELECT size FROM filed`, nil, &size)
	return size, err
}

func (r Reader) loadBacklog(ctx context.Context) (*backlog, error) {
	from, err := r.filedSize(ctx)
	b := newBacklog(from)
	var packed []byte
	return b, errors.Join(err, r.each(ctx, `SELECT body FROM unfiled_readings ORDER BY idx`, nil, []any{&packed}, func() error { return b.add(packed, nil) }))
}

// A young log files sooner, so that every gate and every test goes both ways from the start.
func (s *session) mustFile() bool {
	return len(s.entries) > 0 && (s.tree.Size()-s.backlog.from >= min(fileEntries, 8+s.backlog.from/8) || len(s.backlog.readings)+len(s.meters.dirty) >= fileMeters)
}

// filing returns the statements that add a batch to the backlog, or that file them both. They come after the batch's actions.
func (s *session) filing(c *change) (writes []write, err error) {
	if !c.Files {
		if len(c.Meters) > 0 {
			writes = append(writes, write{`INSERT INTO unfiled_readings (idx, body) VALUES ($1, $2)`, []any{s.tree.Size() - 1, c.Meters}})
		}
		return writes, nil
	}
	all := &backlog{readings: maps.Clone(s.backlog.readings)} // readers see the batch only once it is committed
	err = all.add(c.Meters, nil)
	for meter, readings := range all.readings {
		writes = append(writes, fileReadings(meter, readings))
	}
	return append(writes,
		write{query: `DELETE FROM unfiled_readings`},
		write{`INSERT INTO task_actions (task, idx) SELECT task, idx FROM actions WHERE idx >= $1 AND task > 0 ORDER BY task, idx`, []any{s.backlog.from}},
		write{`INSERT INTO filed (one, size) VALUES (1, $1) ON CONFLICT (one) DO UPDATE SET size = excluded.size`, []any{s.tree.Size()}},
	), err
}

// keepUp takes the backlog and the cache of meters through a commit, which may be another replica's.
func (s *session) keepUp(c *change) error {
	err := s.backlog.add(c.Meters, func(meter action.Hash, r reading) { s.meters.keep(meter, r.Meter) })
	if c.Files {
		s.backlog = newBacklog(s.tree.Size())
	}
	return err
}

// split turns a filter for a task's actions into one for those that are filed and one for the rest, in its order.
func (r Reader) split(ctx context.Context, f Filter) ([]Filter, error) {
	// Few actions are unfinished, and a task can have millions of others.
	unfinished := f.States != nil && !slices.ContainsFunc(f.States, func(s action.State) bool { return !s.Unfinished() })
	if f.Task.IsZero() || !f.Mark.IsZero() || unfinished {
		return []Filter{f}, nil
	}
	size, err := r.filedSize(ctx)
	if max(f.From, f.Task.Index()) >= size {
		f.From = max(f.From, f.Task.Index())
		return []Filter{f}, err
	}
	filed, rest := f, f
	filed.filedBefore, rest.From = size, size
	if f.OldestFirst {
		return []Filter{filed, rest}, err
	}
	return []Filter{rest, filed}, err
}
