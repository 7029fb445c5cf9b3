//go:build e2e

package faults

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// wantUnavailable ends the test unless err is a 503 with these words.
func wantUnavailable(t *testing.T, err error, words string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusServiceUnavailable || !strings.Contains(refusal.Error(), words) {
		t.Fatalf("got %v; want a 503 that says %q", err, words)
	}
}

// awaitOutage waits until the gate has turned requests away.
func (r *rig) awaitOutage() {
	r.t.Helper()
	enough := r.balancer.unavailable.Load() + 2*agents
	gatetest.Eventually(r.t, "the gate answered 503", func() bool { return r.balancer.unavailable.Load() >= enough })
}

func TestLogsDiskFills(t *testing.T) {
	t.Parallel()
	s, revive := setup{dir: t.TempDir()}, func() {}
	var small *disk
	if onPostgres() {
		c := newCluster(t, true)
		small, s.database, s.replicated, revive = c.disk, c.url, true, c.ensureUp // with no room for its own log, PostgreSQL gives up
	} else {
		small = newDisk(t, filepath.Join(s.dir, "data"))
		s.disk = small
	}
	r := newRig(t, s)
	l, by := r.startLoad(), r.startTask(t.Context(), "")
	l.progress(20)
	free := small.fill()
	r.awaitOutage()
	var q *request
	var err error
	gatetest.Eventually(t, "a call was turned away", func() bool { // a small write may still find room in a page
		q = r.journal.want(by, "note", "", 1)
		_, err = r.try(t.Context(), q)
		return err != nil
	})
	wantUnavailable(t, err, "room on its disk")
	if r.journal.effectsOf(q) > 0 {
		t.Fatal("a call that could not be recorded was sent")
	}
	if status, _ := r.get(t.Context(), "/healthz"); status != http.StatusOK {
		t.Fatalf("the process did not outlive the fault: %d", status)
	}
	// A crash on top of it leaves recovery to be done as well.
	r.replicas[0].kill()
	free()
	revive()
	r.replicas[0].start()
	r.ask(t.Context(), q)
	l.progress(20)
	r.check()

	// And with no restart.
	free = small.fill()
	r.awaitOutage()
	free()
	revive()
	l.progress(20)
	l.stop()
	r.checkAtRest()
}

// A kill leaves the page cache whole, so only this shows that nothing is sent or answered unless a sync has succeeded.
func TestSyncFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{program: rigged})
	p, q := r.replicas[0], r.fresh("note")
	if onPostgres() { // the log is not on the gate's disk, but a bank file is
		q = r.fresh("pay")
		sprung := r.arm("before approved", "unsync")
		r.await(carriedOut(r, q), client.Failed)
		sprung()
	} else {
		sprung := r.arm("before running", "unsync")
		_, err := r.try(t.Context(), q)
		sprung()
		wantUnavailable(t, err, "check the database")
	}
	if r.bank.collect(); r.journal.effectsOf(q) > 0 {
		t.Fatal("what could not be synced was sent")
	}
	p.kill()
	p.start()
	r.ask(t.Context(), q)
	r.await(carriedOut(r, r.fresh("pay")), client.Succeeded)
	r.checkAtRest()
}

func TestOutboxsDiskFills(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := newRig(t, setup{dir: dir, disk: newDisk(t, filepath.Join(dir, "bank")), program: rigged})
	// First there is no room to stage the file, and then none to register it.
	for _, point := range []string{"before approved", "sending"} {
		q, sprung := r.fresh("pay"), r.arm(point, "pause")
		walked := meanwhile(func() string { return carriedOut(r, q) })
		p := sprung()
		p.awaitPause()
		free := r.disk.fill()
		p.wake()
		r.await(walked(), client.Failed)
		r.checkAtRest()
		if free(); point == "sending" {
			r.await(carriedOut(r, r.journal.want(q.task, "pay", q.key, 1)), client.Succeeded)
		}
	}
	r.checkAtRest()
}

func TestPostgresRestarts(t *testing.T) {
	needPostgres(t)
	t.Parallel()
	c := newCluster(t, false)
	r := newRig(t, setup{database: c.url, replicated: true})
	l := r.startLoad()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGQUIT} {
		l.progress(20)
		c.stop(signal)
		r.awaitOutage()
		if status, body := r.get(t.Context(), "/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "check the database") {
			t.Fatalf("with no database, /readyz answers %d %s", status, body)
		}
		c.ensureUp()
		r.check()
	}
	l.progress(20)
	l.stop()
	r.checkAtRest()
	if recoveries := strings.Count(c.logged(), "automatic recovery in progress"); recoveries < 2 {
		t.Errorf("PostgreSQL recovered from %d crashes; want 2", recoveries)
	}
}
