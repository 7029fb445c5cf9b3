package pdf

import (
	"cmp"
	"image"
)

const (
	cell      = 16 // pixels
	maxInCell = 64 // more glyphs than legible text can put there
	maxLayers = 4
	maxPile   = 4 // glyphs in one place; the longest ligatures have as many
)

// untangle finds texts that overlap, and sorts them into layers in which none does, so that each
// can be judged by its own pixels. It marks glyphs that are piled up as hidden.
func (p *page) untangle() (layers []map[*text]bool) {
	rivals := map[*text]map[*text]bool{}
	note := func(t, rival *text) {
		if rivals[t] == nil {
			rivals[t] = map[*text]bool{}
		}
		rivals[t][rival] = true
	}
	pile, twinned := make([]int, len(p.glyphs)), make([]bool, len(p.glyphs))
	p.neighbours(func(i, j int) {
		a, b := &p.glyphs[i], &p.glyphs[j]
		const reach = 3 // of kerning and accents
		sameLine := i-j <= reach && a.of.fill == b.of.fill && a.of.mode == b.of.mode
		coincide := a.box.coincides(b.box)
		if coincide && a.of.paints() == b.of.paints() {
			pile[i]++
			pile[j]++
		}
		turn := uprights[a.of.quarter]
		aBox, bBox := a.box.through(turn), b.box.through(turn)
		if _, y := aBox.gap(bBox); i-j > reach && -y > 0.6*max(aBox.height(), bBox.height()) {
			a.crossedBy, b.crossedBy = b, a
			if a.letters == b.letters {
				twinned[i], twinned[j] = true, true
			}
		}
		if a.of != b.of && a.of.paints() && b.of.paints() && (coincide || !sameLine) {
			note(a.of, b.of)
			note(b.of, a.of)
		}
	})

	layerOf := map[*text]int{} // from 1
	for i := range p.glyphs {
		g := &p.glyphs[i]
		if rivals[g.of] != nil && layerOf[g.of] == 0 {
			var taken [maxLayers + 2]bool
			for rival := range rivals[g.of] {
				taken[layerOf[rival]] = true
			}
			free := 1
			for free <= maxLayers && taken[free] {
				free++
			}
			if layerOf[g.of] = free; free <= maxLayers {
				if free > len(layers) {
					layers = append(layers, map[*text]bool{})
				}
				layers[free-1][g.of] = true
			}
		}
		if g.hidden == "" && !g.unseen && (pile[i] >= maxPile || layerOf[g.of] > maxLayers) {
			g.hidden = overprinted
		}
		if twinned[i] {
			g.crossedBy = nil
		}
	}
	return layers
}

// judgeSmudges hides lines that make each other illegible. A word or two that runs into the next column is let be.
func (p *page) judgeSmudges() {
	const minSmudge = 20 // glyphs
	crossed := func(g glyph) bool { return g.hidden == "" && g.crossedBy != nil && g.crossedBy.hidden == "" }
	var smudged [][]glyph
	start, end := 0, 0
	endRun := func() {
		if run := p.glyphs[start:end]; count(run, crossed) >= max(minSmudge, len(run)/2) {
			smudged = append(smudged, run)
		}
	}
	for _, word := range words(p.glyphs, func(_, _ *glyph) bool { return false }) {
		if count(word, crossed) == 0 {
			endRun()
			start = end + len(word)
		}
		end += len(word)
	}
	endRun()
	for _, run := range smudged {
		for i := range run {
			run[i].hidden = cmp.Or(run[i].hidden, overprinted)
		}
	}
}

// neighbours calls touch once for each pair of glyphs whose boxes overlap, the later one first.
func (p *page) neighbours(touch func(i, j int)) {
	grid := map[image.Point][]int{}
	met := make([]int, len(p.glyphs))
	for i := range p.glyphs {
		g := &p.glyphs[i]
		if p.inTime(); g.hidden != "" || g.unseen {
			continue
		}
		r := g.box.pixels(p.bounds)
		for y := r.Min.Y / cell; y*cell < r.Max.Y; y++ {
			for x := r.Min.X / cell; x*cell < r.Max.X; x++ {
				others := grid[image.Pt(x, y)]
				if len(others) == maxInCell {
					g.hidden = overprinted
					continue
				}
				for _, j := range others {
					if met[j] != i && g.box.shared(p.glyphs[j].box) > 0 {
						met[j] = i
						touch(i, j)
					}
				}
				grid[image.Pt(x, y)] = append(others, i)
			}
		}
	}
}
