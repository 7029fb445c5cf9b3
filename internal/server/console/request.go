package console

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

type paymentLead struct{ Amount, Payee string }

// A comparison sets what a list holds beside what it would hold.
type comparison struct {
	OldTitle, NewTitle string
	Old, New           []fact
}

// describe shows every line of a request once: in the lead if it belongs there, and otherwise among the facts.
func (p *actionPage) describe(r *op.Request) {
	lines := r.Lines()
	leads := func(label, value string) {
		if at := slices.Index(lines, op.Line{Label: label, Value: value}); at >= 0 {
			lines = slices.Delete(lines, at, at+1)
		}
	}
	if payment := r.Payment; payment != nil {
		p.Payment = &paymentLead{payment.Amount.Grouped(), payment.Name}
		leads("amount", p.Payment.Amount)
		leads("payee", payment.Name)
	}
	if r.Summary != "" {
		p.Title = brief(r.Summary)
	}
	if change := r.Change; change != nil {
		p.Title = brief(r.Title())
		switch key := cmp.Or(change.Enrol, change.Recover); {
		case key != nil:
			p.Fingerprint = fingerprintOf(key)
			leads("fingerprint", p.Fingerprint)
		case change.Config != nil:
			p.Title, p.Changes = "Change the configuration", op.Differences(change.Config.Before, change.Config.After)
			for _, words := range p.Changes {
				leads("change", words)
			}
		case change.Settle != nil:
			p.Settles = change.Settle.Actions
			lines = slices.DeleteFunc(lines, func(line op.Line) bool { return !idIn(line.Label).IsZero() })
			if p.MaySign && change.Settle.Outcome == action.Failed {
				p.Consequence = "Once this is signed, each of these can be proposed again."
			}
		case change.Add != nil:
			for _, row := range change.Add.Rows {
				p.Comparisons = append(p.Comparisons, compare(row)...)
			}
			if rows := change.Add.Rows; len(rows) == 1 && rows[0].Retires != "" {
				p.Title = text("Change the "+rows[0].Kind()+" of ") + text(rows[0].Fields["supplier"])
				leads("iban", iban.Group(rows[0].Key))
				leads("old account, which goes", iban.Group(rows[0].Retires))
			}
		}
	}
	for _, line := range lines {
		p.Facts = append(p.Facts, newFact(labelOf(r, line), line.Value))
	}
}

// labelOf dresses the labels that the gate itself chose. An argument's name stays as it is spelt.
func labelOf(r *op.Request, line op.Line) string {
	switch {
	case r.Payment == nil && r.Change == nil && r.Summary == "":
		return line.Label
	case r.Summary != "":
		name, member, _ := strings.Cut(line.Label, ".")
		if _, err := strconv.Atoi(member); err == nil { // an item of a list
			member = ""
		}
		return capitalised(strings.TrimSpace(strings.ReplaceAll(name, "_", " ") + " " + member))
	case line.Label == "iban" || line.Label == "bic":
		return strings.ToUpper(line.Label)
	case r.Change != nil && r.Change.Paid != nil: // the label has an invoice's number
		return capitalised(line.Label)
	}
	return capitalised(strings.ReplaceAll(line.Label, "_", " "))
}

// idIn returns the zero ID for text that is not one.
func idIn(s string) action.ID {
	id, _ := action.ParseID(s)
	return id
}

func fingerprintOf(key *op.Key) string {
	if key.Passkey != nil {
		return key.Passkey.Fingerprint()
	}
	var ssh signature.SSHKey
	if ssh.UnmarshalText([]byte(key.SSH)) != nil {
		return ""
	}
	return ssh.Fingerprint()
}

func compare(row op.Row) (comparisons []comparison) {
	name := newFact("", row.Fields["supplier"])
	for _, old := range row.Follows {
		title := "Old account, which stays"
		if old == row.Retires {
			title = "Old account, which goes"
		}
		comparisons = append(comparisons, comparison{title, "New account", []fact{newFact("", old), name}, []fact{newFact("", row.Key), name}})
	}
	if row.Replaces != nil {
		values := func(fields map[string]string) (facts []fact) {
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				facts = append(facts, newFact(name, fields[name]))
			}
			return facts
		}
		comparisons = append(comparisons, comparison{"On the list before", "After this change", values(row.Replaces), values(row.Fields)})
	}
	return comparisons
}
