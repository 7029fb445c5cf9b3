package pdf

import "image"

const (
	cell      = 16 // pixels
	maxInCell = 64 // more glyphs than legible text can put there
	maxLayers = 4
	maxPile   = 4 // glyphs in one place; the longest ligatures have as many
)

// untangle finds texts that overlap, and sorts them into layers in which none does, so that each
// can be judged by its own pixels. It marks glyphs that are piled up as hidden. crossed says of
// each glyph whether another one, and none like it, stands in its place.
func (p *page) untangle() (layers []map[*text]bool, crossed []bool) {
	rivals := map[*text]map[*text]bool{}
	note := func(t, rival *text) {
		if rivals[t] == nil {
			rivals[t] = map[*text]bool{}
		}
		rivals[t][rival] = true
	}
	pile, twinned := make([]int, len(p.glyphs)), make([]bool, len(p.glyphs))
	crossed = make([]bool, len(p.glyphs))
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
			crossed[i], crossed[j] = true, true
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
		crossed[i] = crossed[i] && !twinned[i]
	}
	return layers, crossed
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
