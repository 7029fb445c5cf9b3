package sanitize

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// placeholders numbers values as they come. A hash would let anyone test a guess at a host name or an address.
type placeholders struct {
	byValue map[string]string
	taken   map[int]bool
	last    int
}

const placeholderGUID = "00000000-0000-0000-0000-000000"

var placeholderNumber = regexp.MustCompile(`(?i)(?:redacted[-_]|` + placeholderGUID + `)(\d{1,9})`)

// reserve keeps the numbers that an earlier run gave out from being given to other values.
func (p *placeholders) reserve(text string) {
	if p.taken == nil {
		p.taken, p.byValue = map[int]bool{}, map[string]string{}
	}
	for _, found := range placeholderNumber.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(found[1]) // nine digits fit
		p.taken[number] = true
	}
}

// spellings undoes the ways in which files differ over one value.
var spellings = strings.NewReplacer(`\/`, "/", `\u0026`, "&", "&amp;", "&", "%40", "@", `\r`, "", `\n`, "", "\r", "", "\n", "", " ", "", "\t", "")

// of returns a placeholder with the value's syntax. Its host names are reserved, so nobody can register them.
func (p *placeholders) of(m match, text string) string {
	value := strings.ToLower(spellings.Replace(text[m.start:m.end]))
	if known, ok := p.byValue[value]; ok {
		return known
	}
	for p.last++; p.taken[p.last]; {
		p.last++
	}
	form := "REDACTED_%d"
	switch m.kind {
	case GUID:
		form = placeholderGUID + "%06d"
	case Host:
		form = "redacted-%d.example"
	case Email:
		form = "redacted-%d@example.com"
	case CallbackURL, WebhookURL:
		form = "https://redacted-%d.example/"
	}
	p.byValue[value] = fmt.Sprintf(form, p.last)
	return p.byValue[value]
}

func (p *placeholders) fill(text string, matches []match) string {
	var out strings.Builder
	done := 0
	for _, m := range matches {
		placeholder := p.of(m, text)
		if m.number {
			placeholder = strconv.Quote(placeholder)
		}
		out.WriteString(text[done:m.start] + placeholder)
		done = m.end
	}
	return out.String() + text[done:]
}
