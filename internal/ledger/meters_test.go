package ledger_test

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/state"
)

// A tally has the instants at which a meter went up by one.
type tally []int64

func (y tally) at(instant int64) (n int64) {
	for _, rise := range y {
		if rise <= instant {
			n++
		}
	}
	return n
}

// Many readings share an instant, and filings, restarts, failed commits and other replicas come between them.
func TestMetersAgreeWithAPlainTally(t *testing.T) {
	f := open(t)
	replicas := make([]*ledger.Ledger, map[bool]int{false: 1, true: 3}[f.Shared()])
	check(t, f.Close())
	var clock atomic.Int64
	clock.Store(f.gate.Now().Add(time.Hour).UnixMicro())
	f.options.Now = func() time.Time { return time.UnixMicro(clock.Load()) }
	restart := func(i int) {
		f.Ledger = replicas[i]
		f.reopen(t)
		replicas[i] = f.Ledger
	}
	for i := range replicas {
		restart(i)
	}
	random, tallies := rand.New(rand.NewPCG(7, 9)), map[action.Hash]tally{}
	for step := range 900 {
		if frozen := step/100%3 == 2; !frozen && random.IntN(3) == 0 {
			clock.Add(random.Int64N(4))
		}
		if random.IntN(300) == 0 {
			clock.Add(200)
		}
		i, meter, fault := random.IntN(len(replicas)), action.Hash{byte(random.IntN(3))}, random.IntN(80)
		if random.IntN(150) == 0 {
			restart(i)
		}
		const lost, keptInSilence = 0, 1
		f.gate.AroundCommit(map[int]func(func() error) error{
			lost:          func(func() error) error { return gatetest.ErrDisk },
			keptInSilence: func(commit func() error) error { return errors.Join(gatetest.ErrDisk, commit()) },
		}[fault])
		l, now := replicas[i], int64(0)
		err := l.Do(func(s *state.State) {
			now = s.Now.UnixMicro()
			for _, window := range []int64{1, 2, 30, 250} {
				if got, want := l.Tables().MeterAt(meter, time.UnixMicro(now-window)).Spent, tallies[meter].at(now-window); got != want {
					t.Errorf("step %d: %d µs ago the meter stood at %d; want %d", step, window, got, want)
				}
			}
			m := l.Tables().Meter(meter)
			m.Spent++
			l.Tables().SaveMeter(meter, m)
			if knock(s); step%17 == 0 {
				for other := range 260 { // enough to bring a filing on
					l.Tables().SaveMeter(action.Hash{9, byte(other), byte(other >> 8)}, m)
				}
			}
		})
		if fault != lost {
			tallies[meter] = append(tallies[meter], now)
		}
		if fault > keptInSilence {
			check(t, err)
			checkReaders(t, l, meter, tallies[meter], now-random.Int64N(400), now)
		}
		if t.Failed() {
			t.Fatal("at step", step)
		}
	}
}

func checkReaders(t *testing.T, l *ledger.Ledger, meter action.Hash, want tally, from, now int64) {
	t.Helper()
	ends, err := l.Readings(t.Context(), meter, time.UnixMicro(from), time.UnixMicro(now))
	if check(t, err); ends[0].Spent != want.at(from) || ends[1].Spent != want.at(now) {
		t.Errorf("the readings are %v; want %d and %d", ends, want.at(from), want.at(now))
	}
	instants, meters, until, err := l.Stretch(t.Context(), meter, from)
	check(t, err)
	for at := from; at <= min(until, now); at++ {
		for len(instants) > 1 && instants[1] <= at {
			instants, meters = instants[1:], meters[1:]
		}
		if meters[0].Spent != want.at(at) {
			t.Fatalf("a stretch has %d at %d; want %d", meters[0].Spent, at, want.at(at))
		}
	}
}
