package mcp

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// However a stream is cut into packets or ends its lines, it has the events that the HTML standard gives it.
func FuzzStream(f *testing.F) {
	for _, seed := range []string{"data: {}\n\n", "id: 1\ndata:a\ndata:  b\n\n: ping\n\ndata: cut", "data\n\nevent: x\nretry: 9\n\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		var want []string
		var data string
		for line := range strings.Lines(text) {
			switch value, isData := strings.CutPrefix(line, "data:"); {
			case isData:
				data += strings.TrimPrefix(value, " ")
			case line == "data\n":
				data += "\n"
			case line == "\n" && data != "":
				want, data = append(want, data), ""
			}
		}
		for _, body := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n")))} {
			var got []string
			for event, err := range new(stream).read(body) {
				if got = append(got, string(event)); err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%q has the events %q; want %q", text, got, want)
			}
		}
	})
}

// An upstream's message is passed on as one line that says the same.
func FuzzParseMessage(f *testing.F) {
	for _, seed := range []string{`{"id":1,"result":{"a":"\ud800"}}`, "{\"method\":\"ping\",\n\"id\":\"a\",\"params\":{\n}}", `{"id":null,"error":{"code":-32700,"message":""}}`, `{"result":1,"result":2}`, `[]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		m := parseMessage(raw)
		if m == nil {
			return
		}
		line := m.encode()
		if again := parseMessage(line); again == nil || again.Method != m.Method || !bytes.Equal(again.encode(), line) || bytes.ContainsAny(line, "\r\n") {
			t.Fatalf("%q is written as %q", raw, line)
		}
	})
}
