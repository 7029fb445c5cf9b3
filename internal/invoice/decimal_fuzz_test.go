package invoice

import (
	"math/big"
	"regexp"
	"testing"
)

// An amount is what XML Schema calls a decimal, with the value that math/big gives it.
func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{"+0336.900", "-0.0", ".5", "5.", ".", "1e3", "1,5", "1.2.3", "-+1"} {
		f.Add(seed)
	}
	xsd := regexp.MustCompile(`^[-+]?(\d+(\.\d*)?|\.\d+)$`)
	f.Fuzz(func(t *testing.T, text string) {
		number, ok := canonical(text)
		if ok != (xsd.MatchString(text) && len(text) <= maxDecimal) {
			t.Fatalf("%q gives %q, %t", text, number, ok)
		}
		if !ok {
			return
		}
		want, _ := new(big.Rat).SetString(text)
		if again, _ := canonical(formatDecimal(want)); decimal(text).Cmp(want) != 0 || again != number && again != "" {
			t.Fatalf("%q is %s, and written again %s", text, number, again)
		}
	})
}
