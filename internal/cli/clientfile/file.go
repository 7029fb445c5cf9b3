// Package clientfile reads and edits the files in which Claude Code, Claude
// Desktop, Cursor and VS Code list their MCP servers.
package clientfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// InProject are where clients keep a project's servers.
var InProject = []string{".mcp.json", filepath.Join(".cursor", "mcp.json"), filepath.Join(".vscode", "mcp.json")}

// ErrNoServers is the error for a file that is something else.
var ErrNoServers = errors.New(`it has no "mcpServers" or "servers"`)

const maxBytes = 64 << 20

// A File is a client's file, with enough of its layout to edit it.
type File struct {
	Path string
	// Project is the folder in which the client starts its servers.
	Project string
	Servers []*Server
	// OfProjects are the servers that Claude Code keeps for single projects in its own file. They are read and never edited.
	OfProjects []*Server
	// Saved is the file as it is on disk.
	Saved []byte
	// Supplied has values that a person gave for variables and inputs.
	Supplied map[string]string

	// text is Saved as UTF-8, and plain is text with spaces for what JSON does not allow.
	text, plain []byte
}

// A Server is one entry.
type Server struct {
	Name      string          `json:"-"`
	Type      string          `json:"type"`
	Command   string          `json:"command"`
	Args      []Text          `json:"args"`
	Env       map[string]Text `json:"env"`
	EnvFile   string          `json:"envFile"`
	Dir       string          `json:"cwd"`
	URL       string          `json:"url"`
	ServerURL string          `json:"serverUrl"`
	Headers   map[string]Text `json:"headers"`
	Disabled  bool            `json:"disabled"`
	// Fault says why the entry could not be read.
	Fault error `json:"-"`

	at member
}

// Text is a string, which some clients let be written as a number or a boolean.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(raw []byte) error {
	if kind := jsontext.Value(raw).Kind(); kind == '0' || kind == 't' || kind == 'f' {
		*t = Text(raw)
		return nil
	}
	return json.Unmarshal(raw, (*string)(t))
}

// IsBridge reports whether the entry runs `countersign connect`.
func (s *Server) IsBridge() bool {
	_, keyed := s.Env["COUNTERSIGN_KEY"]
	return len(s.Args) > 0 && s.Args[0] == "connect" && (keyed || strings.Contains(s.Command, "countersign"))
}

// A member is where a name and its value stand.
type member struct {
	name              string
	start, value, end int
}

// ReadText returns a file as it is saved, and as UTF-8 with no byte order mark.
func ReadText(path string) (saved, text []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if saved, err = io.ReadAll(io.LimitReader(file, maxBytes+1)); len(saved) > maxBytes {
		return nil, nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxBytes>>20)
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), saved) // it replaces, and never fails
	return saved, text, err
}

var (
	// anyBytes lets the parts that are not ours be in any encoding.
	anyBytes = jsontext.AllowInvalidUTF8(true)

	stringOrComment = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//[^\r\n]*|/\*(?s:.*?)\*/`)
	stringOrComma   = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|,\s*[}\]]`)
)

// Read reads a client's file, which may have comments and trailing commas.
func Read(path string) (f *File, err error) {
	f = &File{Supplied: map[string]string{}}
	if f.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if f.Project = filepath.Dir(f.Path); slices.Contains([]string{".cursor", ".vscode"}, filepath.Base(f.Project)) {
		f.Project = filepath.Dir(f.Project)
	}
	if f.Saved, f.text, err = ReadText(path); err != nil {
		return nil, err
	}
	f.plain = f.text
	strictly := f.text
	if !jsontext.Value(f.text).IsValid(anyBytes) {
		f.plain = blank(stringOrComment, f.text, func(comment []byte) int { return len(comment) })
		strictly = blank(stringOrComma, f.plain, func([]byte) int { return 1 })
	}
	if err := json.Unmarshal(strictly, new(jsontext.Value), anyBytes); err != nil {
		// The parser's own words can quote a secret.
		why, at := "this is not JSON", 0
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			at = min(int(syntax.ByteOffset), len(f.text))
		}
		switch rest := bytes.TrimSpace(f.text[at:]); {
		case errors.Is(err, jsontext.ErrDuplicateName):
			why = "this name is written twice"
		case len(bytes.TrimSpace(strictly)) == 0:
			why = "the file is empty"
		case bytes.HasPrefix(rest, []byte("```")):
			why = "this is a Markdown fence, as copied from a page or a chat"
		}
		return nil, fmt.Errorf("%s:%d: %s; correct it", path, 1+bytes.Count(f.text[:at], []byte("\n")), why)
	}
	found := false
	for _, m := range members(strictly, 0) {
		switch m.name {
		case "mcp": // VS Code's settings.json
			f.Servers, found = serversIn(strictly, m.value)
		case "projects":
			for _, project := range members(strictly, m.value) {
				servers, _ := serversIn(strictly, project.value)
				f.OfProjects = append(f.OfProjects, servers...)
			}
		}
	}
	if !found {
		if f.Servers, found = serversIn(strictly, 0); !found && f.OfProjects == nil {
			return nil, fmt.Errorf("%s: %w", path, ErrNoServers)
		}
	}
	return f, nil
}

// blank puts spaces over the first bytes of each match that is not a string, so that every offset stays.
func blank(pattern *regexp.Regexp, text []byte, howMany func(found []byte) int) []byte {
	return pattern.ReplaceAllFunc(text, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return append(bytes.Repeat([]byte(" "), howMany(found)), found[howMany(found):]...)
	})
}

func serversIn(text []byte, object int) (servers []*Server, found bool) {
	for _, m := range members(text, object) {
		if m.name != "mcpServers" && m.name != "servers" || text[m.value] != '{' {
			continue
		}
		for _, entry := range members(text, m.value) {
			s := new(Server)
			if raw := text[entry.value:entry.end]; !utf8.Valid(raw) {
				s.Fault = errors.New("its entry is not UTF-8 text; save the file as UTF-8")
			} else if json.Unmarshal(raw, s) != nil {
				s.Fault = errors.New("its entry is not written as clients write one; check its args, env and headers")
			}
			s.Name, s.at, s.URL = entry.name, entry, cmp.Or(s.URL, s.ServerURL)
			servers = append(servers, s)
		}
		return servers, true
	}
	return nil, false
}

// members lists those of the object at an offset in valid JSON.
func members(text []byte, object int) (found []member) {
	d := jsontext.NewDecoder(bytes.NewReader(text[object:]), anyBytes)
	if open, _ := d.ReadToken(); open.Kind() != '{' {
		return nil
	}
	for d.PeekKind() == '"' {
		raw, _ := d.ReadValue()
		name, _ := jsontext.AppendUnquote(nil, raw)
		start := object + int(d.InputOffset()) - len(raw)
		raw, _ = d.ReadValue()
		end := object + int(d.InputOffset())
		found = append(found, member{string(name), start, end - len(raw), end})
	}
	return found
}

// Comments returns the text of the file's comments.
func (f *File) Comments() string {
	var all strings.Builder
	for _, found := range stringOrComment.FindAll(f.text, -1) {
		if found[0] != '"' {
			all.Write(append(bytes.Clone(found), '\n'))
		}
	}
	return all.String()
}
