package sepa

import (
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
)

// Whatever a crash has left in the register, the line that is added next is read whole.
func FuzzParseReleases(f *testing.F) {
	id := action.NewID(7, action.Entropy{1})
	line := "\n" + id.String() + " " + referenceMark + "AB12"
	for _, left := range []string{"", line, line[:12], line[:len(line)-2], "\x00\x00\r"} {
		f.Add(left)
	}
	f.Fuzz(func(t *testing.T, left string) {
		var last Release
		if _, err := eachRelease(strings.NewReader(left+line), func(r Release) { last = r }); err != nil || !reflect.DeepEqual(last, Release{[]action.ID{id}, []string{"AB12"}}) {
			t.Fatalf("after %q it is read as %+v", left, last)
		}
	})
}
