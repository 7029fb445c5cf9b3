package pdf

import (
	"image"
	"slices"
)

const (
	minScan = 0.25 // of the page, under images
	minInk  = 40   // of 255, against the paper
	// maxDrift is how many characters of a line may miss the print, since a text layer only approximates it.
	maxDrift = 8
)

// excuseScan takes back the verdict on a scan's text layer: words that
// cannot be seen themselves, but lie where the scanned picture has print.
func (p *page) excuseScan(whole, bare *image.RGBA) {
	area := 0.0
	for _, picture := range p.images {
		area += picture.shared(p.box())
	}
	if area < minScan*p.box().area() {
		return
	}
	var missed [][]glyph
	found, drift := 0, 0
	endLine := func() {
		if drift <= maxDrift && drift < found {
			for _, word := range missed {
				reveal(word)
			}
		}
		missed, found, drift = nil, 0, 0
	}
	for _, word := range words(p.glyphs, func(a, b *glyph) bool { return a.hidden != b.hidden }) {
		clashes := count(word, func(g glyph) bool { return g.crossedBy != nil })
		if word[0].before == lineBreak {
			endLine()
		}
		switch {
		// One piece of print cannot vouch for two texts.
		case word[0].hidden != covered, 2*clashes > len(word):
		case p.overPrint(word, whole) && p.overPrint(word, bare):
			reveal(word)
			found += len(word)
			p.warn("the text comes from a scan's text layer, which can differ from the picture; check the figures on the page")
		case !word[0].of.paints():
			missed, drift = append(missed, word), drift+len(word)
		}
	}
	endLine()
}

func reveal(word []glyph) {
	for i := range word {
		word[i].hidden = ""
	}
}

// overPrint reports whether a word lies on an image, with ink at half of its glyphs or more.
func (p *page) overPrint(word []glyph, picture *image.RGBA) bool {
	inked := 0
	for _, g := range word {
		p.inTime()
		onImage := slices.ContainsFunc(p.images, func(b box) bool { return b.shared(g.box) > 0 })
		if onImage && hasStrokes(picture, g.box.grown(g.of.size/5).pixels(p.bounds)) {
			inked++
		}
	}
	return 2*inked >= len(word)
}

// hasStrokes looks for changes of colour both across and down, or for print that has run together
// into a bar. Paper, a filled area and a ruled line have neither.
func hasStrokes(picture *image.RGBA, r image.Rectangle) bool {
	rows, columns, thickness := 0, 0, 0
	for y := r.Min.Y; y < r.Max.Y; y++ {
		if spread(picture, image.Rect(r.Min.X, y, r.Max.X, y+1)) >= minInk {
			rows++
		}
		if distance(picture.RGBAAt(r.Min.X, y), picture.RGBAAt(r.Min.X, r.Min.Y)) >= minInk {
			thickness++
		}
	}
	for x := r.Min.X; x < r.Max.X; x++ {
		if spread(picture, image.Rect(x, r.Min.Y, x+1, r.Max.Y)) >= minInk {
			columns++
		}
	}
	return (rows >= max(2, r.Dy()/5) || thickness > r.Dy()/3) && columns >= max(2, r.Dx()/5)
}
