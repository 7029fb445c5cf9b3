package provenance

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
)

// room bounds, in bytes, each of the three things that a trail keeps. Past it values come from nowhere.
const room = 32 << 20

// Never is later than any index.
const Never int64 = math.MaxInt64

// A Trail is what one task has sent and read. The zero Trail is empty. It is not safe for concurrent use.
type Trail struct {
	sent, read []passage
	trusted    map[string][]sighting
	sizes      struct{ sent, read, trusted int }
}

// A passage is the text of one call's arguments or result, in lower case.
type passage struct {
	// at is the index of the entry by which it was sent or came back.
	at     int64
	origin Origin
	text   string
	// sketch is made when the text is first searched.
	sketch sketch
	// fields says where in text each field begins.
	fields []field
}

type field struct {
	start int
	name  string
}

// A sighting is the first time that one tool's trust covered a value, as a field or as a link in one.
type sighting struct {
	at int64
	Origin
	// checked counts the passages of sent that have been searched for the value.
	checked int
}

// Size is about how many bytes the trail holds, with its sketches.
func (t *Trail) Size() int { return (t.sizes.sent+t.sizes.read)*5/4 + t.sizes.trusted }

// Sent notes the arguments of a call that left the gate by the entry at an index.
func (t *Trail) Sent(at int64, args jsontext.Value) {
	if t.sizes.sent > room {
		return
	}
	var text strings.Builder
	walkInto(args, nil, 0, func(_ []string, value string, _, _ bool) {
		if text.WriteString(value + "\n"); account.MatchString(strings.TrimSpace(value)) {
			text.WriteString(Fold(value) + "\n") // however it was spaced
		}
	})
	t.sent, t.sizes.sent = append(t.sent, passage{at: at, text: lower(text.String())}), t.sizes.sent+text.Len()+200
}

// Hidden notes text that was hidden in a file which a call read. Note it before that call's result.
func (t *Trail) Hidden(at int64, id action.ID, tool, file, text string) {
	t.keep(passage{at: at, origin: Origin{Action: id, Tool: tool, HiddenIn: file}, text: lower(text), fields: []field{{}}})
}

// Read notes a call's result, of which the configuration trusts some fields.
func (t *Trail) Read(at int64, id action.ID, tool string, result jsontext.Value, trust []Path) {
	p := passage{at: at, origin: Origin{Action: id, Tool: tool}}
	var text strings.Builder
	visit := func(path []string, value string, isName, wraps bool) {
		name := label(path)
		if whole, links := covers(trust, path); !isName {
			if whole {
				t.trust(at, value, Origin{Kind: Field, Action: id, Tool: tool, Where: name})
			}
			if links && !wraps {
				for _, link := range Links(value) {
					t.trust(at, link, Origin{Kind: Content, Action: id, Tool: tool, Where: name})
				}
			}
		}
		if wraps {
			return
		}
		if last := len(p.fields) - 1; last < 0 || p.fields[last].name != name {
			p.fields = append(p.fields, field{text.Len(), name})
		}
		text.WriteString(value + "\n")
	}
	if t.sizes.read <= room || trust != nil {
		walkInto(result, nil, 0, visit)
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

func (t *Trail) trust(at int64, value string, origin Origin) {
	// Once what was sent is no longer kept, an echo could not be told from news.
	if len(value) > Longest || t.sizes.sent > room || t.sizes.trusted > room {
		return
	}
	if t.trusted == nil {
		t.trusted = map[string][]sighting{}
	}
	origin.Value = Fold(value)
	known := t.trusted[origin.Value]
	switch i := slices.IndexFunc(known, func(s sighting) bool { return s.Tool == origin.Tool && s.Kind == origin.Kind }); {
	case i < 0:
		t.trusted[origin.Value], t.sizes.trusted = append(known, sighting{at: at, Origin: origin}), t.sizes.trusted+len(origin.Value)+200
	case at < known[i].at:
		known[i] = sighting{at: at, Origin: origin}
	}
}

// Find returns a folded value's origin in what came back before an index. planted gives the index at which any task
// planted the value, or Never. Untrusted content is searched only while there are searches left, and uses one up.
func (t *Trail) Find(folded string, before int64, planted func() int64, searches *int) Origin {
	origin := t.Vouched(folded, before, Never)
	if origin.Vouchers != nil {
		origin = t.Vouched(folded, before, planted())
	}
	if origin.Kind == Field || *searches == 0 {
		return origin
	}
	*searches--
	if first := t.Locate(folded, before); first.Kind == Content && first.Action != origin.Action {
		first.Vouchers = origin.Vouchers
		return first
	}
	return origin
}

// Vouched returns what the results that came back before an index say for a folded value: the first trusted field
// that gave it, and every tool that vouches. A result says nothing, and Echo is set, if the task had sent the value
// by then, or if it came after the index at which the value was planted.
func (t *Trail) Vouched(folded string, before, planted int64) Origin {
	origin, first := Origin{Value: folded, Kind: Nowhere}, before
	var vouchers []string
	for i := range t.trusted[folded] {
		s := &t.trusted[folded][i]
		switch {
		case s.at >= before:
		case s.at < planted && !t.echoes(s):
			if vouchers = append(vouchers, s.Tool); s.Kind == Field && s.at < first {
				origin, first = s.Origin, s.at
			}
		case origin.Kind == Nowhere:
			origin = s.Origin
			origin.Kind, origin.Echo = Content, true
		}
	}
	origin.Vouchers = vouchers
	return origin
}

// echoes reports whether the task had sent a value by the time of its sighting. No passage is searched twice.
func (t *Trail) echoes(s *sighting) bool {
	for spelt := spellings(s.Value); s.checked < len(t.sent); s.checked++ {
		if p := &t.sent[s.checked]; p.at <= s.at && p.find(spelt) >= 0 {
			return true
		}
	}
	return false
}

// Searches is how many values Locate can look for in about the time that one call may take.
func (t *Trail) Searches() int { return max(64, (256<<20)/(t.sizes.read+1)) }

// Locate returns the first content that came back before an index and has a folded value.
func (t *Trail) Locate(folded string, before int64) Origin {
	origin, spelt := Origin{Kind: Nowhere}, spellings(folded)
	for i := range t.read {
		p := &t.read[i]
		if p.at >= before {
			continue
		}
		if start := p.find(spelt); start >= 0 {
			// A field that is the value says more than one that happens to have it.
			if alone := strings.Index(p.text[max(0, start-1):], "\n"+spelt[0]+"\n"); alone >= 0 {
				start = max(0, start-1) + alone + 1
			}
			origin, before = p.origin, p.at
			origin.Kind, origin.Where = Content, p.fields[sort.Search(len(p.fields), func(i int) bool { return p.fields[i].start > start })-1].name
		}
	}
	origin.Value = folded
	return origin
}

// find returns where a value stands other than inside a longer word or number, or -1.
func (p *passage) find(spellings []string) int {
	if p.sketch == nil {
		p.sketch = sketchOf(p.text)
	}
	for _, spelt := range spellings {
		if !p.sketch.mayHave(spelt) {
			continue
		}
		for from := 0; spelt != ""; from++ {
			at := strings.Index(p.text[from:], spelt)
			if at < 0 {
				break
			}
			// A long value is no accident, even with a word run into it.
			if from += at; len(spelt) >= 12 || !inWord(p.text, from-1) && !inWord(p.text, from+len(spelt)) {
				return from
			}
		}
	}
	return -1
}
