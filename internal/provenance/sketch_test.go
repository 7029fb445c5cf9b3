package provenance

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzSketchMissesNoPartOfItsText(f *testing.F) {
	f.Add("")
	f.Add("abcd")
	f.Add("write to ann@acme.example\n\x00\xff, or pay de89 3704 0044 0532 0130 00")
	f.Fuzz(func(t *testing.T, text string) {
		s := sketchOf(text)
		for from := range len(text) + 1 {
			for to := from; to <= min(len(text), from+2*gramBytes); to++ {
				if !s.mayHave(text[from:to]) {
					t.Fatalf("%q is said to be absent from %q", text[from:to], text)
				}
			}
		}
	})
}

func TestSketchRulesOutWhatIsAbsent(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "person-%d@acme.example\n", i)
	}
	s, searched := sketchOf(text.String()), 0
	for i := range 1000 {
		if s.mayHave(fmt.Sprintf("other-%d@acme.example", i)) {
			searched++
		}
	}
	if searched > 10 {
		t.Errorf("%d of 1,000 absent values would be searched for", searched)
	}
}
