package federation_test

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

// renamed is a new key as far as a key set can tell.
func renamed(id string) *issuertest.Key {
	return &issuertest.Key{ID: id, Private: issuertest.FirstKey().Private}
}

func TestRolloverAndWithdrawal(t *testing.T) {
	t.Parallel()
	f := start(t)
	old, next := f.V2(f.now).Token(), issuertest.NewKey()
	f.want(t, old, "app")
	f.Publish(issuertest.FirstKey(), next)
	f.want(t, next.Sign(f.V2(f.now)), "app")
	f.Publish(next)
	f.now = f.now.Add(time.Hour)
	f.want(t, old, "not one of the issuer's")
	f.want(t, next.Sign(f.V2(f.now)), "app")
}

func TestAFloodOfUnknownKeys(t *testing.T) {
	t.Parallel()
	f := start(t)
	flood := func() {
		var strangers sync.WaitGroup
		for i := range 20 {
			strangers.Go(func() { f.want(t, renamed(strconv.Itoa(i)).Sign(f.V2(f.now)), "not one of the issuer's") })
		}
		f.want(t, f.V2(f.now).Token(), "app")
		strangers.Wait()
	}
	flood()
	f.wantRequests(t, 3*2)

	next := renamed("next")
	f.Publish(issuertest.FirstKey(), next)
	f.now = f.now.Add(30 * time.Second)
	flood()
	f.want(t, next.Sign(f.V2(f.now)), "app")
	f.wantRequests(t, 4*2)
}

func TestAnIssuerThatIsDown(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Down.Store(true)
	for range 10 {
		f.want(t, f.V1(f.now).Token(), "unavailable")
	}
	f.wantRequests(t, 3)

	f.Down.Store(false)
	f.now = f.now.Add(30 * time.Second)
	f.want(t, f.V1(f.now).Token(), "app")

	f.Close()
	f.now = f.now.Add(23 * time.Hour)
	f.want(t, f.V1(f.now).Token(), "app")
	f.now = f.now.Add(time.Hour)
	f.want(t, f.V1(f.now).Token(), "unavailable: the token's issuer could not be asked for its keys: it cannot be reached")
}
