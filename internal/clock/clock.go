// Package clock holds the wall clock against the time that has really passed, so that setting it
// back prolongs nothing, and setting it ahead ends no cooling-off and refills no cap.
package clock

import (
	"sync"
	"sync/atomic"
	"time"
)

// Tolerance is how far the wall clock may be set ahead, in all, and still be believed.
const Tolerance = 5 * time.Minute

// A Clock follows the wall clock while that is plausible, and otherwise goes on by itself.
type Clock struct {
	wall   func() time.Time
	uptime func() time.Duration

	mu sync.Mutex
	// origin is the last reading that was taken on trust.
	origin reading
	latest atomic.Pointer[reading]
}

type reading struct {
	now    time.Time
	uptime time.Duration
	// taken has the process's monotonic time, which is cheap to read and stops while the machine sleeps.
	taken time.Time
	leap  time.Duration
}

// New starts from what the wall clock says.
func New(wall func() time.Time) *Clock { return newClock(wall, uptime) }

func newClock(wall func() time.Time, uptime func() time.Duration) *Clock {
	c := &Clock{wall: wall, uptime: uptime}
	c.NotBefore(wall())
	return c
}

// NotBefore moves the clock on to a time that is known to have come.
func (c *Clock) NotBefore(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.latest.Load(); last == nil || t.After(last.now) {
		c.origin = reading{now: t.Round(0), uptime: c.uptime(), taken: time.Now()}
		c.latest.Store(new(c.origin))
	}
}

// Now returns the time.
func (c *Clock) Now() time.Time {
	now, _ := c.read()
	return now
}

// Leap returns how far ahead the wall clock is while it is not believed, and otherwise zero.
func (c *Clock) Leap() time.Duration {
	_, leap := c.read()
	return leap
}

func (c *Clock) read() (now time.Time, leap time.Duration) {
	const lately = 100 * time.Millisecond
	wall, last := c.wall().Round(0), c.latest.Load()
	if since := wall.Sub(last.now); since >= 0 && since < lately && time.Since(last.taken) < lately {
		return wall, 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last, next := c.latest.Load(), reading{now: c.wall().Round(0), uptime: c.uptime(), taken: time.Now()}
	passed, running := next.uptime-last.uptime, next.uptime-c.origin.uptime
	const drift = 2000 // no quartz is out by more than one part in so many
	if ahead := next.now.Sub(c.origin.now.Add(running)); ahead > Tolerance+running/drift {
		next.now, next.leap = last.now.Add(passed), ahead
	} else if slow := last.now.Add(passed - passed/100); next.now.Before(slow) {
		next.now = slow // so that a wall clock that has been set back catches up in the end
	}
	c.latest.Store(&next)
	return next.now, next.leap
}
