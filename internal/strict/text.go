package strict

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// snares are characters that YAML would take for something other than what their author sees.
var snares = []struct {
	pattern *regexp.Regexp // its group marks the place
	message string
}{
	{regexp.MustCompile(`([\x00\x{FFFD}])`), "this is not UTF-8 text; save the file as UTF-8"},
	{regexp.MustCompile(`(?m)(?:^ *|\w:)(\x{A0})`), "this is a no-break space, as copied from a web page; type a plain space"},
	{regexp.MustCompile("(?m)^(```)"), "this is a Markdown fence, as copied from a page or a chat; remove it, and its twin"},
}

// text returns the source as UTF-8 with Unix line ends, or false after reporting why it cannot be read.
func (r *Report) text(source []byte) ([]byte, bool) {
	source, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), source) // it replaces, and never fails
	// The parser counts a CRLF twice after a comment, and does not fold one in quotes.
	source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	for _, snare := range snares {
		if found := snare.pattern.FindSubmatchIndex(source); found != nil {
			before := source[:found[2]]
			r.positions[""] = position{1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])}
			r.Root().Errorf("%s", snare.message)
			return nil, false
		}
	}
	return source, true
}
