package verify

import (
	"fmt"
	"io"
	"sort"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// generation is how many bytes of the log are read before the tables age. So it bounds what they hold in memory.
var generation = 1 << 20

// A store is the state.Evidence of a verification. Its memory does not grow with the log: rows
// go to temporary files, and an action that comes up again is folded anew from the export.
type store struct {
	export io.ReaderAt
	tree   entry.Tree
	// places has each entry's place, and hashes all of the tree.
	places, hashes scratch
	shelf          *shelf
	tables         []interface{ age() }
	// read counts the bytes of this generation.
	read int

	// reread has the entries that were fetched again, since a whole run shares its signatures and its file.
	reread   *table[*entry.Entry]
	actions  *table[*state.Action]
	tasks    *table[*state.Task]
	lists    *table[*op.ListEntry]
	claims   *table[*state.Claim]
	meters   *table[meter]
	readings *table[[]reading]

	now    time.Time
	counts map[action.State]int
	// missing counts the payloads that are gone, and that no erasure has yet accounted for.
	missing int
}

func newStore(export io.ReaderAt, size int64) *store {
	const bytesPerBucket = 1 << 10
	s := &store{export: export, shelf: newShelf(size/bytesPerBucket + 1), counts: map[action.State]int{}}
	s.actions, s.tasks, s.lists = newTable[*state.Action](s), newTable[*state.Task](s), newTable[*op.ListEntry](s)
	s.claims, s.meters, s.readings = newTable[*state.Claim](s), newTable[meter](s), newTable[[]reading](s)
	s.reread = newTable[*entry.Entry](s)
	s.actions.encode, s.actions.decode = indexesOf, s.fold
	return s
}

func (s *store) close() {
	for _, one := range []*scratch{&s.places, &s.hashes, &s.shelf.heads, &s.shelf.records} {
		one.close()
	}
}

// A place is where a line begins in the export, its length, and whether its payload is missing and unaccounted for.
type place [8 + 4 + 1]byte

const (
	placeBytes  = int64(len(place{}))
	missingFlag = len(place{}) - 1
)

func (s *store) place(index int64) (p place) {
	s.places.read(p[:], index*placeBytes)
	return p
}

// add takes an entry that has been folded.
func (s *store) add(l line) error {
	var p place
	order.PutUint64(p[:], uint64(l.at))
	order.PutUint32(p[8:], uint32(l.length))
	if l.Erased {
		p[missingFlag] = 1
		s.missing++
	}
	s.places.grow(p[:])
	if erased := l.Facts.Erased; erased != nil {
		for _, index := range erased.Entries {
			s.missing -= int(s.place(index)[missingFlag])
			s.places.write([]byte{0}, index*placeBytes+int64(missingFlag))
		}
	}
	hashes, err := s.tree.Append(l.Hash)
	for i := range hashes {
		s.hashes.grow(hashes[i][:])
	}
	if s.read += l.length; s.read >= generation {
		s.read = 0
		for _, t := range s.tables {
			t.age()
		}
	}
	return err
}

// firstMissing returns the first entry whose payload is gone unaccounted for. There must be one.
func (s *store) firstMissing() (index int64) {
	for s.place(index)[missingFlag] == 0 {
		index++
	}
	return index
}

// ReadHashes implements tlog.HashReader.
func (s *store) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		s.hashes.read(hashes[i][:], index*tlog.HashSize)
	}
	return hashes, nil
}

func (s *store) Root(size int64) (action.Hash, bool) {
	if size < 1 || size > s.tree.Size() {
		return action.Hash{}, false
	}
	root, err := tlog.TreeHash(size, s)
	return action.Hash(root), err == nil
}

func (s *store) Entry(index int64) *entry.Entry {
	return s.reread.remember(key{n: index}, func() *entry.Entry { return s.fetch(index) })
}

func (s *store) fetch(index int64) *entry.Entry {
	p := s.place(index)
	text := make([]byte, order.Uint32(p[8:]))
	leaf, _ := s.ReadHashes([]int64{tlog.StoredHashIndex(0, index)})
	_, _ = s.export.ReadAt(text, int64(order.Uint64(p[:]))) // what is not read fails the hash
	e, err := open(text)
	if err != nil || e.Hash != action.Hash(leaf[0]) {
		panic(fault{fmt.Errorf("entry %d has changed since it was read; verify a copy that nothing writes to", index)})
	}
	s.read += len(text)
	return e
}

func indexesOf(a *state.Action) (indexes []byte) {
	for _, e := range a.Entries {
		indexes = order.AppendUint64(indexes, uint64(e.Index))
	}
	return indexes
}

func (s *store) fold(indexes []byte) *state.Action {
	var entries []*entry.Entry
	for ; len(indexes) > 0; indexes = indexes[8:] {
		entries = append(entries, s.Entry(int64(order.Uint64(indexes))))
	}
	a, err := state.Fold(entries...)
	must(err)
	return a
}

func idKey(id action.ID) (k key) {
	copy(k.hash[:], id[:])
	return k
}

func listKey(list, item string) key {
	return key{hash: action.Sum([]byte(list + item)), n: int64(len(list))}
}

func (s *store) SaveAction(a *state.Action) {
	if len(a.Entries) > 1 {
		s.counts[s.Action(a.ID).State]--
	}
	s.counts[a.State]++
	s.actions.put(idKey(a.ID), a)
}

func (s *store) Action(id action.ID) *state.Action         { return s.actions.get(idKey(id)) }
func (s *store) Task(id action.ID) *state.Task             { return s.tasks.get(idKey(id)) }
func (s *store) SaveTask(t *state.Task)                    { s.tasks.put(idKey(t.Task), t) }
func (s *store) ListEntry(list, item string) *op.ListEntry { return s.lists.get(listKey(list, item)) }
func (s *store) SaveListEntry(list, item string, e *op.ListEntry) {
	s.lists.put(listKey(list, item), e)
}
func (s *store) Claim(hash action.Hash) *state.Claim        { return s.claims.get(key{hash: hash}) }
func (s *store) SaveClaim(hash action.Hash, c *state.Claim) { s.claims.put(key{hash: hash}, c) }
func (s *store) Meter(hash action.Hash) state.Meter         { return s.meters.get(key{hash: hash}).Meter }

// A meter's past is kept in pages of readings. Only Spent is ever read from the past, so there is one for each time that it grew.
type meter struct {
	state.Meter
	Readings int
}

// A reading is a time in microseconds, and what had been spent by then.
type reading [2]int64

const page = 64

func (s *store) SaveMeter(hash action.Hash, next state.Meter) {
	m := s.meters.get(key{hash: hash})
	if next.Spent != m.Spent {
		last := key{hash, int64(m.Readings / page)}
		s.readings.put(last, append(s.readings.get(last), reading{s.now.UnixMicro(), next.Spent}))
		m.Readings++
	}
	s.meters.put(key{hash: hash}, meter{next, m.Readings})
}

func (s *store) MeterAt(hash action.Hash, t time.Time) state.Meter {
	at, pages := t.UnixMicro(), (s.meters.get(key{hash: hash}).Readings+page-1)/page
	after := sort.Search(pages, func(n int) bool { return s.readings.get(key{hash, int64(n)})[0][0] > at })
	if after == 0 {
		return state.Meter{}
	}
	readings := s.readings.get(key{hash, int64(after - 1)})
	return state.Meter{Spent: readings[sort.Search(len(readings), func(i int) bool { return readings[i][0] > at })-1][1]}
}
