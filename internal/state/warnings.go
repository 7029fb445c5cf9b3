package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/visible"
)

// warn notes what a signer should know of an action that is about to be held.
// An alarm costs the signer a touch of its own, so nothing ordinary may be one.
func (p *proposal) warn() {
	if _, unread := p.log.(*trialLog); unread { // a trial has no signer, and no warning changes a verdict
		return
	}
	p.payload.Alarms = slices.Clone(p.call.Alarms)
	if foresight := p.call.Foresight; foresight != nil {
		p.payload.Warnings = append(p.payload.Warnings, foresight.Warnings...)
	}
	deceptive := func(line op.Line) bool { return visible.Deceptive(line.Label) || visible.Deceptive(line.Value) }
	if slices.ContainsFunc(p.request.Lines(), deceptive) || visible.Deceptive(p.payload.Note) {
		p.alarm("hidden text: the request or the agent's note has invisible characters, which are spelt out like <U+200B>")
	}
	if payment := p.request.Payment; payment != nil {
		p.warnOfSource(payment)
		p.warnOfAccount(payment)
		p.warnOfTwins(payment)
		p.warnOfPaid(payment)
		p.warnOfSecondTry(payment)
	}
	if change := p.request.Change; change != nil && change.Override != nil {
		p.warnOfOverride(change.Override)
	}
	if change := p.request.Change; change != nil && change.Paid != nil {
		p.warnOfStrangers(change.Paid)
	}
	if change := p.request.Change; change != nil && change.Add != nil {
		changed := slices.DeleteFunc(slices.Clone(change.Add.Rows), func(row op.Row) bool { return len(row.Follows) == 0 })
		if len(changed) > 0 {
			p.alarm(fmt.Sprintf("changed account: %s had another account; confirm the new one by calling a number that you had before", suppliers(changed)))
		}
	}
	if change := p.request.Change; change != nil && change.Config != nil {
		p.warnOfMove(change.Config)
	}
}

func (p *proposal) warnOfMove(change *op.Reconfiguration) {
	next, err := p.compile(change.After)
	host := signature.RelyingParty(p.Config.Document.URL)
	if err == nil && signature.RelyingParty(next.Document.URL) != host && slices.ContainsFunc(p.Enrolled, func(key op.Key) bool { return key.Passkey != nil }) {
		p.alarm("new host: every passkey is tied to " + host + " and will stop working; only SSH keys and the recovery key could sign for new ones")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Config.Connectors)) {
		if _, vaulted := p.Config.Connectors[name].(op.Vaulted); vaulted && err == nil && next.Document.URL != p.Config.Document.URL {
			p.alarm("new url: the vault of " + name + " takes only signatures made at " + p.Config.Document.URL + "; empty it first, since nothing can leave it afterwards")
		}
	}
}

func suppliers(rows []op.Row) string {
	if len(rows) == 1 {
		return rows[0].Fields["name"]
	}
	return fmt.Sprintf("each of %d suppliers, such as %s,", len(rows), rows[0].Fields["name"])
}

func (p *proposal) alarm(text string) { p.payload.Alarms = append(p.payload.Alarms, text) }

func (p *proposal) caution(text string) { p.payload.Warnings = append(p.payload.Warnings, text) }

func (p *proposal) warnOfSecondTry(payment *op.Payment) {
	if claim := p.store.Claim(p.PaymentKeys(payment)[0]); claim != nil {
		if earlier := p.store.Action(claim.Action); earlier != nil && earlier.Dispatch() != nil && earlier.Reason() != nil && earlier.Reason().Code == action.Settled {
			p.caution("this invoice was sent before, in action " + earlier.ID.String() + ", which people settled as failed; check that the bank has not taken it up since")
		}
	}
}

func (p *proposal) warnOfAccount(payment *op.Payment) {
	entry := p.payeeEntry(p.tool, payment)
	switch {
	case entry == nil || p.store.Claim(p.facts.Payee) != nil:
	case entry.Follows != nil || p.store.Claim(p.facts.Supplier) != nil:
		p.alarm("changed account: this is the first payment to this account, and the supplier had another before")
	default:
		p.caution("this is the first payment to this account")
	}
}
