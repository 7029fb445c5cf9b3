package gate

import (
	"time"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/ingest"
)

const (
	checkpointEvery = time.Minute
	longestBackOff  = time.Minute
	eventsInBatch   = 1000
)

// A shipper sends the log to one destination. It only reads the log, so an outage costs the gate nothing.
type shipper struct {
	g    *Gate
	spec config.SentinelSpec
	rule *ingest.Rule
	// Each has its own back-off, so that a fault in one stream does not stop the other.
	events, checkpoints lane
}

// A lane paces one kind of delivery.
type lane struct {
	failures      failureLog
	last          time.Time
	wait, backOff time.Duration
}

func (g *Gate) keepShipping() {
	var s *shipper
	for ok := !g.View().IsRail() && g.lead(); ok; ok = g.pause() && g.lead() {
		for more := true; more && g.stopping.Err() == nil && g.ledger.Leads(); {
			spec := g.View().Config.Document.Audit.Sentinel
			if spec == nil {
				break
			}
			if s == nil || s.spec != *spec {
				s = &shipper{g: g, spec: *spec, rule: ingest.New(*spec, g.Now)}
				s.events.failures = failureLog{g, "events are not reaching Sentinel; they wait in the log", ""}
				s.checkpoints.failures = failureLog{g, "checkpoints are not reaching Sentinel", ""}
			}
			more = false
			s.try(&s.events, 0, func() (err error) { more, err = s.shipEvents(); return err })
			s.try(&s.checkpoints, checkpointEvery, s.shipCheckpoint)
		}
	}
}

// try delivers if the lane is due, and then has it rest.
func (s *shipper) try(l *lane, rest time.Duration, deliver func() error) {
	if since := s.g.Now().Sub(l.last); since >= 0 && since < l.wait || s.rule.Throttled() {
		return
	}
	l.last = s.g.Now()
	err := deliver()
	if s.g.stopping.Err() != nil {
		return
	}
	if l.failures.note(err); err != nil {
		l.backOff = min(max(2*l.backOff, time.Second), longestBackOff)
		l.last, l.wait = s.g.Now(), l.backOff
		return
	}
	if l.backOff > 0 {
		s.g.options.Log.Info("shipping to Sentinel works again")
	}
	l.wait, l.backOff = rest, 0
}

// shipEvents sends one batch. The count is kept only afterwards, so a crash can repeat a batch and never skip one.
func (s *shipper) shipEvents() (more bool, err error) {
	g, view := s.g, s.g.View()
	shipped, err := g.ledger.Shipped(g.stopping, s.spec.Rule)
	if err != nil || shipped >= view.Size {
		return false, err
	}
	events, err := g.events(g.stopping, view, shipped, eventsInBatch)
	if err != nil {
		return false, err
	}
	taken, err := s.rule.SendEvents(g.stopping, events)
	if err != nil {
		return false, err
	}
	shipped += int64(taken)
	return shipped < view.Size, g.ledger.SaveShipped(s.spec.Rule, shipped)
}

func (s *shipper) shipCheckpoint() error {
	g, protection := s.g, s.g.Protection()
	shipped, err := g.ledger.Shipped(g.stopping, s.spec.Rule)
	if err != nil {
		return err
	}
	view := g.View() // taken last, so that neither count is past its size
	signed, err := g.signCheckpoint(view)
	if err != nil {
		return err
	}
	root, err := view.Tree.Root()
	if err != nil {
		return err
	}
	c := event.Checkpoint{
		Time: g.Now().UTC().Truncate(time.Microsecond), Gate: view.Config.Document.Name, Log: view.OwnKeys().Origin(), Size: view.Size, Root: root.String(),
		Note: string(signed), Protected: protection.Protected, Shipped: shipped, Frozen: !view.Freeze.IsZero(),
	}
	for _, k := range protection.Keepers {
		if k.Problem != "" {
			c.Failing = append(c.Failing, k.Name)
		}
	}
	return s.rule.SendCheckpoint(g.stopping, c)
}
