package sepa

import (
	"cmp"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// A sighting is a booking in one statement. Two statements may tell of one booking, but one never does so twice.
type sighting struct {
	statement int
	event     event
	day       day
}

func (b *booking) sighting() sighting { return sighting{b.statement, b.event, b.day} }

func (m *matcher) booking(b *booking) {
	if b.reference == "" {
		for _, p := range m.batch(b) {
			m.book(b, p)
		}
	} else if p := m.single(b); p != nil {
		m.book(b, p)
	}
}

const notPlain = "it is neither a debit nor a booked return"

// single returns the payment that a booking is of. An invoice that was paid again has several with one reference.
func (m *matcher) single(b *booking) *payment {
	all := m.payments(b.reference)
	if len(all) == 0 {
		return nil
	}
	named := filter(all, func(p *payment) bool { return b.run == "" || b.run == p.run })
	fitting := filter(named, func(p *payment) bool { return b.differs(p) == "" })
	for _, p := range fitting {
		if (b.event == debited || b.event == returned) && p.seen != b.sighting() && m.told(p, b.event, b.day) {
			if later := fitting[0]; later != p && later.state.Unsettled() && b.day >= later.left {
				m.note("%s is known, and of %s. If the bank booked %s on that day too, settle it by hand.", b, p, later)
			}
			return p
		}
	}
	var why string
	switch {
	case len(named) == 0:
		named, why = all, "it is of the run "+b.run
	case b.event == unclear:
		why = notPlain
	case len(fitting) == 0:
		why = b.differs(named[0])
	case slices.ContainsFunc(fitting[1:], func(earlier *payment) bool { return !m.past(earlier, fitting[0], b) }):
		named, why = fitting, "it could also be of an earlier payment of that invoice"
	default:
		return fitting[0]
	}
	m.note("%s names %s, but %s, so nothing was moved. Check it with the bank; if it is right, settle the payment by hand.", b, named[0], why)
	return nil
}

// past reports whether an earlier payment is over, so that a booking which fits both is of the later one.
// Around the day on which the later one left, only the bank's own word closes the earlier one.
func (m *matcher) past(earlier, later *payment, b *booking) bool {
	switch {
	case earlier.state.Unsettled(), b.day == undated:
		return false
	case b.event == returned && earlier.state != action.Failed:
		// People may have marked it as returned before the money was back.
		_, back := m.toldBy(earlier, returned, b.day)
		return back
	case b.day > later.left+slack:
		return true
	case earlier.state == action.Failed:
		// Some banks debit a line that they reject, and credit it again.
		return b.event != returned && b.day >= later.left && m.told(earlier, rejected, undated)
	}
	_, out := m.toldBy(earlier, debited, b.day)
	_, back := m.toldBy(earlier, returned, b.day-1)
	return out || back
}

// batch returns the payments that a booking without details is of: a block or the whole file, with or without the lines that failed.
func (m *matcher) batch(b *booking) []*payment {
	run := m.run(b.run)
	if len(run) == 0 {
		m.note("%s names %s, which is no run of this account, so nothing was moved.", b, b.run)
		return nil
	}
	scopes := map[string][]*payment{"": run}
	for _, p := range run {
		if p.block != "" {
			scopes[p.block] = append(scopes[p.block], p)
		}
	}
	var fitting [][]*payment
	for block, all := range scopes {
		if b.block != "" && b.block != block {
			continue
		}
		for _, lines := range [][]*payment{all, filter(all, func(p *payment) bool { return p.state != action.Failed })} {
			if len(lines) > 0 && b.differs(lines...) == "" && (counts(b.count, len(lines)) || counts(b.count, len(all))) &&
				!slices.ContainsFunc(fitting, func(found []*payment) bool { return slices.Equal(found, lines) }) {
				fitting = append(fitting, lines)
			}
		}
	}
	if len(fitting) > 1 { // blocks of one sum differ in their days
		fitting = slices.DeleteFunc(fitting, func(lines []*payment) bool { return lines[0].due > b.day+slack })
	}
	why := "it fits no one block of the file"
	switch {
	case b.event == unclear:
		why = notPlain
	case len(fitting) == 1:
		return fitting[0]
	case len(fitting) == 0 && scopes[b.block] != nil:
		why = cmp.Or(b.differs(scopes[b.block]...), "it has another number of payments")
	}
	m.note("%s names the run %s, but %s, so nothing was moved. Import the bank's status report or the batch's details (camt.054), then this file again.", b, b.run, why)
	return nil
}

// book applies a booking to the payment that it is of.
func (m *matcher) book(b *booking, p *payment) {
	again := p.seen == b.sighting()
	p.seen = b.sighting()
	switch {
	case b.event == accepted:
		m.accept(p)
	case !again && m.told(p, b.event, b.day):
	case b.event == debited:
		m.debit(b, p, again)
	case p.state != action.Returned:
		if p.state == action.Failed {
			// What comes back has left. Were it still failed, its debit could come later and make it paid.
			m.tell(p, settled, undated, op.Outcome{State: action.Succeeded})
		}
		m.tell(p, returned, b.day, op.Outcome{State: action.Returned, Message: "the money came back" + because(b.reason)})
	case b.day != undated:
		if first, back := m.toldBy(p, returned, max(b.day, m.today+slack)); back {
			m.note("%s names %s, which came back on %s already. Check it with the bank.", b, p, first)
		}
	}
}

func (m *matcher) debit(b *booking, p *payment, again bool) {
	if p.state.Unsettled() || p.state == action.Failed {
		m.pay(p, debited, b.day)
		return
	}
	if !again && (b.day == undated || m.told(p, debited, undated)) {
		return // without a day, one booking cannot be told from another
	}
	first, out := m.toldBy(p, debited, max(b.day, m.today+slack))
	if again {
		first, out = b.day, true
	}
	switch {
	case out:
		m.alarm("DEBITED TWICE: %s was debited on %s, and also on %s. Ask the bank at once to recall one.", p, first, b.day)
	case p.state == action.Returned:
		if on, back := m.toldBy(p, returned, b.day-1); back {
			m.alarm("DEBITED TWICE: %s came back on %s, and was debited again on %s. Do not pay the invoice again.", p, on, b.day)
		}
	default:
		if !m.told(p, settled, undated) {
			m.note("%s is of %s, which was settled before. Check that it is the only debit.", b, p)
		}
		m.pay(p, debited, b.day)
	}
}
