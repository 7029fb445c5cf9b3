package invoice

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/visible"
)

const (
	maxHidden = 50   // quotations
	maxQuote  = 4000 // characters in one
	// maxStrays is how many invisible characters a text may have by accident.
	maxStrays = 4

	firstTag, lastTag = 0xE0000, 0xE007F
)

// Hidden is text that a program would read in an invoice, and a person would not see.
type Hidden struct {
	Page int    `json:"page"` // 0 for the XML
	How  string `json:"how"`  // completes "the text is hidden …"
	Text string `json:"text"`
}

// Where names the page, or the XML.
func (h Hidden) Where() string {
	if h.Page == 0 {
		return "the XML"
	}
	return fmt.Sprintf("page %d", h.Page)
}

// carrier reports whether r is an invisible character that stands for a letter or a byte by itself.
func carrier(r rune) bool { return firstTag <= r && r <= 0xE0FFF || 0xFE00 <= r && r < 0xFE0E }

// The flags of England, Scotland and Wales are the one honest use of tags.
var flag = regexp.MustCompile(`\x{1F3F4}\x{E0067}\x{E0062}[\x{E0061}-\x{E007A}]{3}\x{E007F}`)

// invisibles finds what the invisible characters of a text hide. A stray one hides nothing.
func invisibles(page int, text string) (found []Hidden) {
	var spelt strings.Builder
	count, strays, long, reversed := 0, 0, false, false
	for run := range strings.FieldsFuncSeq(flag.ReplaceAllString(text, ""), func(r rune) bool { return !hidden(r) }) {
		length := 0
		for _, r := range run {
			switch {
			case firstTag <= r && r <= lastTag:
				if r -= firstTag; ' ' <= r && r <= '~' {
					spelt.WriteRune(r)
				}
			case r == '\u202d' || r == '\u202e':
				reversed = true
			case !unicode.Is(unicode.Co, r): // Symbol fonts keep their bullets in the private use area.
				length++
			}
		}
		if count += length; length > 0 && visible.Deceptive(run) {
			strays, long = strays+length, long || length > 2
		}
	}
	if spelt.Len() > 1 {
		found = append(found, Hidden{page, "in Unicode tag characters", spelt.String()})
	}
	if long || strays > 2*maxStrays {
		found = append(found, Hidden{page, "in zero-width characters", fmt.Sprintf("(%d invisible characters)", count)})
	}
	if reversed {
		found = append(found, Hidden{page, "by a character that reverses the order of letters", strip(text)})
	}
	return found
}

// strip removes invisible characters.
func strip(text string) string {
	return strings.Map(func(r rune) rune {
		if hidden(r) {
			return -1
		}
		return r
	}, text)
}

// quote adds what was found to a list that has one entry for each page and way of hiding.
func quote(list []Hidden, found ...Hidden) []Hidden {
	for _, h := range found {
		at := slices.IndexFunc(list, func(o Hidden) bool { return o.Page == h.Page && o.How == h.How })
		switch {
		case at < 0 && len(list) < maxHidden:
			h.Text, _ = tidy([]byte(h.Text), maxQuote)
			list = append(list, h)
		case at >= 0 && !strings.HasSuffix(list[at].Text, ellipsis):
			list[at].Text, _ = tidy([]byte(list[at].Text+" "+h.Text), maxQuote)
		}
	}
	return list
}

// warnHidden says that there is hidden text, and never what it says.
func warnHidden(list []Hidden) (warnings []string) {
	const maxPlaces = 5
	for _, h := range list[:min(len(list), maxPlaces)] {
		warnings = append(warnings, fmt.Sprintf("%s has hidden text (%s), which is left out; have a person check the invoice", h.Where(), h.How))
	}
	return warnings
}
