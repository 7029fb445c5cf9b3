package verify

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	// maxLineBytes is far above the largest entry that a gate writes.
	maxLineBytes = 128 << 20
	blockBytes   = 128 << 10
	// ahead is how many blocks are opened at once. More would only wait for the fold.
	ahead = 6
)

// A line is an entry and its place in the export, or else why there is none.
type line struct {
	*entry.Entry
	prepared state.Prepared
	at       int64
	length   int
	err      error
}

func open(text []byte) (*entry.Entry, error) {
	sealed, err := entry.ParseLine(text)
	if err != nil {
		return nil, err
	}
	return sealed.Open()
}

// lines yields an export's entries in order. They are parsed, hashed and prepared in parallel, a block at a time.
func lines(export io.Reader, size int64, auditor *state.Auditor) iter.Seq[line] {
	return func(yield func(line) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		blocks := bufio.NewScanner(export)
		blocks.Buffer(make([]byte, min(blockBytes, size+1)), maxLineBytes)
		blocks.Split(wholeLines)
		var queue []chan []line
		for at := int64(0); ; queue = queue[1:] {
			for len(queue) < ahead && blocks.Scan() {
				block, from, opened := bytes.Clone(blocks.Bytes()), at, make(chan []line, 1)
				workers.Go(func() { opened <- openBlock(block, from, auditor) })
				if at, queue = at+int64(len(block)), append(queue, opened); len(block) > ahead*blockBytes {
					break
				}
			}
			if len(queue) == 0 {
				break
			}
			for _, l := range <-queue[0] {
				if !yield(l) {
					return
				}
			}
		}
		if err := blocks.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(line{err: errors.New("it is longer than 128 MiB, which no gate writes")})
		} else if err != nil {
			yield(line{err: err})
		}
	}
}

func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	switch {
	case end > 0:
		return end, data[:end], nil
	case atEOF && len(data) > 0:
		return len(data), data, nil // it has no line end, and is refused in its turn
	}
	return 0, nil, nil
}

func openBlock(block []byte, at int64, auditor *state.Auditor) (opened []line) {
	for text := range bytes.Lines(block) {
		e, err := open(text)
		if err != nil {
			return append(opened, line{err: err})
		}
		opened, at = append(opened, line{e, auditor.Prepare(e), at, len(text), nil}), at+int64(len(text))
	}
	return opened
}
