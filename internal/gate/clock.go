package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/clock"
)

const (
	// longestStop is how long a gate may have been stopped before its clock needs a second opinion.
	longestStop = 45 * 24 * time.Hour
	clockNote   = "clock"
	forGood     = 100 * 365 * 24 * time.Hour
)

// A sighting is the last time at which the gate was seen to run, and the latest at which it starts without a second opinion.
type sighting struct {
	At      time.Time `json:"at"`
	Horizon time.Time `json:"horizon"`
}

// Now is the gate's time. It is never before the log's last entry, even if the clock has stepped back.
func (g *Gate) Now() time.Time {
	now := g.options.Now()
	if recorded := g.View().Now; now.Before(recorded) {
		return recorded
	}
	return now
}

// checkClock refuses to start by a clock that is likely wrong, since recorded time can never be taken back.
func (g *Gate) checkClock() error {
	c, ctx, recorded := g.options.Clock, context.Background(), g.View().Now
	if c == nil {
		return nil
	}
	now := c.Now()
	last := sighting{recorded, recorded.Add(longestStop)}
	if _, err := g.ledger.Note(ctx, clockNote, &last); err != nil {
		return err
	}
	server, err := g.ledger.ServerTime(ctx)
	if err != nil {
		return err
	}
	doubt := ""
	if now.After(last.Horizon) {
		doubt = "when the gate last ran, " + last.At.UTC().Format(time.DateTime)
	} else if !server.IsZero() && now.Sub(server) > clock.Tolerance {
		doubt = "the database's clock, which says " + server.UTC().Format(time.DateTime)
	}
	today := now.UTC().Format(time.DateOnly)
	if doubt != "" && g.options.AcceptDate != today && g.options.AcceptDate != now.Local().Format(time.DateOnly) {
		return fmt.Errorf("this machine's clock says %s UTC, which is far ahead of %s. A wrong time would end cooling-offs and refill caps. "+
			"Set the clock right or, if it is, start once with --accept-date %s", now.UTC().Format(time.DateTime), doubt, today)
	}
	c.NotBefore(recorded)
	c.NotBefore(last.At)
	return nil
}

// keepTime notes each minute that the gate runs. At a leap it draws the horizon in, so that a restart does not accept it.
func (g *Gate) keepTime() {
	var noted time.Time
	c, leapt, failures := g.options.Clock, false, failureLog{g, "the time could not be noted", ""}
	for ok := c != nil; ok; ok = g.pause() {
		now, leap := g.Now(), c.Leap()
		g.ledger.StandBack(leap > 0)
		if leapt == (leap > 0) && (leapt || now.Sub(noted) < time.Minute) {
			continue
		}
		horizon := now.Add(longestStop)
		if leap > 0 {
			horizon = now.Add(min(leap/2, longestStop))
			g.options.Log.Error(g.leapt().Error())
		} else if leapt {
			g.options.Log.Info("the clock is right again")
		}
		err := g.ledger.SetNote(clockNote, sighting{now, horizon}, forGood)
		if failures.note(err); err == nil {
			noted, leapt = now, leap > 0
		}
	}
}

// leapt says so while the wall clock is not believed. The gate then cannot know what has expired.
func (g *Gate) leapt() error {
	if g.options.Clock == nil {
		return nil
	}
	leap := g.options.Clock.Leap()
	if leap == 0 {
		return nil
	}
	return action.Because(action.Unavailable, "the gate's clock has leapt %s ahead, so it does nothing. Its operator can set the clock right or, if it is, restart the gate with --accept-date %s",
		leap.Round(time.Minute), g.options.Now().Add(leap).UTC().Format(time.DateOnly))
}
