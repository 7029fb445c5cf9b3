package sepa

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/sepa/statement"
	"github.com/countersign-gate/countersign/internal/op"
)

// A verdict is a status, with what it takes from the levels around it.
type verdict struct {
	code      string
	reasons   []string
	duplicate bool
}

// narrow returns the verdict on a part of what v is about.
func (v verdict) narrow(s statement.Status) verdict {
	part := verdict{code: cmp.Or(s.Code, v.code), reasons: slices.Concat(s.Reasons, v.reasons)}
	if v.code == "RJCT" && meanings[part.code] == received {
		part.code = v.code // a sound line is not paid out of a rejected file
	}
	part.duplicate = part.code == "RJCT" && (v.duplicate || isDuplicate(s.Reasons, s.Remark) || !explained(s.Reasons) && isDuplicate(v.reasons, ""))
	return part
}

// rest returns the verdict on the payments that a level does not list, given the parts that it does.
// Where a part could not be matched, any of them might be its exception.
func (v verdict) rest(level statement.Status, parts []verdict, unmatched bool) verdict {
	if unmatched && meanings[v.code] == paid {
		v.code = "ACSP"
	}
	if !explained(level.Reasons) && slices.ContainsFunc(parts, func(part verdict) bool { return part.duplicate }) {
		v.duplicate = true // banks stop at the first line that they have seen before
	}
	return v
}

// report matches a pain.002. Each payment takes the narrowest status that covers it.
func (m *matcher) report(r *statement.Report) {
	id, _ := runIn(r.ID)
	run := m.run(id)
	if len(run) == 0 {
		m.strayReport(r)
		return
	}
	if !describes(r.Status, run) {
		m.note("A report on the run %s gives another count or sum than its %d payments of %s, so nothing was moved. Check that the bank got the file unchanged.", id, len(run), sumOf(run))
		return
	}
	s := &standing{matcher: m, id: id, payments: run, verdicts: map[*payment]verdict{}}
	group := verdict{}.narrow(r.Status)
	for _, block := range r.Blocks {
		s.block(block, group.narrow(block.Status))
	}
	s.cover(run, group.rest(r.Status, s.parts, s.unmatched))
	ofNames := meanings[group.code].ofName() || slices.ContainsFunc(s.parts, func(v verdict) bool { return meanings[v.code].ofName() })
	if !s.listed && (meanings[group.code] == otherName || slices.ContainsFunc(s.parts, func(v verdict) bool { return meanings[v.code] == otherName })) {
		m.note("The bank could not confirm every payee's name in the run %s. See its report before you release the file at the bank.", id)
	}
	for _, p := range run {
		if v := s.verdicts[p]; !ofNames || meanings[v.code] != received { // there, PDNG is of the check
			m.status(p, v)
		}
	}
}

// standing collects one report's verdicts on a run.
type standing struct {
	*matcher
	id       string
	payments []*payment
	verdicts map[*payment]verdict
	// parts has the verdict of every block and line, and unmatched says that one of them fitted no payment.
	parts     []verdict
	unmatched bool
	// listed says that a name has been noted.
	listed bool
}

func (s *standing) cover(payments []*payment, v verdict) {
	for _, p := range payments {
		if _, covered := s.verdicts[p]; !covered {
			s.verdicts[p] = v
		}
	}
}

