package event_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/event"
)

func FuzzParseCursor(f *testing.F) {
	hash := strings.Repeat("0a", 32)
	for _, size := range []string{"7", "07", "+7", "0", "-1", "9223372036854775808"} {
		f.Add(size + "-" + hash + "-" + hash)
	}
	written := regexp.MustCompile(`^([1-9]\d*)-[0-9a-f]{64}-[0-9a-f]{64}$`)
	f.Fuzz(func(t *testing.T, text string) {
		size, _, _ := strings.Cut(text, "-")
		_, tooLarge := strconv.ParseInt(size, 10, 64)
		if c, err := event.ParseCursor(text); (err == nil) != (written.MatchString(text) && tooLarge == nil) || err == nil && c.String() != text {
			t.Fatalf("%q gives %v, %v", text, c, err)
		}
	})
}
