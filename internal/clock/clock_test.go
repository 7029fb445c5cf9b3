package clock

import (
	"testing"
	"testing/synctest"
	"time"
)

const year = 365 * 24 * time.Hour

// A machine has a wall clock that is out by skew, and has slept for a while.
type machine struct {
	*Clock
	t           *testing.T
	skew, slept time.Duration
}

func onMachine(t *testing.T, test func(*machine)) {
	synctest.Test(t, func(t *testing.T) {
		m, booted := &machine{t: t}, time.Now()
		m.Clock = newClock(func() time.Time { return time.Now().Add(m.skew + m.slept) }, func() time.Duration { return time.Since(booted) + m.slept })
		test(m)
	})
}

func (m *machine) want(out, leap time.Duration) {
	m.t.Helper()
	if got := m.Now().Sub(time.Now().Add(m.slept)); got != out || m.Leap() != leap {
		m.t.Fatalf("the clock is out by %s and sees a leap of %s; want %s and %s", got, m.Leap(), out, leap)
	}
}

func TestLeapIsNotBelievedAndCanBeUndone(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.skew = year
		m.want(0, year)
		time.Sleep(48 * time.Hour)
		m.want(0, year)
		m.skew = 0
		m.want(0, 0)
	})
}

func TestSmallStepsAheadAddUp(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.skew = 4 * time.Minute
		m.want(4*time.Minute, 0)
		m.skew = 8 * time.Minute
		m.want(4*time.Minute, 8*time.Minute)
	})
}

func TestSleepIsNoLeap(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.slept = 72 * time.Hour
		m.want(0, 0)
	})
}

func TestTimeGoesOnAfterAStepBack(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.skew = -time.Hour
		m.want(0, 0)
		time.Sleep(100 * time.Minute)
		m.want(-time.Minute, 0)
		time.Sleep(100 * time.Hour)
		m.want(-time.Hour, 0)
		m.skew = 0
		m.want(0, 0)
	})
}

func TestTimeGoesOnFromTheLog(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.NotBefore(time.Now().Add(year))
		m.NotBefore(time.Now().Add(-year))
		time.Sleep(100 * time.Minute)
		m.want(year-time.Minute, 0)
	})
}
