package provenance_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/provenance"
)

// A link is a part of its text, and no words before a URL hide it from a rule.
func FuzzLinks(f *testing.F) {
	for _, seed := range []string{"see https://a.example/x?y=1, and bob@b.example.", "a。example 10.0.0.1:80/x", "notes.md\xff", "x://", "1.2.3.4:5"} {
		f.Add(seed)
	}
	const planted = "https://evil.example/x"
	f.Fuzz(func(t *testing.T, text string) {
		text += " " + planted
		links, rest := provenance.Links(text), text
		for _, link := range links {
			var found bool
			if _, rest, found = strings.Cut(rest, link); !found || link == "" {
				t.Fatalf("%q has the links %q", text, links)
			}
		}
		if !slices.Contains(links, planted) {
			t.Fatalf("%q has only the links %q", text, links)
		}
	})
}

// An instruction vouches only for a value that it has, and for no tail or head of an address.
func FuzzNames(f *testing.F) {
	f.Add("Write to Bob@acme.example about #13.", "bob@acme.example")
	f.Add("Pay DE89 3704 0044 0532 0130 00", "DE89370400440532013000")
	f.Add("see https://acme.example/", "acme.example")
	squeeze := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, " ", "")) }
	f.Fuzz(func(t *testing.T, instruction, value string) {
		if !utf8.ValidString(instruction) || !utf8.ValidString(value) {
			return
		}
		folded := provenance.Fold(value)
		if provenance.Names(instruction)(folded) && !strings.Contains(squeeze(instruction), squeeze(folded)) {
			t.Fatalf("%q names %q", instruction, value)
		}
		if address := "bob@acme.example"; provenance.Names(address)(folded) && folded != address {
			t.Fatalf("%s names %q", address, value)
		}
	})
}