func (s *standing) block(block statement.Block, v verdict) {
	id := strings.ToUpper(block.ID)
	payments := filter(s.payments, func(p *payment) bool { return p.block == id && id != "" })
	scope, unnamed := payments, id == "" || id == "NOTPROVIDED" || id == s.id
	if unnamed {
		scope = s.payments
		if len(filter(scope, func(p *payment) bool { return p.block != scope[0].block })) == 0 {
			payments = scope
		}
	}
	if len(scope) == 0 || len(payments) > 0 && !describes(block.Status, payments) {
		s.note("A report on the run %s has a block %.40q whose id, count or sum is not the file's, so that block moved nothing. Check that the bank got the file unchanged.", s.id, block.ID)
		s.cover(payments, verdict{})
		s.parts, s.unmatched = append(s.parts, v), true
		return
	}
	if len(payments) == 0 && len(block.Lines) == 0 && meanings[v.code] != received {
		s.note("A report on the run %s does not say which block it means. Ask the bank.", s.id)
		s.unmatched = true
	}
	byReference := map[string]*payment{}
	for _, p := range scope {
		byReference[p.reference] = p
	}
	var lines []verdict
	for _, line := range block.Lines {
		lines = append(lines, v.narrow(line.Status))
		s.line(line, byReference[referenceIn(line.ID)], lines[len(lines)-1])
	}
	s.parts = append(append(s.parts, v), lines...)
	if block.Code != "" || v.code == "RJCT" && block.Reasons != nil { // or else the group's verdict, which is not known until its last block
		s.cover(payments, v.rest(block.Status, lines, s.unmatched))
	}
}

func (s *standing) line(line statement.Line, p *payment, v verdict) {
	switch {
	case p == nil:
		s.note("A report on the run %s has a line %.40q that is not in the file. Check that the bank got the file unchanged.", s.id, line.ID)
		s.unmatched = true
	case line.Amount.Given() && !is(line.Amount, p.amount), cmp.Or(line.Debtor, p.from) != p.from, cmp.Or(line.Creditor, p.to) != p.to:
		s.alarm("A report gives another amount or account for %s, so it was not moved. Check that the bank got the file unchanged.", p)
		s.verdicts[p] = verdict{}
	case meanings[line.Code] == otherName:
		s.note("The bank could not confirm the payee's name for %s: %s. Check the account with the supplier before you release the file at the bank.", p, nameChecks[line.Code])
		s.verdicts[p], s.listed = verdict{}, true
	case line.Code == "" && line.Reasons != nil && v.code != "RJCT":
		s.note("A report gives a reason but no status for %s, so it was not moved. Ask the bank whether it was rejected.", p)
		s.verdicts[p] = verdict{}
	default:
		s.verdicts[p] = v
	}
}

// describes reports whether the count and sum that a status gives are those of the payments.
func describes(s statement.Status, payments []*payment) bool {
	return counts(s.Count, len(payments)) && (!s.Amount.Given() || is(s.Amount, sumOf(payments)))
}

func counts(text string, want int) bool {
	count, _ := strconv.Atoi(text)
	return text == "" || count == want
}

// strayReport notes the payments that a report on some other file names.
func (m *matcher) strayReport(r *statement.Report) {
	ids := []string{r.ID}
	for _, block := range r.Blocks {
		ids = append(ids, block.ID)
		for _, line := range block.Lines {
			if reference := referenceIn(line.ID); reference != "" && len(m.payments(reference)) > 0 {
				m.note("A report names %s, but is on a file %.40q that it was not in, so it was not moved.", m.payments(reference)[0], r.ID)
			}
		}
	}
	if id, _ := runIn(ids...); id != "" {
		m.note("A report on the file %.40q is on no run of this account, so nothing was moved.", r.ID)
	}
}

func (m *matcher) status(p *payment, v verdict) {
	switch meaning := meanings[v.code]; {
	case v.code == "", meaning.ofName():
	case meaning == received:
		m.accept(p)
	case meaning == paid:
		if (p.state.Unsettled() || p.state == action.Failed) && !m.told(p, settled, undated) {
			m.pay(p, settled, undated)
		}
	case meaning != refused:
		m.note("A report on the run %s has the status %.8q, which moves nothing. Ask the bank what it means.", p.run, v.code)
	case v.duplicate:
		m.note("The bank refused the run %s, or a part of it, as a duplicate. So it has had a first copy, and nothing is marked as failed. If no debit follows, ask the bank.", p.run)
	case m.told(p, rejected, undated):
	case p.state == action.Succeeded:
		m.note("A report rejects %s, which has been paid. If the money does not come back, the rejection was of another upload.", p)
	case p.state != action.Returned:
		m.tell(p, rejected, undated, op.Outcome{State: action.Failed, Message: "the bank rejected the payment" + because(v.reasons...)})
	}
}
