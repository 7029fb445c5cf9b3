package door

import (
	"testing"
	"time"
)

// What is typed names one period, whichever layout is tried first, and its beginning can be typed in turn.
func FuzzPeriod(f *testing.F) {
	for _, seed := range []string{"2027-01-31", "31 Jan 2027 14:00", "1/13/2027", "1/2/2027", "2027-01-31t14:00:05+01:00", "Jan 2027", "2027", "yesterday", "9999w", "7 days ago"} {
		f.Add(seed)
	}
	now := time.Date(2027, 2, 3, 4, 5, 6, 0, time.UTC)
	f.Fuzz(func(t *testing.T, typed string) {
		begins, ends, err := period("from", typed, now)
		if err != nil || begins.IsZero() {
			return
		}
		if length := ends.Sub(begins); length < 0 || length > 366*day || length == 0 && begins.After(now) {
			t.Fatalf("%q is from %s to %s", typed, begins, ends)
		}
		for _, text := range []string{typed, typed, begins.Format(time.RFC3339Nano)} {
			if again, until, err := period("from", text, now); !again.Equal(begins) || text == typed && !until.Equal(ends) {
				t.Fatalf("%q is from %s to %s, and %q from %s to %s, %v", typed, begins, ends, text, again, until, err)
			}
		}
	})
}
