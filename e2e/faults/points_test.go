//go:build e2e

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// arm lays a trap at a failpoint: kill, pause, fail or unsync. The function that it returns waits for a process to spring it.
func (r *rig) arm(point, fault string) (sprung func() *replica) {
	gatetest.Check(r.t, replace(r.path("traps", point), []byte(fault)))
	return func() *replica {
		r.t.Helper()
		var marks []string
		gatetest.Eventually(r.t, "a process came to the point "+point, func() bool {
			marks = must(filepath.Glob(r.path("traps", "sprung by *")))
			return len(marks) > 0
		})
		gatetest.Check(r.t, os.Remove(marks[0]))
		return r.replicas[slices.IndexFunc(r.replicas, func(p *replica) bool { return strings.HasSuffix(marks[0], " "+strconv.Itoa(p.cmd.Process.Pid)) })]
	}
}

func commits(states ...string) (points []string) {
	for _, state := range states {
		points = append(points, "before "+state, "after "+state)
	}
	return points
}

// A path is one way for an action to go, with the failpoints along it.
type path struct {
	name, tool string
	points     []string
	// walk takes a request to its end, and returns its action.
	walk func(*rig, *request) string
	end  string
	// blind is set if the upstream cannot be asked what it has done.
	blind bool
}

// endAfter is unknown exactly where the gate cannot know: it must neither guess, nor give up on what it does know.
func (p path) endAfter(fault, point string) string {
	lost := []string{"after running"} // a process that lives on keeps an outcome until it can record it
	if fault == "kill" {
		lost = append(lost, "sending", "sent", "before "+p.end)
	}
	if p.blind && slices.Contains(lost, point) {
		return client.Unknown
	}
	return p.end
}

func carriedOut(r *rig, q *request) string { return r.carryOut(r.t.Context(), q) }
func asked(r *rig, q *request) string      { return r.ask(r.t.Context(), q).ID }

var paths = []path{
	{"call", "note", append(commits("running", "succeeded"), "sending", "sent"), carriedOut, client.Succeeded, true},
	{"signed call", "wire", append(commits("held", "approved", "running", "succeeded"), "staged", "sending", "sent"), carriedOut, client.Succeeded, true},
	{"call with a look-up", "refund", append(commits("running", "succeeded"), "sending", "sent"), carriedOut, client.Succeeded, false},
	{"payment", "pay", append(commits("held", "approved", "running", "submitted", "succeeded"), "staged", "sending", "sent", "clearing"), carriedOut, client.Succeeded, false},
	{"denial", "isolate", commits("denied"), asked, client.Denied, false},
	{"expiry", "lapse", commits("expired"), asked, client.Expired, false},
	{"refusal", "pay", commits("refused"), func(r *rig, q *request) string {
		id := asked(r, q)
		_, err := r.decide(r.t.Context(), "bob", refuse, id)
		r.mustCount("a refusal", err)
		return id
	}, client.Refused, false},
	{"withdrawal", "pay", commits("cancelled"), func(r *rig, q *request) string {
		id := asked(r, q)
		r.mustCount("a withdrawal", r.withdraw(r.t.Context(), q.task, id))
		return id
	}, client.Cancelled, false},
	{"doubt", "wire", commits("unknown"), func(r *rig, q *request) string {
		r.upstream.once(actsAndAnswers(500))
		return carriedOut(r, q)
	}, client.Unknown, false},
	{"failure", "wire", commits("failed"), func(r *rig, q *request) string {
		r.upstream.once(onlyAnswers(422))
		return carriedOut(r, q)
	}, client.Failed, true},
}

// atEachPoint walks each path once for each of its points, with the fault there.
func atEachPoint(t *testing.T, fault string, strikes func(point string) bool, mend func(*replica)) {
	t.Parallel()
	for _, path := range paths {
		parallel(t, path.name, func(t *testing.T) {
			r := newRig(t, setup{program: rigged})
			for _, point := range path.points {
				if !strikes(point) {
					continue
				}
				t.Log(point)
				q, sprung := r.fresh(path.tool), r.arm(point, fault)
				walked := meanwhile(func() string { return path.walk(r, q) })
				mend(sprung())
				r.await(walked(), path.endAfter(fault, point))
				r.checkAtRest()
			}
		})
	}
}

func TestKillAtEachStateChange(t *testing.T) {
	atEachPoint(t, "kill", func(string) bool { return true }, func(p *replica) {
		p.awaitDeath()
		p.start()
	})
}

// Before a commit the write is lost, and after it only the result is.
func TestEachCommitFails(t *testing.T) {
	atEachPoint(t, "fail", func(point string) bool { return strings.Contains(point, " ") }, func(*replica) {})
}

func TestUploaderTakesTheFileJustBeforeACrash(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{program: rigged})
	r.bank.silent.Store(true)
	q, sprung := r.fresh("pay"), r.arm("sent", "pause")
	walked := meanwhile(func() string { return carriedOut(r, q) })
	p := sprung()
	p.awaitPause()
	r.bank.collect()
	if r.journal.effectsOf(q) != 1 {
		t.Fatal("the bank did not get the file before the crash")
	}
	p.kill()
	p.start()
	r.await(walked(), client.Submitted)
	r.expect(t.Context(), "denied duplicate", r.journal.want(q.task, "pay", q.key, 2))
	r.checkAtRest()
}
