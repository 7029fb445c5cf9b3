package admission

import (
	"sync"
	"sync/atomic"
	"time"
)

// An account is what one caller, or one source of strangers, has used.
type account struct {
	// paidUntil is when its requests so far would have ended, had they come evenly at its rate.
	paidUntil atomic.Int64
	places    atomic.Int64
	// starter is where a task's places are added up with those of its starter's other tasks.
	starter atomic.Pointer[atomic.Int64]
}

// wait returns how long it is until the account may make a request, which costs each. It may run a minute ahead.
func (a *account) wait(now, each time.Duration) time.Duration {
	return time.Duration(a.paidUntil.Load()) + each - now - time.Minute
}

func (a *account) charge(now, cost time.Duration) {
	for {
		until := a.paidUntil.Load()
		if a.paidUntil.CompareAndSwap(until, max(until, int64(now))+int64(cost)) {
			return
		}
	}
}

// accounts forgets those that owe and hold nothing, so its size follows the callers of the last minute.
type accounts[K comparable] struct {
	all sync.Map

	opening     sync.Mutex
	count, kept int
}

func (t *accounts[K]) of(key K, now time.Duration) *account {
	if a, ok := t.all.Load(key); ok {
		return a.(*account)
	}
	return t.open(key, now)
}

func (t *accounts[K]) open(key K, now time.Duration) *account {
	t.opening.Lock()
	defer t.opening.Unlock()
	if t.count > max(1024, 2*t.kept) {
		for key, value := range t.all.Range {
			if a := value.(*account); a.places.Load() == 0 && a.paidUntil.Load() < int64(now) {
				t.all.Delete(key)
				t.count--
			}
		}
		t.kept = t.count
	}
	a, known := t.all.LoadOrStore(key, new(account))
	if !known {
		t.count++
	}
	return a.(*account)
}
