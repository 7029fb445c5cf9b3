package treasury_test

import (
	"testing"
	"time"

	fake "github.com/countersign-gate/countersign/internal/connector/treasury/treasurytest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestLostPaymentIsFoundSettledReturnedAndPaidAgain(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.bank.Set(func(b *fake.Behaviour) { b.Faults, b.Lagging = []fake.Fault{fake.LoseReply, fake.Reject}, true })
	id := f.pay("unknown", "INV-1").ID
	f.Restart()
	f.bank.Set(func(b *fake.Behaviour) { b.Lagging = false })
	f.eventually("submitted", id)
	f.bank.Change(0, func(o *fake.Order) { o.Status = "completed" })
	f.eventually("succeeded", id)
	f.Restart()
	f.bank.Change(0, func(o *fake.Order) { o.Status = "returned" })
	f.eventually("returned reported account closed", id)
	f.propose("denied duplicate", "INV-1")
	f.want(1, 2)

	f.release(id)
	again := f.pay("submitted", "INV-1").ID
	f.bank.Change(1, func(o *fake.Order) { o.Status = "completed" })
	f.eventually("succeeded", again)
	f.Await("returned", "alice", id)
	f.want(2, 1)
	f.Verify("alice")
}

func TestPaymentThatPeopleCalledFailedIsPaidAfterAll(t *testing.T) {
	t.Parallel()
	f := start(t)
	id := f.pay("submitted", "INV-1").ID
	f.release(id)
	f.bank.Change(0, func(o *fake.Order) { o.Status = "completed" })
	f.eventually("succeeded", id)
	f.propose("denied duplicate", "INV-1")
	f.Verify("alice")
}

func TestSignedPaymentWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	f := start(t)
	id := f.propose("held", "INV-1")
	f.CrashWhileSigning(gatetest.AfterApproval, "alice", id)
	f.bank.Set(func(b *fake.Behaviour) { b.RetryAfter = "600" })
	f.bank.Requests()
	f.Restart()
	for deadline := time.Now().Add(time.Minute); len(f.bank.Requests()) == 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the gate never asked")
		}
	}
	f.bank.Set(func(b *fake.Behaviour) { b.RetryAfter = "" })
	f.eventually("submitted", id)
	f.want(1, 1)
}
