//go:build e2e

package faults

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const year = 365 * 24 * time.Hour

// setClock sets a replica's wall clock off by so much, whether or not it runs. The machine's own is never touched.
func (p *replica) setClock(off time.Duration) {
	gatetest.Check(p.rig.t, replace(p.rig.path(p.data+".clock"), []byte(off.String())))
}

// wantBarred ends the test unless the host is still cooling off and the daily cap still used up.
func (r *rig) wantBarred(by *task) {
	r.t.Helper()
	r.expect(r.t.Context(), "denied cooling_off", r.journal.want(by, "isolate", "host", 1))
	r.expect(r.t.Context(), "denied limit_exceeded", r.journal.want(by, "daily", "", 1))
}

func barredRig(t *testing.T) (*rig, *task) {
	r := newRig(t, setup{program: rigged, replicated: true})
	r.govern(t.Context(), "gate.list_add.hosts", `{"host":"host"}`)
	q := r.fresh("daily")
	r.expect(t.Context(), "succeeded", q)
	r.wantBarred(q.task)
	return r, q.task
}

func TestClockStepsBack(t *testing.T) {
	t.Parallel()
	r, by := barredRig(t)
	ctx := t.Context()
	expired := r.expect(ctx, "held", r.journal.want(by, "lapse", "", 1))
	r.await(expired, client.Expired)
	// Nothing is recorded when a task runs out, so the log's own time cannot keep it ended.
	brief := r.startTask(ctx, "1s")
	over := func(p *replica) bool {
		_, err := brief.Tools(p.through())
		refusal, refused := errors.AsType[*client.Error](err)
		return refused && refusal.Status == http.StatusUnauthorized
	}
	for _, p := range r.replicas {
		gatetest.Eventually(t, "the task ran out", func() bool { return over(p) })
	}
	wantNothingRevived := func() {
		t.Helper()
		for _, p := range r.replicas {
			if !over(p) {
				t.Fatal("a task that had run out is running again")
			}
		}
		_, err := r.decide(ctx, "alice", approve, expired)
		gatetest.WantError(t, err, "bad_signature expired")
		r.wantBarred(by)
		r.await(carriedOut(r, r.fresh("pay")), client.Succeeded)
		r.checkAtRest()
	}
	for _, off := range []time.Duration{-2 * time.Second, -year} {
		for _, p := range r.replicas {
			p.setClock(off)
		}
		wantNothingRevived()
	}
	for _, p := range r.replicas {
		p.kill()
		p.start()
	}
	wantNothingRevived()
	// A step back that is well borne cannot be seen from outside. A leap shows that the shifts reach the process.
	r.replicas[0].setClock(year)
	_, err := r.try(r.replicas[0].through(), r.journal.want(by, "note", "", 1))
	wantUnavailable(t, err, "clock")
}

func TestClockLeapsAYearAhead(t *testing.T) {
	t.Parallel()
	r, by := barredRig(t)
	p, ctx := r.replicas[0], t.Context()
	waiting := r.expect(ctx, "held", r.journal.want(by, "pay", "", 1))
	leap := func() {
		t.Helper()
		p.setClock(year)
		for _, q := range []*request{r.journal.want(by, "isolate", "host", 1), r.journal.want(by, "daily", "", 1)} {
			_, err := r.try(p.through(), q)
			wantUnavailable(t, err, "--accept-date")
		}
		if status, body := r.get(p.through(), "/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "set the clock right") {
			t.Fatalf("/readyz answers %d %s", status, body)
		}
	}
	leap()
	for _, other := range r.replicas[1:] {
		r.expect(other.through(), "denied cooling_off", r.journal.want(by, "isolate", "host", 1))
	}
	p.setClock(0)
	r.checkAtRest()
	r.wantBarred(by)

	// A restart does not make the leap right.
	leap()
	p.kill()
	if p.launch(); p.listens() || !strings.Contains(p.logged(), "start once with --accept-date") {
		t.Fatal("the gate started a year ahead, or named no remedy")
	}
	p.setClock(0)
	p.start()
	r.wantBarred(by)
	r.signOff(ctx, "pay", waiting)
	r.await(waiting, client.Succeeded)
	r.checkAtRest()
}

func TestOperatorAcceptsALeap(t *testing.T) {
	t.Parallel()
	r, _ := barredRig(t)
	for _, p := range r.replicas {
		p.kill()
		p.setClock(year)
	}
	r.journal.write(func() { r.journal.ahead = year })
	for _, p := range r.replicas {
		p.start("--accept-date", time.Now().Add(year).UTC().Format(time.DateOnly))
	}
	r.signIn()
	by := r.startTask(t.Context(), "")
	r.expect(t.Context(), "succeeded", r.journal.want(by, "isolate", "host", 1))
	r.expect(t.Context(), "succeeded", r.journal.want(by, "daily", "", 1))
	r.checkAtRest()
}
