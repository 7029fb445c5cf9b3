package gate

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/state"
)

func TestOnlyLargeCallsWaitForATurn(t *testing.T) {
	for range cap(turns) {
		turns <- struct{}{}
	}
	checked := make(chan int)
	for _, size := range []int{1 << 20, 100} {
		go func() {
			checkInTurn(&state.Call{Body: make([]byte, size)}, new(config.Config))
			checked <- size
		}()
		time.Sleep(20 * time.Millisecond)
	}
	first := <-checked
	for range cap(turns) {
		<-turns
	}
	if second := <-checked; first != 100 || second != 1<<20 || len(turns) != 0 {
		t.Errorf("checked %d bytes and then %d, leaving %d turns taken", first, second, len(turns))
	}
}
