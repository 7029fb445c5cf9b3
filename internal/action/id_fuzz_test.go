package action_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
)

// An id has its two spellings, in either case of ASCII, and no other.
func FuzzParseID(f *testing.F) {
	id := action.NewID(77, action.Entropy{1, 2, 3, 250})
	for _, seed := range []string{id.String(), strings.ToUpper(id.UUID()), id.String() + "\n", strings.Repeat("z", 26), "-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := action.ParseID(text)
		if err != nil {
			return
		}
		if lower := strings.ToLower(text); lower != id.String() && lower != id.UUID() || action.NewID(id.Index(), id.Entropy()) != id {
			t.Fatalf("%q is read as %s, at %d", text, id, id.Index())
		}
	})
}
