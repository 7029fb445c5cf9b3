package rail_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/state"
)

// counting counts the requests on a route, and loses none.
func (f *firm) counting(route string) *atomic.Int64 {
	var n atomic.Int64
	f.rail.Intercept(func(r *http.Request, _ func()) bool {
		if r.URL.Path == route {
			n.Add(1)
		}
		return false
	})
	return &n
}

func TestSignedPaymentsWaitForARailThatIsDown(t *testing.T) {
	f := start(t)
	f.rail.Stop()
	f.Restart()
	f.Govern("erin", "gate.list_add.payees", fabrikam)
	id := f.propose(stranger, "1.00", "D-1")
	f.signMeanwhile(id)
	f.becomes(f.As("erin"), "approved", id)
	f.rail.Restart()
	f.Await("submitted", "erin", id)
	f.WantPaid(stranger + " 1.00")
}

func TestACoolingOffThatEndsLaterAtTheRailCostsNoSignature(t *testing.T) {
	f := start(t, "cooling_off: 0s", "cooling_off: 24h")
	f.rail.Stop()
	f.Govern("erin", "gate.list_add.payees", fabrikam)
	f.Advance(25 * time.Hour)
	f.rail.Restart()
	f.waitsForTheRail(24*time.Hour, f.propose(northwind, "1.00", "C-1"), f.propose(stranger, "2.00", "C-2"))
	f.WantPaid(northwind + " 1.00, " + stranger + " 2.00")
}

func TestAWindowThatEndsLaterAtTheRailCostsNoSignature(t *testing.T) {
	f := start(t, "total: 50000.00 EUR", "total: 100.00 EUR")
	first := f.pay("submitted", northwind, "50.00", "W-1")
	f.rail.Stop()
	f.Govern("erin", "gate.settle", settlement("succeeded", first))
	f.Advance(25 * time.Hour)
	f.rail.Restart()
	// Each would pass by itself.
	f.waitsForTheRail(24*time.Hour, f.propose(northwind, "40.00", "W-2"), f.propose(contoso, "41.00", "W-3"))
	f.WantPaid(northwind+" 50.00", northwind+" 40.00, "+contoso+" 41.00")
}

func (f *firm) waitsForTheRail(lag time.Duration, ids ...string) {
	f.t.Helper()
	rehearsals, files := f.counting(link.Rehearsals), f.filesInOutbox()
	f.signMeanwhile(ids...)
	f.eventually("the run is rehearsed again", func() bool { return rehearsals.Load() > 1 })
	if f.filesInOutbox() != files {
		f.t.Fatal("the run did not wait")
	}
	f.Advance(lag)
	f.Await("submitted", "erin", ids[len(ids)-1])
}

func TestGateAndRailFindBackToOneConfiguration(t *testing.T) {
	f := start(t)
	f.bring("succeeded", f.unsignedChange("gate.apply", f.edited("each: 20000.00", "each: 10.00")))
	f.Govern("erin", "gate.apply", f.edited("each: 20000.00", "each: 500.00"))
	f.railSays("A call to gate.apply was refused (changed)")
	f.pay("failed upstream limit_exceeded", northwind, "100.00", "B-1")

	f.Govern("erin", "gate.apply", f.edited("each: 20000.00", "each: 10.00"))
	wanted, err := f.As("erin").Call(t.Context(), "gate.apply", []byte(f.edited()))
	check(t, err)
	f.Sign("held", "alice", wanted.ID)
	f.Sign("succeeded", "erin", wanted.ID)
	f.pay("submitted", northwind, "100.00", "B-1")
	f.WantPaid(northwind + " 100.00")
}

func TestEachPaymentOfARunHasItsOwnOutcome(t *testing.T) {
	f := start(t)
	f.bringSigned("submitted", f.forgePayment(northwind, "1.00", "E-1"), "alice")
	twice, once := f.propose(northwind, "1.00", "E-1"), f.propose(contoso, "2.00", "E-2")
	_, err := f.TrySign("alice", twice, once)
	check(t, err)
	f.Await("failed upstream the rail refused it (duplicate)", "erin", twice)
	f.Await("submitted", "erin", once)
	f.WantPaid(northwind+" 1.00", contoso+" 2.00")
}

