package verify

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"os"

	"github.com/countersign-gate/countersign/internal/action"
)

// inMemory is how much of a scratch is kept out of its file, so a short log needs no file at all.
const inMemory = 512 << 10

// A fault is the panic by which storage stops a fold, since state.Tables cannot return an error.
type fault struct{ error }

func must(err error) {
	if err != nil {
		panic(fault{fmt.Errorf("the temporary files cannot be used; set TMPDIR to a folder with room: %w", err)})
	}
}

// A scratch is bytes that go to a temporary file as they grow. No read or write spans two calls of grow.
type scratch struct {
	file    *os.File
	flushed int64
	tail    []byte
}

func (s *scratch) size() int64 { return s.flushed + int64(len(s.tail)) }

func (s *scratch) open() *os.File {
	if s.file == nil {
		var err error
		s.file, err = os.CreateTemp("", "countersign-verify-")
		must(err)
		_ = os.Remove(s.file.Name()) // where an open file can be removed, not even a kill leaves it behind
	}
	return s.file
}

func (s *scratch) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}

// zeros makes an empty scratch this long.
func (s *scratch) zeros(size int64) {
	if size <= inMemory {
		s.tail = make([]byte, size)
		return
	}
	must(s.open().Truncate(size))
	s.flushed = size
}

func (s *scratch) grow(data []byte) {
	if s.tail = append(s.tail, data...); len(s.tail) > inMemory {
		_, err := s.open().WriteAt(s.tail, s.flushed)
		must(err)
		s.flushed, s.tail = s.size(), s.tail[:0]
	}
}

func (s *scratch) read(into []byte, at int64) {
	if at >= s.flushed {
		copy(into, s.tail[at-s.flushed:])
		return
	}
	_, err := s.file.ReadAt(into, at)
	must(err)
}

func (s *scratch) write(data []byte, at int64) {
	if at >= s.flushed {
		copy(s.tail[at-s.flushed:], data)
		return
	}
	_, err := s.file.WriteAt(data, at)
	must(err)
}

// A key names a row of a table.
type key struct {
	hash action.Hash
	n    int64
}

// A shelf is a hash table in scratch files. Each bucket is a chain of records, newest first.
type shelf struct {
	heads, records scratch
	// seed keeps a log's author from choosing keys that share a bucket.
	seed maphash.Seed
}

// A record is where the next begins plus one, its table and key, the length of its value, and the value.
const (
	nameBytes   = 1 + 32 + 8
	headerBytes = 8 + nameBytes + 4
)

var order = binary.LittleEndian

func newShelf(buckets int64) *shelf {
	s := &shelf{seed: maphash.MakeSeed()}
	s.heads.zeros(8 * buckets)
	return s
}

func (s *shelf) find(table byte, k key) (name [nameBytes]byte, bucket int64) {
	name[0] = table
	order.PutUint64(name[1+copy(name[1:], k.hash[:]):], uint64(k.n))
	return name, 8 * int64(maphash.Bytes(s.seed, name[:])%uint64(s.heads.size()/8))
}

func (s *shelf) put(table byte, k key, value []byte) {
	name, bucket := s.find(table, k)
	record := make([]byte, 8, headerBytes+len(value))
	s.heads.read(record, bucket)
	s.heads.write(order.AppendUint64(nil, uint64(s.records.size()+1)), bucket)
	s.records.grow(append(order.AppendUint32(append(record, name[:]...), uint32(len(value))), value...))
}

// get returns nil for what was never put.
func (s *shelf) get(table byte, k key) []byte {
	name, bucket := s.find(table, k)
	var header [headerBytes]byte
	s.heads.read(header[:8], bucket)
	for {
		at := int64(order.Uint64(header[:])) - 1
		if at < 0 {
			return nil
		}
		if s.records.read(header[:], at); [nameBytes]byte(header[8:]) == name {
			value := make([]byte, order.Uint32(header[8+nameBytes:]))
			s.records.read(value, at+headerBytes)
			return value
		}
	}
}
