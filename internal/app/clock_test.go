package app_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestClockFarAheadOfTheLogNeedsTheOperatorsWord(t *testing.T) {
	g := start(t)
	g.Stop()
	o := g.Options
	o.Data, o.Database = g.Path("old"), gatetest.Database(t)
	o.Now = func() time.Time { return time.Now().AddDate(-1, 0, 0) }
	check(t, tryInit(t, g, o))

	o.Now = nil
	wantRefused(t, tryOpen(t, o), "--accept-date "+time.Now().UTC().Format(time.DateOnly)[:4])
	o.AcceptDate = "2020-01-01"
	wantRefused(t, tryOpen(t, o), "far ahead")
	o.AcceptDate = time.Now().UTC().Format(time.DateOnly)
	opened, err := app.Open(t.Context(), o)
	check(t, err)
	check(t, opened.Close())
	o.AcceptDate = ""
	check(t, tryOpen(t, o))
}
