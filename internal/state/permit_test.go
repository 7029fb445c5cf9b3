package state

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
)

func TestPermitIsSpentOnce(t *testing.T) {
	permit := newPermit(action.ID{1}, new(config.Tool), new(op.Request), nil, nil)
	var spent atomic.Int64
	var spenders sync.WaitGroup
	for range 100 {
		spenders.Go(func() {
			if _, err := permit.Spend(); err == nil {
				spent.Add(1)
			}
		})
	}
	if spenders.Wait(); spent.Load() != 1 {
		t.Fatalf("the permit was spent %d times", spent.Load())
	}
}

func TestHomemadePermitIsWorthless(t *testing.T) {
	if order, err := new(Permit).Spend(); err == nil {
		t.Fatalf("got %+v", order)
	}
}
