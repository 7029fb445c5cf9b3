package door

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

const day = 24 * time.Hour

var (
	ago     = regexp.MustCompile(`^(\d{1,4}) ?(min|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?$`)
	units   = map[byte]time.Duration{'m': time.Minute, 'h': time.Hour, 'd': day, 'w': 7 * day}
	slashed = regexp.MustCompile(`^(\d\d?)/(\d\d?)/\d{4}`)

	dayLayouts   = []string{"2006-1-2", "2006/1/2", "2.1.2006", "2/1/2006", "1/2/2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}
	monthLayouts = []string{"2006-1", "1/2006", "Jan 2006", "January 2006"}
	timeLayouts  = map[string]time.Duration{
		"": day, " 15:04": time.Minute, "T15:04": time.Minute, " 15:04:05": time.Second, "T15:04:05": time.Second,
		" 15:04Z07:00": time.Minute, "T15:04Z07:00": time.Minute, "T15:04:05Z07:00": time.Second,
	}
)

// period returns the beginning and the end of what someone typed: a year, a month, a day, a time, or a while ago.
// It is in UTC unless it has an offset.
func period(name, typed string, now time.Time) (begins, ends time.Time, err error) {
	text := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(typed), ",", " ")), " ")
	switch today := now.UTC().Truncate(day); text {
	case "":
		return begins, ends, nil
	case "today":
		return today, today.Add(day), nil
	case "yesterday":
		return today.Add(-day), today, nil
	}
	if parts := ago.FindStringSubmatch(text); parts != nil {
		n, _ := strconv.Atoi(parts[1]) // it is four digits at most
		then := now.Add(-time.Duration(n) * units[parts[2][0]])
		return then, then, nil
	}
	if parts := slashed.FindStringSubmatch(text); parts != nil {
		first, _ := strconv.Atoi(parts[1])
		if second, _ := strconv.Atoi(parts[2]); first != second && max(first, second) <= 12 {
			return begins, ends, action.Because(action.InvalidArgument, "%s: %s can be read as two different days; write it like 2027-01-31", name, parts[0])
		}
	}
	text = strings.TrimSuffix(strings.ToUpper(text), " UTC")
	for _, layout := range dayLayouts {
		for clock, length := range timeLayouts {
			if t, err := time.Parse(layout+clock, text); err == nil {
				return t, t.Add(length), nil
			}
		}
	}
	for _, layout := range monthLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, t.AddDate(0, 1, 0), nil
		}
	}
	if t, err := time.Parse("2006", text); err == nil {
		return t, t.AddDate(1, 0, 0), nil
	}
	return begins, ends, action.Because(action.InvalidArgument, "%s: %.40q is not a date; write it like 2027-01-31, 31 Jan 2027 14:00, 2027-01, yesterday or 7d", name, typed)
}
