package pdf

import (
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/visible"
)

// A span is marked content whose /ActualText tells programs what to read in place of the glyphs.
type span struct {
	actual  string
	follows bool // nothing is drawn between it and the span before
	drawn   []*glyph
}

type actualTexts struct {
	*page
	key    int
	byMark map[int]*span
	last   *span // of the object before
}

func newActualTexts(p *page) *actualTexts {
	return &actualTexts{page: p, key: p.put([]byte("ActualText\x00")), byMark: map[int]*span{}}
}

// take removes /ActualText from an object's marks, so that PDFium reports the glyphs themselves.
func (a *actualTexts) take(object int, found *span) *span {
	for index := range a.call("FPDFPageObj_CountMarks", object) {
		mark := a.call("FPDFPageObj_GetMark", object, index)
		s, seen := a.byMark[mark]
		if !seen && a.call("FPDFPageObjMark_GetParamValueType", mark, a.key) != 0 {
			raw := a.fetch("FPDFPageObjMark_GetParamBlobValue", maxCharacters, mark, a.key)
			decoded, _, _ := transform.Bytes(encodings.BOMOverride(charmap.ISO8859_1.NewDecoder()), raw)
			a.call("FPDFPageObjMark_RemoveParam", object, mark, a.key)
			s = &span{actual: string(decoded), follows: a.last != nil}
			a.spans = append(a.spans, s)
		}
		if a.byMark[mark] = s; s != nil {
			found = s
		}
	}
	a.last = found
	return found
}

// nameClusters believes a span about one ligature or syllable whose glyphs the font does not name.
func (p *page) nameClusters() {
	const longestCluster = 8
	for i := range p.glyphs {
		if s := p.glyphs[i].of.span; s != nil {
			s.drawn = append(s.drawn, &p.glyphs[i])
		}
	}
	for _, s := range p.spans {
		unnamed := strings.Count(s.letters(), string(unicode.ReplacementChar))
		if unnamed > 0 && len([]rune(s.actual)) <= longestCluster && len(s.drawn) <= longestCluster && s.undrawn() <= maxPile*unnamed {
			for _, g := range s.drawn {
				g.letters = ""
			}
			s.drawn[0].letters = keep(s.actual, false)
		}
	}
}

func (s *span) letters() string {
	var all strings.Builder
	for _, g := range s.drawn {
		all.WriteString(g.letters)
	}
	return all.String()
}

// undrawn counts the letters that no glyph accounts for. Some scripts draw them in another order.
func (s *span) undrawn() (count int) {
	fold := func(s string) string { return strings.ToLower(norm.NFKD.String(s)) }
	have := map[rune]int{}
	for _, r := range fold(s.letters()) {
		have[r]++
	}
	for _, r := range fold(s.actual) {
		if have[r]--; have[r] < 0 && visible.Alphanumeric(r) {
			count++
		}
	}
	return count
}

// replacements gives the spans that say more than is drawn, and then the invisible characters of them all.
func (p *page) replacements() (all []invoice.Hidden) {
	var unseen strings.Builder
	for _, s := range p.spans {
		if s.undrawn() > 0 {
			all = append(all, invoice.Hidden{Page: p.number, How: replacement, Text: keep(s.actual, false)})
		}
		if !s.follows {
			unseen.WriteByte(' ')
		}
		unseen.WriteString(keep(s.actual, true))
	}
	return append(all, invoice.Hidden{Page: p.number, How: replacement, Text: unseen.String()})
}

// keep leaves only the invisible characters of a text, with spaces between their runs, or only the others.
func keep(text string, invisible bool) string {
	return strings.Map(func(r rune) rune {
		switch {
		case visible.Hidden(r) == invisible:
			return r
		case invisible || unicode.IsSpace(r):
			return ' '
		}
		return -1
	}, text)
}
