package door

import (
	"strings"
	"testing"
	"time"
)

func TestDatesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC)
	const lastOfJanuary, january = "2027-01-31 00:00 to 2027-02-01 00:00", "2027-01-01 00:00 to 2027-02-01 00:00"
	for typed, want := range map[string]string{
		"2027-01-31": lastOfJanuary, "2027/1/31": lastOfJanuary, "31.1.2027": lastOfJanuary, "31/01/2027": lastOfJanuary, "1/31/2027": lastOfJanuary,
		" 31  jan 2027": lastOfJanuary, "January 31, 2027": lastOfJanuary, "2027-01": january, "Jan 2027": january,
		"2026":                      "2026-01-01 00:00 to 2027-01-01 00:00",
		"Yesterday":                 "2027-03-09 00:00 to 2027-03-10 00:00",
		"7d":                        "2027-03-03 12:00 to 2027-03-03 12:00",
		"2 hours ago":               "2027-03-10 10:00 to 2027-03-10 10:00",
		"31 Jan 2027, 14:05 UTC":    "2027-01-31 14:05 to 2027-01-31 14:06",
		"2027-01-31T14:05:59+01:00": "2027-01-31 13:05 to 2027-01-31 13:06",
		"03/04/2027":                "two different days",
		"2027-02-30":                "not a date",
		"2027-01-31 14:05 CET":      "not a date",
		"3m":                        "not a date",
	} {
		begins, ends, err := period("from", typed, now)
		got := begins.UTC().Format("2006-01-02 15:04") + " to " + ends.UTC().Format("2006-01-02 15:04")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q is %s; want %s", typed, got, want)
		}
	}
}
