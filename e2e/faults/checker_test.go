//go:build e2e

package faults

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A promise is something that must hold after any fault.
type promise string

const (
	nothingLost promise = "every acknowledged entry is there"
	oneHistory  promise = "all checkpoints agree"
	intentFirst promise = "every effect has an earlier durable intent"
	atMostOnce  promise = "every effect happens at most once"
	signedFirst promise = "whatever needs signatures had them"
	withinCaps  promise = "no cap is passed"
	trueOutcome promise = "a recorded outcome is the true one"
	verifies    promise = "verify passes"
	serves      promise = "the gate serves again"
)

type violation struct {
	promise promise
	detail  string
}

// A checker holds the gate to the journal.
type checker struct {
	*rig
	log mirror
	// unplaced are effects of requests that have had no answer yet, so that their action is not known.
	unplaced []effect
	// done has the requests that took effect, taken their business keys, and spent each task's use of each tool.
	done  map[*request]bool
	taken map[[2]string]*request
	spent map[[2]string]int64

	anchored  map[string]bool
	protected int64
	// kept is the latest checkpoint that has been checked.
	kept                 string
	answers, checkpoints int
}

func newChecker(r *rig) *checker {
	return &checker{
		rig: r, log: mirror{stories: map[string]*story{}, underWay: map[string]bool{}, reached: map[string]int{}},
		done: map[*request]bool{}, taken: map[[2]string]*request{}, spent: map[[2]string]int64{}, anchored: map[string]bool{},
	}
}

// check ends the test if a promise has been broken. Load may go on meanwhile.
func (r *rig) check() {
	r.t.Helper()
	r.report(r.checker.inspect(true))
}

// checkAtRest is check for when all clients have had their answers. It waits for what is under way, and also compares outcomes.
func (r *rig) checkAtRest() {
	r.t.Helper()
	gatetest.Eventually(r.t, "nothing was approved or running", func() bool { return !r.checker.catchUp() || len(r.checker.log.underWay) == 0 })
	r.bank.collect()
	r.check()
	r.report(r.checker.compareOutcomes())
}

func (r *rig) report(violations []violation) {
	r.t.Helper()
	for _, v := range violations[:min(len(violations), 10)] {
		r.t.Errorf("not so that %s: %s", v.promise, v.detail)
	}
	if len(violations) > 0 {
		r.t.Fatalf("%d violations with -seed %d", len(violations), *seed)
	}
}

// inspect checks all that is new in the journal. Only with whole set does it read the whole log again, for `verify`.
func (c *checker) inspect(whole bool) []violation {
	for _, p := range c.replicas {
		if p.address.Load() != nil {
			c.hearFrom(p)
		}
	}
	c.readAnchor()
	// The records are taken first, so that the log has to hold them all.
	records := c.journal.take()
	c.catchUp()
	for _, a := range records.answers {
		if _, recorded := c.log.when(a.id, a.step); !recorded {
			c.journal.broken(nothingLost, "a client was told that %s was %s", a.id, a.step)
		}
	}
	for _, checkpoint := range records.checkpoints {
		c.compare(checkpoint)
	}
	c.answers, c.checkpoints = c.answers+len(records.answers), c.checkpoints+len(records.checkpoints)
	c.placeEffects(records.effects)
	if whole {
		c.verify()
	}
	c.journal.write(func() {
		records.violations, c.journal.violations = append(records.violations, c.journal.violations...), nil
	})
	return records.violations
}

// hearFrom waits until a replica is ready, and takes its checkpoint.
func (c *checker) hearFrom(p *replica) {
	log, err := persist(p.through(), c.journal, func(ctx context.Context) (*client.Log, error) {
		if status, body := c.get(ctx, "/readyz"); status != http.StatusOK {
			return nil, fmt.Errorf("/readyz: %d %s", status, body)
		}
		return c.people["erin"].Log(ctx)
	})
	if c.mustCount("a checkpoint", err); err == nil {
		c.journal.saw(log.Checkpoint)
	}
}

// readAnchor takes the checkpoints that are new there, and returns the largest size that it has ever found.
func (c *checker) readAnchor() int64 {
	gatetest.Check(c.t, filepath.WalkDir(c.path("anchor"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || c.anchored[path] {
			return err
		}
		content, _ := os.ReadFile(path) // one that is being written, or was cut short by a kill, is no checkpoint
		if checkpoint, err := audit.Open(content, c.logKey); err == nil {
			c.anchored[path], c.protected = true, max(c.protected, checkpoint.Size)
			c.journal.saw(string(content))
		}
		return nil
	}))
	return c.protected
}

// catchUp brings the mirror to the end of the log, and reports whether it could.
func (c *checker) catchUp() bool {
	for {
		page, err := persist(c.t.Context(), c.journal, func(ctx context.Context) (*client.EventPage, error) {
			return c.people["erin"].Events(ctx, client.EventQuery{From: c.log.size})
		})
		for i := 0; err == nil && i < len(page.Events); i++ {
			err = c.log.add(page.Events[i])
		}
		if err != nil {
			c.journal.broken(nothingLost, "the log does not go on from entry %d: %v", c.log.size, err)
		}
		if err != nil || !page.More {
			return err == nil
		}
	}
}

func (c *checker) compare(signed string) {
	checkpoint, err := audit.Open([]byte(signed), c.logKey)
	if err != nil || checkpoint.Size > c.log.size || must(tlog.TreeHash(checkpoint.Size, &c.log)) != tlog.Hash(checkpoint.Root) {
		c.journal.broken(oneHistory, "the log of %d entries does not begin with this one (%v):\n%s", c.log.size, err, signed)
		return
	}
	c.kept = signed
}

// verify has the release binary check an export against a checkpoint from before it.
func (c *checker) verify() {
	dir := c.path("export")
	defer os.RemoveAll(dir)
	log, err := persist(c.t.Context(), c.journal, func(ctx context.Context) (*client.Log, error) { return c.people["erin"].Export(ctx, dir) })
	if err != nil {
		c.journal.broken(verifies, "there is no export: %v", err)
		return
	}
	c.journal.saw(log.Checkpoint)
	gatetest.Check(c.t, os.WriteFile(c.path("kept"), []byte(c.kept), 0o600))
	if out, err := c.command(release, "verify", dir, "--key", c.logKey, "--checkpoint", "kept").CombinedOutput(); err != nil {
		c.journal.broken(verifies, "%v: %s", err, out)
	}
}

// get fetches a path that needs no token. The status is 0 if there is no answer.
func (r *rig) get(ctx context.Context, path string) (status int, body string) {
	response, err := r.balancer.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodGet, gateURL+path, nil)))
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(readAll(response.Body))
}
