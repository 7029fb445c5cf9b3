package state

import (
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
)

// Rehearse returns the reason for which a rail would deny one of these payments now, and not
// a while later: a cooling-off or a limit's window ends here after it does at the gate. It records nothing.
func (s *State) Rehearse(payments []Dossier, later time.Duration) *action.Reason {
	var then []*action.Reason
	for i, reason := range s.denials(payments, s.Now) {
		if reason == nil {
			continue
		}
		if then == nil {
			then = s.denials(payments, s.Now.Add(later))
		}
		if then[i] == nil {
			return reason
		}
	}
	return nil
}

func (s *State) denials(payments []Dossier, at time.Time) []*action.Reason {
	trial, meters := *s, trialMeters{s.store, map[action.Hash]int64{}}
	trial.Now, trial.store = at, meters
	reasons := make([]*action.Reason, len(payments))
	for i, d := range payments {
		p := trial.proposalOf(entry.Caller{Name: config.TheGate}, d)
		if reasons[i] = p.weighDossier(d); reasons[i] != nil {
			continue
		}
		for _, key := range p.facts.Sums {
			meters.open[key] += p.facts.Amount.Minor()
		}
		for _, key := range p.facts.Counts {
			meters.open[key]++
		}
	}
	return reasons
}

// trialMeters count a run's earlier payments against its later ones, and save nothing.
type trialMeters struct {
	Tables
	open map[action.Hash]int64
}

func (t trialMeters) Meter(key action.Hash) Meter {
	m := t.Tables.Meter(key)
	m.Open += t.open[key]
	return m
}
