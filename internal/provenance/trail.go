package provenance

import (
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// room bounds, in bytes, each of the three things that a trail keeps. Past it values come from nowhere.
const room = 32 << 20

// A Trail is what one task has sent and read. The zero Trail is empty. It is not safe for concurrent use.
type Trail struct {
	sent, read []passage
	trusted    map[string]sighting
	sizes      struct{ sent, read, trusted int }
}

// A passage is the text of one call's arguments or result, in lower case.
type passage struct {
	// at is the index of the entry by which it was sent or came back.
	at     int64
	origin Origin
	text   string
	// fields says where in text each field begins.
	fields []field
}

type field struct {
	start int
	name  string
}

type sighting struct {
	at int64
	Origin
}

// Size is about how many bytes the trail holds.
func (t *Trail) Size() int { return t.sizes.sent + t.sizes.read + t.sizes.trusted }

// Sent notes the arguments of a call that left the gate by the entry at an index.
func (t *Trail) Sent(at int64, args jsontext.Value) {
	if t.sizes.sent > room {
		return
	}
	var text strings.Builder
	walk(args, nil, func(_ []string, value string, _ bool) { text.WriteString(value + "\n") })
	t.sent, t.sizes.sent = append(t.sent, passage{at: at, text: lower(text.String())}), t.sizes.sent+text.Len()+200
}

// Hidden notes text that was hidden in a file which a call read. Note it before that call's result.
func (t *Trail) Hidden(at int64, id action.ID, tool, file, text string) {
	t.keep(passage{at, Origin{Action: id, Tool: tool, HiddenIn: file}, lower(text), []field{{}}})
}

// Read notes a call's result, of which the configuration trusts some fields.
func (t *Trail) Read(at int64, id action.ID, tool string, result jsontext.Value, trust []Path) {
	p := passage{at: at, origin: Origin{Action: id, Tool: tool}}
	var text strings.Builder
	var visit func(path []string, value string, isName bool)
	visit = func(path []string, value string, isName bool) {
		trusted, nested := false, false
		for _, candidate := range trust {
			ends, goesOn := candidate.reaches(path)
			trusted, nested = trusted || ends && !isName, nested || goesOn && !isName
		}
		// MCP servers often give their JSON as text.
		if kind := jsontext.Value(value).Kind(); nested && (kind == '{' || kind == '[') && jsontext.Value(value).IsValid() {
			walk([]byte(value), path, visit)
			return
		}
		name := label(path)
		if last := len(p.fields) - 1; last < 0 || p.fields[last].name != name {
			p.fields = append(p.fields, field{text.Len(), name})
		}
		text.WriteString(value + "\n")
		if trusted && len(value) <= Longest {
			t.trust(sighting{at, Origin{Value: Fold(value), Kind: Field, Action: id, Tool: tool, Where: name}})
		}
	}
	if t.sizes.read <= room || trust != nil {
		walk(result, nil, visit)
		p.text = lower(text.String())
		t.keep(p)
	}
}

// label writes a path for people. A result's names can be anyone's words, so only plain ones are shown.
func label(path []string) string {
	const deepest, longest = 8, 40
	var names []string
	for _, name := range path[:min(len(path), deepest)] {
		if len(name) > longest || strings.Trim(lower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			name = "*"
		}
		names = append(names, name)
	}
	return strings.Join(names, ".")
}

func (t *Trail) keep(p passage) {
	if t.sizes.read <= room {
		t.read, t.sizes.read = append(t.read, p), t.sizes.read+len(p.text)+50*len(p.fields)+200
	}
}

func (t *Trail) trust(s sighting) {
	// Once what was sent is no longer kept, an echo could not be told from news.
	if earlier, known := t.trusted[s.Value]; known && earlier.at < s.at || t.sizes.sent > room || t.sizes.trusted > room {
		return
	}
	if t.trusted == nil {
		t.trusted = map[string]sighting{}
	}
	t.trusted[s.Value], t.sizes.trusted = s, t.sizes.trusted+len(s.Value)+200
}

// Vouched returns the first trusted field that gave a folded value, and the index at which it did.
// The origin is Content, with Echo set, if the task had sent the value by then.
func (t *Trail) Vouched(folded string) (origin Origin, at int64, found bool) {
	s, found := t.trusted[folded]
	if !found {
		return origin, 0, false
	}
	spelt := spellings(folded)
	for _, p := range t.sent {
		if p.at <= s.at && p.find(spelt) >= 0 {
			s.Kind, s.Echo = Content, true
			break
		}
	}
	return s.Origin, s.at, true
}

// Locate returns the first untrusted content that has a folded value.
func (t *Trail) Locate(folded string) Origin {
	origin, first, spelt := Origin{Kind: Nowhere}, int64(-1), spellings(folded)
	for _, p := range t.read {
		if first >= 0 && p.at >= first {
			continue
		}
		if start := p.find(spelt); start >= 0 {
			origin, first = p.origin, p.at
			origin.Kind, origin.Where = Content, p.fields[sort.Search(len(p.fields), func(i int) bool { return p.fields[i].start > start })-1].name
		}
	}
	origin.Value = folded
	return origin
}

// find returns where a value stands other than inside a longer word or number, or -1.
func (p *passage) find(spellings []string) int {
	inWord := func(i int) bool {
		return i >= 0 && i < len(p.text) && ('a' <= p.text[i] && p.text[i] <= 'z' || '0' <= p.text[i] && p.text[i] <= '9')
	}
	for _, spelt := range spellings {
		for from := 0; spelt != ""; from++ {
			at := strings.Index(p.text[from:], spelt)
			if at < 0 {
				break
			}
			// A long value is no accident, even with a word run into it.
			if from += at; len(spelt) >= 12 || !inWord(from-1) && !inWord(from+len(spelt)) {
				return from
			}
		}
	}
	return -1
}
