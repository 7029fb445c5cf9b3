package clientfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Bridge is the entry that runs `countersign connect`.
type Bridge struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

// Find returns the server of this name, or nil.
func (f *File) Find(name string) *Server {
	if i := slices.IndexFunc(f.Servers, func(s *Server) bool { return s.Name == name }); i >= 0 {
		return f.Servers[i]
	}
	return nil
}

// Replaced returns the file, in UTF-8, with the bridge in place of the first named server, and
// without the others. Every other byte stays.
func (f *File) Replaced(names []string, bridge Bridge) ([]byte, error) {
	type edit struct {
		from, to int
		with     []byte
	}
	var edits []edit
	var lastKept *Server
	for _, s := range f.Servers {
		switch {
		case !slices.Contains(names, s.Name):
			lastKept = s
		case edits == nil:
			entry, err := f.entry(s, bridge)
			if err != nil {
				return nil, err
			}
			edits, lastKept = append(edits, edit{s.at.start, s.at.end, entry}), s
		default:
			comma := f.commaAfter(s)
			if comma < 0 { // it was the last
				comma = f.commaAfter(lastKept)
			}
			from, to := s.at.start, s.at.end
			if comma == to {
				to++
			} else {
				edits = append(edits, edit{comma, comma + 1, nil})
			}
			// An entry that has its lines to itself takes them along.
			before, after := bytes.TrimRight(f.text[:from], " \t"), bytes.TrimLeft(f.text[to:], " \t\r")
			if bytes.HasSuffix(before, []byte("\n")) && bytes.HasPrefix(after, []byte("\n")) {
				from, to = len(before), len(f.text)-len(after)+1
			}
			edits = append(edits, edit{from, to, nil})
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return b.from - a.from })
	edited := bytes.Clone(f.text)
	for _, e := range edits {
		edited = slices.Replace(edited, e.from, e.to, e.with...)
	}
	if bom := []byte("\ufeff"); bytes.HasPrefix(f.Saved, bom) {
		edited = append(bom, edited...)
	}
	return edited, nil
}

func (f *File) commaAfter(s *Server) int {
	if rest := bytes.TrimLeft(f.plain[s.at.end:], " \t\r\n"); rest[0] == ',' {
		return len(f.plain) - len(rest)
	}
	return -1
}

// entry writes the bridge as the file writes the server whose place it takes.
func (f *File) entry(s *Server, bridge Bridge) ([]byte, error) {
	name := "countersign"
	for n := 2; f.Find(name) != nil; n++ {
		name = fmt.Sprint("countersign", n)
	}
	line := f.text[bytes.LastIndexByte(f.text[:s.at.start], '\n')+1 : s.at.start]
	indent := string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
	value, err := json.Marshal(bridge, json.Deterministic(true), jsontext.WithIndentPrefix(indent), jsontext.WithIndent(cmp.Or(indent[:len(indent)/2], "  ")))
	if bytes.Contains(f.text, []byte("\r\n")) {
		value = bytes.ReplaceAll(value, []byte("\n"), []byte("\r\n"))
	}
	return fmt.Appendf(nil, "%q: %s", name, value), err
}
