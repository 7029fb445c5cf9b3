package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/entry"
)

// A Reader reads what has been committed.
type Reader struct {
	*statements
	// shared keeps the latest entries that many actions have in common, such as a run's signature.
	shared *lru.Cache[int64, *entry.Entry]
}

func newReader(s *statements) Reader {
	shared, _ := lru.New[int64, *entry.Entry](32) // fails only for a size below one
	return Reader{s, shared}
}

const entryColumns = `e.idx, e.at, e.facts, e.payload_hash, e.hashes, e.salt, e.payload`

// An entryIndex, as a query's first column, is one that the View must cover once the query returns.
type entryIndex int64

// An entryRow is where entryColumns are scanned.
type entryRow struct {
	index, at                                 int64
	facts, payloadHash, hashes, salt, payload []byte
}

func (r *entryRow) columns() []any {
	return []any{(*entryIndex)(&r.index), &r.at, &r.facts, &r.payloadHash, &r.hashes, &r.salt, &r.payload}
}

func (r *entryRow) sealed() *entry.Sealed {
	s := &entry.Sealed{Index: r.index, Time: r.at, Facts: r.facts, Payload: r.payload}
	copy(s.PayloadHash[:], r.payloadHash)
	copy(s.Salt[:], r.salt)
	return s
}

func (r *entryRow) open() (*entry.Entry, error) {
	e, err := r.sealed().Open()
	if errors.Is(err, entry.ErrPayloadAltered) && (e.Facts.Proposed != nil || e.Facts.Moved != nil) {
		// The action can still be shown, refused or expired. With no request it can never run.
		err = nil
	}
	if err == nil && e.Erased && e.Facts.Founded != nil {
		err = errors.New("its payload is gone")
	}
	if err == nil && !bytes.HasPrefix(r.hashes, e.Hash[:]) {
		err = errors.New("it is not the entry that was recorded")
	}
	if err != nil {
		return nil, fmt.Errorf("entry %d is damaged: %w", r.index, err)
	}
	return e, nil
}

// lastIndex returns -1 for an empty log.
func (r Reader) lastIndex(ctx context.Context) (index int64, err error) {
	_, err = r.one(ctx, `SELECT coalesce(max(idx), -1) FROM entries`, nil, &index)
	return index, err
}

// Entry returns the entry at an index that is known to exist.
func (r Reader) Entry(ctx context.Context, index int64) (*entry.Entry, error) {
	if e, ok := r.shared.Get(index); ok {
		return e, nil
	}
	var row entryRow
	if found, err := r.one(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx = $1`, []any{index}, row.columns()...); !found {
		return nil, errors.Join(fmt.Errorf("entry %d is missing", index), err)
	}
	return r.openAndShare(&row)
}

func (r Reader) openAndShare(row *entryRow) (*entry.Entry, error) {
	e, err := row.open()
	if err == nil && (e.Facts.Signed != nil || e.Facts.Dispatched != nil) {
		r.shared.Add(e.Index, e)
	}
	return e, err
}

// EachEntry hands over the first size entries, as they are stored. No query stays
// open while yield runs, so a slow reader holds nothing up.
func (r Reader) EachEntry(ctx context.Context, size int64, yield func(*entry.Sealed) error) error {
	const pageBytes = 1 << 20
	errPageFull := errors.New("the page is full")
	for next := int64(0); next < size; {
		var page []*entry.Sealed
		var row entryRow
		held := 0
		err := r.each(ctx, `SELECT `+entryColumns+` FROM entries e WHERE idx >= $1 AND idx < $2 ORDER BY idx LIMIT 1000`, []any{next, size}, row.columns(), func() error {
			page, next = append(page, row.sealed()), row.index+1
			if held += len(row.facts) + len(row.payload); held > pageBytes {
				return errPageFull
			}
			return nil
		})
		if err != nil && !errors.Is(err, errPageFull) {
			return err
		}
		if page == nil {
			return fmt.Errorf("entry %d and those after it are missing", next)
		}
		for _, sealed := range page {
			if err := yield(sealed); err != nil {
				return err
			}
		}
	}
	return nil
}

// hashReader finds each node of the tree with the last leaf beneath it.
func (r Reader) hashReader(ctx context.Context) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			leaf := (n+1)<<level - 1
			var stored []byte
			if _, err := r.one(ctx, `SELECT hashes FROM entries WHERE idx = $1`, []any{leaf}, &stored); err != nil {
				return nil, err
			}
			if len(stored) < (level+1)*tlog.HashSize {
				return nil, fmt.Errorf("the hashes of entry %d are missing", leaf)
			}
			copy(hashes[i][:], stored[level*tlog.HashSize:])
		}
		return hashes, nil
	}
}
