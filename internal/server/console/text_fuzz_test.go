package console

import (
	"regexp"
	"strings"
	"testing"

	xhtml "golang.org/x/net/html"

	"github.com/countersign-gate/countersign/internal/visible"
)

// To a browser's tokenizer, outside text is only ever text, with all that is hidden in it spelt out.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"<script>&amp;\"'", "a\u202e\x00\xff", "see " + strings.Repeat("0a", 13) + "</bdi>", "\r\n"} {
		f.Add(seed)
	}
	ours := regexp.MustCompile(`^(</?mark>|<bdi dir="ltr">|</bdi>|<a href="/actions/[0-9a-z]{26}">|</a>)$`)
	f.Fuzz(func(t *testing.T, outside string) {
		var read strings.Builder
		for page := xhtml.NewTokenizer(strings.NewReader(string(linked(outside)))); page.Next() != xhtml.ErrorToken; {
			if token := page.Token(); token.Type == xhtml.TextToken {
				read.WriteString(token.Data)
			} else if !ours.MatchString(token.String()) {
				t.Fatalf("%q makes %s", outside, token)
			}
		}
		if strings.ReplaceAll(read.String(), "\ufffd", "") != strings.ReplaceAll(visible.Text(outside), "\ufffd", "") {
			t.Fatalf("%q reads %q", outside, &read)
		}
	})
}