func TestALostReplyIsAskedForAgain(t *testing.T) {
	f := start(t)
	var lost atomic.Bool
	f.rail.Intercept(func(r *http.Request, serve func()) bool {
		if r.URL.Path != link.Deliveries || lost.Swap(true) {
			return false
		}
		serve()
		return true
	})
	f.pay("submitted", northwind, "1.00", "L-1")
	f.WantPaid(northwind + " 1.00")
}

func TestUnknownIsResolvedByAskingTheRail(t *testing.T) {
	f := start(t)
	arrived, never := f.propose(northwind, "1.00", "U-1"), f.propose(contoso, "2.00", "U-2")
	f.rail.Intercept(func(r *http.Request, _ func()) bool {
		return r.URL.Path == link.Deliveries || r.URL.Path == link.Inquiries
	})
	f.signMeanwhile(arrived)
	f.signMeanwhile(never)
	f.becomes(f.As("erin"), "unknown", arrived)
	f.becomes(f.As("erin"), "unknown", never)
	f.rail.Intercept(func(r *http.Request, _ func()) bool { return r.URL.Path == link.Inquiries })
	late := func(want string, d *state.Delivery) { f.bring(want, d.Actions[0], d.Signatures...) }
	late("submitted", f.stolen(arrived))
	f.rail.Intercept(nil)
	f.mirrors("submitted", arrived)
	f.mirrors("failed", never)
	late("denied withdrawn", f.stolen(never))
	f.WantPaid(northwind + " 1.00")

	// Both can be given up and paid anew, though the gate takes the rail's late word for the bank's.
	for _, id := range []string{never, arrived} {
		f.Govern("erin", "gate.settle", settlement("failed", id))
	}
	f.pay("submitted", northwind, "3.00", "U-1")
	f.pay("submitted", contoso, "4.00", "U-2")
	f.WantPaid(northwind+" 3.00", contoso+" 4.00")
	f.rail.Verify("erin")
	f.Verify("erin")
}

func TestACrashAtTheGatePaysOnce(t *testing.T) {
	f := start(t)
	var want []string
	for i, at := range []gatetest.Fault{gatetest.AfterApproval, gatetest.AfterStaging, gatetest.AfterDispatch, gatetest.AfterRelease, gatetest.AfterOutcome} {
		amount := fmt.Sprintf("%d.00", i+1)
		id := f.propose(northwind, amount, "K-"+amount)
		f.CrashWhileSigning(at, "alice", id)
		f.Restart()
		f.Await("submitted", "erin", id)
		want = append(want, northwind+" "+amount)
	}
	f.WantPaid(want...)
}

func TestANewRailDoesNotSpeakForTheOld(t *testing.T) {
	f := start(t)
	id := f.propose(northwind, "1.00", "N-1")
	f.CrashWhileSigning(gatetest.AfterRelease, "alice", id)
	f.rail.Intercept(func(*http.Request, func()) bool { return true })
	f.Restart()
	f.rail.Found(f.Gate)
	f.rail.Intercept(nil)
	f.Await("unknown", "erin", id)
	inquiries := f.counting(link.Inquiries)
	f.asTimePasses("the new rail has been asked twice", func() bool { return inquiries.Load() > 1 })
	f.Await("unknown", "erin", id)
	f.WantPaid(northwind + " 1.00")
}

func TestACrashAtTheRailPaysOnce(t *testing.T) {
	f := start(t)
	var want []string
	for i := range 6 {
		at, kept, amount := int64(i/2+1), i%2 == 1, fmt.Sprintf("%d.00", i+1)
		id := f.propose(northwind, amount, "K-"+amount)
		var commits atomic.Int64
		f.rail.AroundCommit(func(commit func() error) error {
			switch n := commits.Add(1); {
			case n < at:
				return commit()
			case n == at && kept:
				return errors.Join(gatetest.ErrDisk, commit())
			}
			return gatetest.ErrDisk
		})
		f.signMeanwhile(id)
		f.eventually("the fault is reached", func() bool { return commits.Load() >= at })
		f.rail.Stop()
		f.rail.AroundCommit(nil)
		f.rail.Restart()
		f.becomes(f.rail.As("erin"), "submitted", id)
		f.mirrors("submitted", id)
		want = append(want, northwind+" "+amount)
	}
	f.WantPaid(want...)
	f.rail.Verify("erin")
}
