package pdf

import (
	"encoding/binary"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/countersign-gate/countersign/internal/visible"
)

// Text rendering modes that paint nothing.
const modeInvisible, modeClip = 3, 7

// A text is one text object: characters that are drawn in one way.
type text struct {
	handle int
	mode   int
	fill   color.RGBA
	span   *span
	// size and narrowness are the height and the width of its font's em.
	size, narrowness float64
	quarter          int // the quarter turns from left-to-right to its direction
	origin           box
	hasGlyphs        bool
	echoes           []*text // the same words drawn again, as for a bold face or a shadow
}

func (t *text) paints() bool { return t.mode != modeInvisible && t.mode != modeClip }

// A glyph is a character and where it is drawn.
type glyph struct {
	letters string
	of      *text
	box     box
	before  separator
	// unseen characters, such as Unicode tags, have no shape to judge. Package invoice deals with them.
	unseen    bool
	hidden    string // how, or ""
	crossedBy *glyph // a different character of its size that stands in its place
}

type separator int

const (
	joined separator = iota
	space
	lineBreak
)

// walk notes the text and image objects in a page or form.
func (p *page) walk(parent int, kind string, toPixels matrix, actual *actualTexts, within *span) {
	const textObject, imageObject, formObject = 1, 3, 5
	get := kind + "_GetObject"
	for index := range p.call(kind+"_CountObjects", parent) {
		switch object := p.call(get, parent, index); p.call("FPDFPageObj_GetType", object) {
		case textObject:
			t := p.newText(object, toPixels)
			t.span = actual.take(object, within)
			p.texts = append(p.texts, t)
		case imageObject:
			actual.take(object, nil)
			p.call("FPDFPageObj_GetMatrix", object, p.out)
			p.images = append(p.images, box{0, 0, 1, 1}.through(p.outMatrix().then(toPixels)))
		case formObject:
			around := actual.take(object, within)
			p.call("FPDFPageObj_GetMatrix", object, p.out)
			p.walk(object, "FPDFFormObj", p.outMatrix().then(toPixels), actual, around)
		}
	}
}

// readGlyphs lists the page's characters in the order in which they are drawn.
func (p *page) readGlyphs() error {
	p.walk(p.handle, "FPDFPage", p.toPixels, newActualTexts(p), nil)
	characters := p.call("FPDFText_LoadPage", p.handle)
	p.need(characters != 0)
	count := p.call("FPDFText_CountChars", characters)
	if count > maxCharacters {
		return fmt.Errorf("page %d of the PDF has over %d characters; ask for a simpler file", p.number, maxCharacters)
	}
	byHandle := map[int]*text{}
	for _, t := range p.texts {
		byHandle[t.handle] = t
	}
	before := lineBreak
	for index := 0; index < count; index++ {
		const hyphenAtLineEnd = 2
		at, r := index, rune(p.call("FPDFText_GetUnicode", characters, index))
		if utf16.IsSurrogate(r) && index+1 < count {
			if pair := utf16.DecodeRune(r, rune(p.call("FPDFText_GetUnicode", characters, index+1))); pair != unicode.ReplacementChar {
				r, index = pair, index+1
			}
		}
		if unicode.IsSpace(r) {
			if before = max(before, space); r == '\n' {
				before = lineBreak
			}
			continue
		}
		t := byHandle[p.call("FPDFText_GetTextObject", characters, at)]
		if t == nil {
			continue
		}
		t.hasGlyphs = true
		p.call("FPDFText_GetCharBox", characters, at, p.out, p.out+16, p.out+8, p.out+24)
		g := glyph{of: t, before: before, box: box{p.outDouble(0), p.outDouble(1), p.outDouble(2), p.outDouble(3)}.through(p.toPixels)}
		before = joined
		switch {
		case r == hyphenAtLineEnd:
			r, before = '-', lineBreak
		case r == '\u00ad':
			r = '-'
		case unicode.In(r, unicode.Cc, unicode.Co, unicode.Cs) || r >= 0xfffe && r <= 0xffff: // a symbol, or a font that does not say
			r = unicode.ReplacementChar
		}
		g.letters, g.unseen = string(r), visible.Hidden(r)
		p.glyphs = append(p.glyphs, g)
	}
	p.call("FPDFText_ClosePage", characters)
	p.findEchoes()
	p.nameClusters()
	return nil
}

func (p *page) newText(handle int, toPixels matrix) *text {
	t := &text{handle: handle, mode: p.call("FPDFTextObj_GetTextRenderMode", handle), fill: color.RGBA{A: 0xff}}
	if p.call("FPDFPageObj_GetFillColor", handle, p.out, p.out+4, p.out+8, p.out+12) != 0 {
		t.fill = color.RGBA{uint8(p.outInt(0)), uint8(p.outInt(1)), uint8(p.outInt(2)), uint8(p.outInt(3))}
	}
	p.call("FPDFTextObj_GetFontSize", handle, p.out)
	points := p.outFloat(0)
	p.call("FPDFPageObj_GetMatrix", handle, p.out)
	own := matrix{a: points, d: points}.then(p.outMatrix())
	em := own.then(toPixels)
	if area := math.Abs(em.determinant()); area > 0 {
		t.narrowness = math.Hypot(em.a, em.b)
		t.size = area / t.narrowness
	}
	t.quarter, t.origin = int(math.Round(math.Atan2(em.b, em.a)/(math.Pi/2)))&3, box{}.through(em)

	// PDFium reports no characters for text without width, though other readers do. Give it some, unpainted.
	if t.narrowness < 0.05 {
		t.mode = modeInvisible
		p.call("FPDFTextObj_SetTextRenderMode", handle, t.mode)
		p.call("FPDFTextObj_SetFontSize", handle, floatBits(1))
		upright, _ := binary.Append(nil, binary.LittleEndian, []float32{1, 0, 0, 1, float32(own.e), float32(own.f)})
		copy(p.view(p.out, len(upright)), upright)
		p.call("FPDFPageObj_SetMatrix", handle, p.out)
	}
	return t
}

// findEchoes ties each text to those that PDFium left out for repeating it.
func (p *page) findEchoes() {
	const lookBack = 5 // as far as PDFium looks
	for at, echo := range p.texts {
		for _, t := range slices.Backward(p.texts[max(0, at-lookBack):at]) {
			if x, y := t.origin.gap(echo.origin); !echo.hasGlyphs && t.hasGlyphs && t.size == echo.size && max(x, y) < t.size/2 {
				t.echoes = append(t.echoes, echo)
				break
			}
		}
	}
}

// words cuts glyphs at spaces, and wherever apart says so.
func words(glyphs []glyph, apart func(a, b *glyph) bool) (all [][]glyph) {
	start := 0
	for i := 1; i <= len(glyphs); i++ {
		if i == len(glyphs) || glyphs[i].before != joined || apart(&glyphs[i-1], &glyphs[i]) {
			all, start = append(all, glyphs[start:i]), i
		}
	}
	return all
}

func count(glyphs []glyph, is func(glyph) bool) (n int) {
	for _, g := range glyphs {
		if is(g) {
			n++
		}
	}
	return n
}

func (g *glyph) isLetter() bool { return strings.ContainsFunc(g.letters, visible.Alphanumeric) }
