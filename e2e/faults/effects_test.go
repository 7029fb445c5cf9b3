//go:build e2e

package faults

import (
	"fmt"
	"maps"
	"time"

	"github.com/countersign-gate/countersign/client"
)

// placeEffects checks each effect as soon as its request has had an answer.
func (c *checker) placeEffects(effects []effect) {
	type placed struct {
		effect
		request   *request
		action    string
		approvals int
	}
	var ready []placed
	var ahead time.Duration
	effects, c.unplaced = append(c.unplaced, effects...), nil
	c.journal.write(func() {
		ahead = c.journal.ahead
		for _, e := range effects {
			q := c.journal.requests[e.nonce]
			if q == nil || q.tool != e.tool || q.cost != e.cost {
				c.journal.violations = append(c.journal.violations, violation{intentFirst, fmt.Sprintf("nobody asked for %+v", e)})
				continue
			} else if q.action == "" {
				c.unplaced = append(c.unplaced, e)
				continue
			}
			p := placed{effect: e, request: q, action: q.action}
			for _, at := range c.journal.approvals[q.action] {
				if at.Before(e.at) {
					p.approvals++
				}
			}
			ready = append(ready, p)
		}
	})
	for _, p := range ready {
		q, what := p.request, fmt.Sprintf("%s %s (action %s)", p.tool, p.nonce, p.action)
		// An intent that a crash lost and that was recorded anew bears a later time than the effect.
		if at, recorded := c.log.when(p.action, client.Running); !recorded || at.After(p.at.Add(ahead)) {
			c.journal.broken(intentFirst, "%s happened at %v, and is running from %v", what, p.at, at)
		}
		key, meter := [2]string{q.tool, q.key}, [2]string{q.tool, q.task.id}
		if first := c.taken[key]; first != nil {
			c.journal.broken(atMostOnce, "%s repeats %s, with the business key %s", what, first.nonce, q.key)
		}
		if p.approvals < terms[q.tool].quorum {
			c.journal.broken(signedFirst, "%s happened with %d signatures", what, p.approvals)
		}
		if c.spent[meter] += p.cost; c.spent[meter] > terms[q.tool].cap {
			c.journal.broken(withinCaps, "%s brings task %s to %d", what, q.task.id, c.spent[meter])
		}
		c.done[q], c.taken[key] = true, q
	}
}

// compareOutcomes holds what the log says of each request to what happened, and the gate's tables to its log.
func (c *checker) compareOutcomes() []violation {
	var found []violation
	for _, e := range c.unplaced {
		found = append(found, violation{intentFirst, fmt.Sprintf("%+v belongs to no action", e)})
	}
	c.journal.write(func() {
		for _, q := range c.journal.requests {
			state := c.log.state(q.action)
			open := state == client.Unknown && q.tool != "pay" // the staging folder always tells what became of a bank file
			if happened := state == client.Succeeded || state == client.Submitted; !open && !q.lied && (happened != c.done[q] || state == client.Unknown) {
				found = append(found, violation{trueOutcome, fmt.Sprintf("%s %s (action %s) is %s, and that it happened is %t", q.tool, q.nonce, q.action, state, c.done[q])})
			}
		}
	})
	c.catchUp()
	listed, err := c.people["erin"].Actions(c.t.Context(), client.Filter{})
	before := make([]string, len(listed)) // an expiry or a bank's report may still come between the reads
	for i, d := range listed {
		before[i] = c.log.state(d.ID)
	}
	c.catchUp()
	unlisted := maps.Clone(c.log.stories)
	for i, d := range listed {
		if delete(unlisted, d.ID); d.State != before[i] && d.State != c.log.state(d.ID) {
			found = append(found, violation{trueOutcome, fmt.Sprintf("action %s is shown as %s, and is %s in the log", d.ID, d.State, c.log.state(d.ID))})
		}
	}
	for id, s := range unlisted {
		if s.state != "" { // else it is a task
			found = append(found, violation{nothingLost, fmt.Sprintf("action %s is %s in the log, and is not listed", id, s.state)})
		}
	}
	if err != nil {
		found = append(found, violation{serves, "actions cannot be listed: " + err.Error()})
	}
	return found
}

// summary gives the figures of a run, and ends the test unless its load met every kind of answer.
func (c *checker) summary() string {
	c.t.Helper()
	effects := map[string]int{}
	for q := range c.done {
		effects[q.tool]++
	}
	for _, kind := range []string{"limit_exceeded", "duplicate", client.Refused, client.Cancelled, client.Submitted} {
		if c.log.reached[kind] == 0 || len(effects) < 4 {
			c.t.Fatalf("the load was too narrow: effects %v, reached %v", effects, c.log.reached)
		}
	}
	if c.answers == 0 || c.checkpoints == 0 || c.protected == 0 {
		c.t.Fatalf("too little was checked: %d acknowledgements and %d checkpoints, with %d entries anchored", c.answers, c.checkpoints, c.protected)
	}
	return fmt.Sprintf("%d entries; %d acknowledgements and %d checkpoints checked, %d of them from the anchor; %d requests cut off; effects %v; reached %v",
		c.log.size, c.answers, c.checkpoints, len(c.anchored), c.balancer.cut.Load(), effects, c.log.reached)
}
