package wire

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfterMayBeADate(t *testing.T) {
	now := time.Unix(1_800_000_000, 0).UTC()
	for header, want := range map[string]time.Duration{now.Add(time.Minute).Format(http.TimeFormat): time.Minute, "soon": 0, "-5": 0, "": 0} {
		if got, _ := RetryAfter(http.Header{"Retry-After": {header}}, now); got != want {
			t.Errorf("RetryAfter(%q) = %v, want %v", header, got, want)
		}
	}
}
