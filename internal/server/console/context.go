package console

import (
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

const sourcesShown, originsShown = 5, 4

// addContext adds what the gate knows beyond the action itself.
func (c console) addContext(x *exchange, p *actionPage, b gate.Briefing) (err error) {
	if p.Twin, err = c.twinOf(x, b); err != nil {
		return err
	}
	if b.Task != nil {
		p.Task = new(c.newTaskRow(b.Task))
		sources, err := c.gate.Sources(x.Context(), x.who, b.Action, sourcesShown+1)
		if err != nil {
			return err
		}
		origins, err := door.Origins(x.Context(), c.gate, x.who, b.Action)
		if err != nil {
			return err
		}
		shown := min(len(origins), originsShown)
		p.Origins, p.MoreOrigins = origins[:shown], origins[shown:]
		p.MoreSources = len(sources) > sourcesShown
		if p.Sources, err = c.rows(x, sources[:min(len(sources), sourcesShown)]); err != nil {
			return err
		}
	}
	if p.Payment != nil && b.Proposed.Hold != nil {
		last, err := c.gate.LastPayment(x.Context(), x.who, b.Action)
		if err != nil {
			return err
		}
		p.History = historyOf(last, b.Request.Payment)
	}
	if !p.Open {
		return nil
	}
	room, err := c.gate.Room(x.Context(), b)
	for _, use := range room {
		if use.Per == 0 {
			p.Caps = append(p.Caps, limitName(use.Limit))
		} else {
			p.Rooms = append(p.Rooms, newGauge(limitName(use.Limit), use))
		}
	}
	return err
}

// A history has no Last for a supplier who has never been paid.
type history struct{ Last *lastPayment }

type lastPayment struct {
	ID, Amount, Account, Invoice string
	State                        action.State
	At                           time.Time
	SameAccount                  bool
}

// historyOf returns nil where the last payment can no longer be read, rather than say that there was none.
func historyOf(last *state.Action, now *op.Payment) *history {
	if last == nil {
		return &history{}
	}
	request, err := last.Request()
	if err != nil || request.Payment == nil {
		return nil
	}
	then := request.Payment
	return &history{&lastPayment{last.ID.String(), then.Amount.Grouped(), iban.Group(then.To), then.Invoice, last.State, last.Proposal().Time, then.To == now.To}}
}
