package pdf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/invoice"
)

// A phrase is glyphs that follow each other closely on one line.
type phrase struct {
	text    []byte
	box     box
	size    float64
	em      float64 // of its first glyph
	spaced  bool    // it began after a space
	turned  bool    // it runs across the page's other text
	lastBox box
}

// visibleText gives rows from top to bottom, and a row's phrases from left to right. Two spaces part columns.
func (p *page) visibleText() string {
	phrases := p.phrases()
	middle := func(f *phrase) float64 { return (f.box.y0 + f.box.y1) / 2 }
	slices.SortStableFunc(phrases, func(a, b *phrase) int { return cmp.Compare(middle(a), middle(b)) })
	var text, margins strings.Builder
	phrases = slices.DeleteFunc(phrases, func(f *phrase) bool {
		if f.turned {
			margins.Write(append(f.text, '\n'))
		}
		return f.turned
	})
	for len(phrases) > 0 {
		first, end := phrases[0], 1
		for end < len(phrases) && middle(phrases[end])-middle(first) < 0.55*min(first.size, phrases[end].size) {
			end++
		}
		row := phrases[:end]
		slices.SortStableFunc(row, func(a, b *phrase) int { return cmp.Compare(a.box.x0, b.box.x0) })
		for i, f := range row {
			if i > 0 {
				switch gap := (f.box.x0 - row[i-1].box.x1) / f.size; {
				case gap > 0.9 || gap < -0.5:
					text.WriteString("  ")
				case gap > 0.25 || f.spaced:
					text.WriteByte(' ')
				}
			}
			text.Write(f.text)
		}
		text.WriteByte('\n')
		phrases = phrases[end:]
	}
	return strings.TrimSpace(text.String() + margins.String())
}

// phrases turns the page so that most of its text runs from left to right.
func (p *page) phrases() (all []*phrase) {
	var count [4]int
	for _, g := range p.glyphs {
		if g.hidden == "" {
			count[g.of.quarter]++
		}
	}
	most := slices.Index(count[:], slices.Max(count[:]))

	var last *phrase
	before := joined
	for _, g := range p.glyphs {
		if before = max(before, g.before); g.hidden != "" {
			continue
		}
		if g.unseen && last != nil {
			last.text = append(last.text, g.letters...)
			continue
		}
		at := g.box.through(uprights[most])
		size, turned := max(g.of.size, at.height(), minSize), g.of.quarter != most
		apart := last == nil || last.turned != turned
		if !apart {
			x, y := at.gap(last.lastBox)
			apart = max(g.of.size, last.em) > 2*min(g.of.size, last.em) || x > 0.9*size || y > 0.9*size || !turned && (before == lineBreak || y > 0.6*size)
		}
		if apart {
			last = &phrase{box: at, em: g.of.size, spaced: before == space, turned: turned}
			all = append(all, last)
		} else if before == space {
			last.text = append(last.text, ' ')
		}
		last.text = append(last.text, g.letters...)
		last.box, last.lastBox, last.size, before = last.box.union(at), at, max(last.size, size), joined
	}
	return all
}

// hiddenText gives each stretch of glyphs that is hidden in one way, a line at a time, and then replacement texts.
func (p *page) hiddenText() (all []invoice.Hidden) {
	var stretch strings.Builder
	glyphs := p.withoutShadows()
	for i, g := range glyphs {
		if g.hidden == "" {
			continue
		}
		if g.before != joined && stretch.Len() > 0 {
			stretch.WriteByte(' ')
		}
		stretch.WriteString(g.letters)
		if next := i + 1; next == len(glyphs) || glyphs[next].hidden != g.hidden || glyphs[next].before == lineBreak && g.hidden != tiny {
			all = append(all, invoice.Hidden{Page: p.number, How: g.hidden, Text: stretch.String()})
			stretch.Reset()
		}
	}
	return append(all, p.replacements()...)
}

// withoutShadows leaves out the unseen copy of a letter that shows. Browsers draw a shadow
// letter by letter, and PDFium sorts those in between the text's own.
func (p *page) withoutShadows() (kept []glyph) {
	const reach = 3
	for i, g := range p.glyphs {
		casts := func(other glyph) bool {
			x, y := g.box.gap(other.box)
			return other.hidden == "" && other.letters == g.letters && other.of != g.of && other.of.size == g.of.size && max(x, y) < g.of.size/4
		}
		if g.hidden == "" || !slices.ContainsFunc(p.glyphs[max(0, i-reach):min(len(p.glyphs), i+reach+1)], casts) {
			kept = append(kept, g)
		}
	}
	return kept
}
