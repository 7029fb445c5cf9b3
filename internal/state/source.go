package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

// A SourceFile is a file that a payment names, as the gate has just read it.
type SourceFile struct {
	op.Source
	Content []byte
	// Disagreements say where a page differs from its XML.
	Disagreements []string
	// Doubts says where a plain PDF does not bear a payment out, and names the account that it shows in place of the payment's.
	Doubts func(*op.Payment) (doubts []string, otherAccount string)
	// Fault is set, and nothing else, when the file is there and cannot be read.
	Fault error
}

// SourceKey is the claim that has the index of the entry that keeps a file, and the mark of the payments that named it.
func (h *Head) SourceKey(sum action.Hash) action.Hash { return h.key("source", sum.String()) }

func (p *proposal) readSource() *action.Reason {
	switch file := p.call.Source; {
	case file == nil || p.request.Payment == nil:
	case file.Fault != nil:
		return action.Because(action.InvalidArgument, "source: %v", file.Fault)
	default:
		p.payload.Source = &file.Source
		p.keepSource()
	}
	return nil
}

// keepSource puts the file in the log, once, in an entry of its own so that an action stays small.
func (p *proposal) keepSource() {
	p.facts.Source = p.SourceKey(p.payload.Source.SHA256)
	if kept := p.store.Claim(p.facts.Source); kept == nil || kept.Free {
		p.record(entry.Facts{Kept: &entry.Kept{Digest: p.facts.Source}}, entry.Payload{Document: p.call.Source.Content})
		p.facts.Action = action.NewID(p.Size, p.call.Entropy) // an id holds the index of its entry
	}
}

// seenKey is shared by tasks that see each other's actions, so that one may read and the next pay.
func (s *State) seenKey(agent entry.Caller, seen op.Sighting) action.Hash {
	return s.keyed("seen", scopeOf(Principal{Caller: agent, Run: s.taskOf(agent)}), string(seen))
}

func (p *proposal) seen(what op.Sighting) *Claim {
	return p.store.Claim(p.seenKey(p.call.Caller, what))
}

func (p *proposal) warnOfSource(payment *op.Payment) {
	source := p.payload.Source
	named, _ := contract.Values(p.request.Args, "source")
	switch {
	case source == nil && named == nil:
		p.caution("not checked against an invoice: the agent named no source")
	case source == nil:
		p.caution(fmt.Sprintf("not checked against an invoice: the agent named %q, which no inbox has", op.Abbreviate(named[0], 100)))
	case source.Stated == nil:
		p.caution("not checked against an e-invoice: the source is a plain PDF, so compare it with the payment yourself")
		doubts, other := p.call.Source.Doubts(payment)
		if p.payload.Warnings = append(p.payload.Warnings, doubts...); other != "" {
			p.alarm("another account: the PDF does not show this account, but " + other)
		}
	default:
		p.warnOfStated(source.Stated, payment)
	}
	p.warnOfHiding(payment, named)
	if source == nil || source.Stated == nil {
		p.warnOfEvasion(payment)
	}
	if source == nil {
		return
	}
	for _, disagreement := range p.call.Source.Disagreements {
		p.alarm("page and XML disagree: " + disagreement)
	}
	p.facts.Marks = append(p.facts.Marks, p.facts.Source)
	for _, twin := range p.log.Marked(p.facts.Source, 1) {
		if payment.Part == 0 {
			p.payload.Twin = twin.ID
			p.alarm(fmt.Sprintf("likely duplicate: the same file is the source of an earlier payment, which is %s: %s", twin.State, twin.Title()))
		}
	}
}

func (p *proposal) warnOfStated(stated *op.Stated, payment *op.Payment) {
	if len(stated.IBANs) == 0 {
		p.caution("the invoice states no IBAN, so the account is not checked against it")
		resembles := func(name string) bool {
			return name != "" && slices.ContainsFunc([]string{payment.Name, payment.Supplier}, func(listed string) bool {
				return strings.Contains(op.FoldName(name), op.FoldName(listed)) || strings.Contains(op.FoldName(listed), op.FoldName(name))
			})
		}
		if !resembles(stated.Seller) && !resembles(stated.Payee) {
			p.alarm(fmt.Sprintf("another supplier: the invoice is from %q, and nothing in it names this payee", stated.Seller))
		}
	}
	given, _ := contract.Values(p.request.Args, "reference")
	if sent := append(given, "Invoice "+payment.Invoice)[0]; !strings.Contains(op.FoldName(sent), op.FoldName(stated.Reference)) {
		p.caution(fmt.Sprintf("the invoice asks for the reference %q, which the payment does not carry", stated.Reference))
	}
}

// warnOfHiding also goes by what the task has read, so that naming no source, or another, hides nothing.
func (p *proposal) warnOfHiding(payment *op.Payment, named []string) {
	if source := p.payload.Source; source != nil && source.Hidden != nil {
		// Not quoted here, since the agent is told of alarms.
		p.alarm("hidden text: the invoice has words that a reader would not see, which can be orders to the agent")
		return
	}
	for _, name := range append(named, payment.Invoice) {
		if read := p.seen(op.Hiding(name)); read != nil {
			p.alarm("hidden text: the invoice has words that a reader would not see, which can be orders to the agent; it was read in action " + read.Action.String())
			return
		}
	}
}

// warnOfEvasion finds a payment that would have been denied had it named the e-invoice that its task read.
func (p *proposal) warnOfEvasion(payment *op.Payment) {
	read := p.seen(op.Numbered(payment.Invoice))
	asked := func(account string) bool { return p.seen(op.Asking(payment.Invoice, payment.Amount, account)) != nil }
	if read != nil && payment.Part == 0 && !asked(payment.To) && !asked("") {
		p.alarm("differs from its invoice: an e-invoice with this number asks for another amount or account, or for nothing; it was read in action " + read.Action.String())
	}
}
