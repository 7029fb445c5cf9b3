package pdf

import (
	"slices"
	"strings"
	"unicode"
)

// excuseMissingFonts deals with letters that leave no trace because the PDF does not include their font,
// and PDFium's own have only Western European ones. Other viewers would draw them, so they are no alarm.
// They cannot be checked either, so they are read only within a word that is otherwise seen.
func (p *page) excuseMissingFonts() {
	missing := func(g glyph) bool {
		if g.hidden != covered || !strings.ContainsFunc(g.letters, func(r rune) bool { return r > unicode.MaxLatin1 }) {
			return false
		}
		font := p.call("FPDFTextObj_GetFont", g.of.handle)
		named := p.call("FPDFFont_GetBaseFontName", font, 0, 0) > 1 // A font made of drawings has no name, and no file.
		return named && p.call("FPDFFont_GetIsEmbedded", font) == 0
	}
	for _, word := range words(p.glyphs, func(_, _ *glyph) bool { return false }) {
		seen := count(word, func(g glyph) bool { return g.hidden == "" })
		if seen == len(word) || slices.ContainsFunc(word, func(g glyph) bool { return g.hidden != "" && !missing(g) }) {
			continue
		}
		for i := range word {
			if word[i].hidden != "" && 2*seen < len(word) {
				word[i].letters = string(unicode.ReplacementChar)
			}
		}
		reveal(word)
		p.warn("some letters are in a font that the PDF does not include, and cannot be drawn or checked; have a person open the file")
	}
}
