package pdf

import (
	"image"
	"image/color"
	"math"
	"slices"
)

// The ways in which text is hidden.
const (
	offPage     = "outside the page"
	tiny        = "too small to read"
	unpainted   = "in an invisible rendering mode"
	transparent = "transparent"
	blended     = "in the colour of its background"
	covered     = "covered, clipped away or on a hidden layer"
	overprinted = "printed over other text"
	replacement = "as replacement text that differs from what is drawn"
)

const (
	minSize     = 3.5 * judgingScale // pixels to the em
	minContrast = 26                 // of 255: a grey of 90% on white falls just short
)

// judge decides which glyphs a person cannot see. It draws the page with its text and
// without, and a glyph shows if that makes a difference where it stands.
func (p *page) judge() {
	if len(p.glyphs) == 0 {
		return
	}
	p.judgeGeometry()
	layers := p.untangle()

	whole := p.draw(p.bounds)
	bare := whole
	if p.paint(p.painters(), false) {
		bare = p.draw(p.bounds)
	}
	contrasts := make([]int, len(p.glyphs))
	measure := func(picture *image.RGBA, chosen func(*text) bool) {
		for i, g := range p.glyphs {
			if p.inTime(); g.hidden == "" && g.of.paints() && chosen(g.of) {
				// Text can also vanish into other text, so the whole page must have an edge there too.
				contrasts[i] = min(g.contrast(picture, bare), spread(whole, g.box.grown(1).pixels(p.bounds)))
			}
		}
	}
	measure(whole, func(*text) bool { return true })
	for _, layer := range layers {
		p.paint(layer, true)
		measure(p.draw(p.bounds), func(t *text) bool { return layer[t] })
		p.paint(layer, false)
	}
	p.judgeContrast(contrasts)
	p.judgeSmudges()
	p.excuseScan(whole, bare)
	p.explain(bare)
	p.excuseMissingFonts()
}

func (p *page) judgeGeometry() {
	// Some fonts draw far larger than their nominal size.
	thickest := map[*text]float64{}
	for _, g := range p.glyphs {
		thickest[g.of] = max(thickest[g.of], min(g.box.width(), g.box.height()))
	}
	for i := range p.glyphs {
		g := &p.glyphs[i]
		small := (g.of.size < minSize || g.of.narrowness < minSize*0.6) && thickest[g.of] < minSize*0.8
		switch {
		case g.unseen:
		case small, g.isLetter() && max(g.box.width(), g.box.height()) < minSize/3:
			g.hidden = tiny
		case !(g.box.shared(p.box()) > g.box.area()/3):
			g.hidden = offPage
		}
	}
}

func (p *page) painters() map[*text]bool {
	all := map[*text]bool{}
	for _, t := range p.texts {
		if t.paints() {
			all[t] = true
		}
	}
	return all
}

// paint switches texts on or off, and reports whether there were any.
func (p *page) paint(texts map[*text]bool, on bool) bool {
	for t := range texts {
		for _, t := range append(t.echoes, t) {
			mode := modeInvisible
			if on {
				mode = t.mode
			}
			p.call("FPDFTextObj_SetTextRenderMode", t.handle, mode)
		}
	}
	return len(texts) > 0
}

// judgeContrast lets a word carry its thin strokes and full stops, but not a glyph that leaves no trace.
func (p *page) judgeContrast(contrasts []int) {
	for _, word := range words(p.glyphs, func(a, b *glyph) bool { return a.of.fill != b.of.fill }) {
		letters, plain := 0, 0
		for i, g := range word {
			if g.isLetter() {
				if letters++; float64(contrasts[i]) >= g.contrastNeeded() {
					plain++
				}
			}
		}
		for i := range word {
			g := &word[i]
			needed := g.contrastNeeded()
			switch {
			case 2*plain >= letters:
				needed /= 3
			case plain == 0:
				needed = math.Inf(1)
			default:
				needed *= 1.5
			}
			if g.hidden == "" && !g.unseen && float64(contrasts[i]) < needed {
				g.hidden = covered
			}
		}
		contrasts = contrasts[len(word):]
	}
}

func (g *glyph) contrastNeeded() float64 {
	const fullStroke, watermark = 16, 30 * judgingScale // pixels to the em
	if g.of.size >= watermark {
		return minContrast / 3
	}
	return minContrast * max(0.4, min(1, g.of.size/fullStroke)) // Small strokes fill only part of a pixel.
}

// explain names the likeliest cause for each text whose glyphs leave no trace.
func (p *page) explain(bare *image.RGBA) {
	blends := map[*text]bool{}
	for _, g := range p.glyphs {
		at := g.box.pixels(p.bounds)
		if alike, seen := blends[g.of]; g.hidden == covered && (alike || !seen) {
			near := func(y int) bool { return distance(g.of.fill, bare.RGBAAt((at.Min.X+at.Max.X)/2, y)) <= 2*minContrast }
			blends[g.of] = near(at.Min.Y) || near(at.Max.Y-1)
		}
	}
	for i := range p.glyphs {
		switch g := &p.glyphs[i]; {
		case g.hidden != covered:
		case !g.of.paints():
			g.hidden = unpainted
		case g.of.fill.A <= 2*minContrast:
			g.hidden = transparent
		case blends[g.of]:
			g.hidden = blended
		}
	}
}

// distance weighs red, green and blue as the eye does.
func distance(a, b color.RGBA) int {
	apart := func(x, y uint8) int { return int(max(x, y) - min(x, y)) }
	return (3*apart(a.R, b.R) + 6*apart(a.G, b.G) + apart(a.B, b.B)) / 10
}

// contrast returns how far two pictures differ at a glyph. A letter must differ in half of its rows
// and half of its columns, since white text leaves nicks in any line that it crosses.
func (g *glyph) contrast(a, b *image.RGBA) int {
	r := g.box.grown(-min(1, g.box.width(), g.box.height()) / 4).pixels(a.Rect)
	if r.Empty() {
		return 0
	}
	rows, columns := make([]int, r.Dy()), make([]int, r.Dx())
	for y := range rows {
		for x := range columns {
			apart := distance(a.RGBAAt(r.Min.X+x, r.Min.Y+y), b.RGBAAt(r.Min.X+x, r.Min.Y+y))
			rows[y], columns[x] = max(rows[y], apart), max(columns[x], apart)
		}
	}
	slices.Sort(rows)
	slices.Sort(columns)
	if !g.isLetter() {
		return rows[len(rows)-1]
	}
	return min(rows[len(rows)/2], columns[len(columns)/2])
}

// spread returns how far the colours within r differ from each other.
func spread(picture *image.RGBA, r image.Rectangle) int {
	if r.Empty() {
		return 0
	}
	low, high := color.RGBA{R: 0xff, G: 0xff, B: 0xff}, color.RGBA{}
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			c := picture.RGBAAt(x, y)
			low = color.RGBA{R: min(low.R, c.R), G: min(low.G, c.G), B: min(low.B, c.B)}
			high = color.RGBA{R: max(high.R, c.R), G: max(high.G, c.G), B: max(high.B, c.B)}
		}
	}
	return distance(low, high)
}
