package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strconv"
	"time"
)

// A stream is what lasts from one connection of server-sent events to the next.
type stream struct {
	lastID string
	retry  time.Duration
}

// read yields the data of each event, which is good until the next. A stream that breaks off simply ends.
func (s *stream) read(body io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxMessageBytes)
		var data []byte
		id := s.lastID
		for len(data) <= maxMessageBytes && lines.Scan() {
			field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
			switch value = bytes.TrimPrefix(value, []byte(" ")); {
			case len(lines.Bytes()) == 0:
				if s.lastID = id; len(data) > 0 && !yield(data, nil) {
					return
				}
				data = data[:0]
			case string(field) == "data":
				data = append(append(data, value...), '\n')
			case string(field) == "id":
				id = string(value)
			case string(field) == "retry":
				if ms, err := strconv.ParseUint(string(value), 10, 16); err == nil {
					s.retry = max(time.Duration(ms), 50) * time.Millisecond
				}
			}
		}
		if len(data) > maxMessageBytes || errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(nil, errTooLarge)
		}
	}
}
