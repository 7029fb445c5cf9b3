package ledger_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/state"
)

// A window's far end passes over many more readings than are fetched at once, in steps of every size.
func TestLimitCountsExactlyItsWindow(t *testing.T) {
	t.Parallel()
	const most, window = 70, 10 * time.Hour
	g := gatetest.StartPayables(t, "use: inbox.list", "use: inbox.list, limits: [{ count: 70, per: 10h }]")
	random := rand.New(rand.NewPCG(1, 2))
	var now time.Duration
	var calls []time.Duration
	denied := 0
	for range 300 {
		step := time.Duration(random.IntN(2)) * 7 * time.Minute // never a whole window, whatever real time adds
		if random.IntN(100) == 0 {
			step *= 60
		}
		now += step
		g.Advance(step)
		for len(calls) > 0 && now-calls[0] > window {
			calls = calls[1:]
		}
		want := "denied limit_exceeded"
		if len(calls) < most {
			want, calls = "succeeded", append(calls, now)
		} else {
			denied++
		}
		if random.IntN(50) == 0 {
			g.Restart()
		}
		g.Agent("reader").Expect(want, "list_invoices", `{}`)
		gauges, _, err := g.Core().Gauges(t.Context(), state.Principal{Person: true}, "", 100)
		check(t, err)
		if used := gauges[slices.IndexFunc(gauges, func(g gate.Gauge) bool { return g.Count == most })].Uses[0].Spent; used != int64(len(calls)) {
			t.Fatalf("people are told of %d calls in the window; want %d", used, len(calls))
		}
	}
	if denied == 0 || denied > 200 {
		t.Fatalf("%d calls were denied, so the window did not both fill and empty", denied)
	}
}
