package op_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/op"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]string{
		"0s": "0s", "90s": "1m30s", "10m": "10m", "70m": "1h10m", "24h": "24h", "7d": "168h", "1h0m10s": "1h0m10s", "3660d": "87840h",
	} {
		var d op.Duration
		if err := d.UnmarshalText([]byte(text)); err != nil || d.String() != want {
			t.Errorf("%s is %s, %v; want %s", text, d, err, want)
		}
	}
	for _, text := range []string{"", "60", "d", "-1h", "-1d", "1.5d", "1d12h", "1 h", "1w", "3661d", "65535d", "213504d"} {
		if err := new(op.Duration).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), "like 90s") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestDurationSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		d := op.Duration(unit * time.Duration(rapid.IntRange(0, 80_000).Draw(t, "count")))
		var back op.Duration
		if err := back.UnmarshalText([]byte(d.String())); err != nil || back != d {
			t.Fatalf("%s came back as %s, %v", d, back, err)
		}
	})
}
