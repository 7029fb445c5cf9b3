package cli

import (
	"fmt"
	"strings"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

// describeSource adds what the gate itself read in a payment's invoice, and the payment that this one may repeat.
func describeSource(d *client.Detail, add func(label, value string)) {
	if source := d.SourceFile; source != nil {
		add("the gate read", fmt.Sprintf("%s, sha256 %s", source.File, source.SHA256))
		if s := source.Stated; s == nil {
			add("  which is", "a plain PDF of "+op.Count(source.Pages, "page", "pages"))
		} else {
			add("  its number", s.Number)
			add("  its amount due", s.Amount)
			add("  not payable", s.NotPayable)
			add("  its accounts", strings.Join(s.IBANs, ", "))
			add("  its seller", s.Seller)
			add("  its payee", s.Payee)
			add("  its buyer", s.Buyer)
			add("  its due date", s.DueDate)
			add("  its reference", s.Reference)
		}
		add("  to see it", fmt.Sprintf("countersign show %s --source FILE", d.ID))
	}
	// So much text could push the payment off the screen.
	const most, longest = 5, 400
	for _, hidden := range d.Hidden[:min(len(d.Hidden), most)] {
		where := "in the XML"
		if hidden.Page > 0 {
			where = fmt.Sprint("on page ", hidden.Page)
		}
		add("HIDDEN TEXT", fmt.Sprintf("%s, %s: %q", where, hidden.How, op.Abbreviate(hidden.Text, longest)))
	}
	if len(d.Hidden) > most {
		add("HIDDEN TEXT", fmt.Sprintf("and %d more; `countersign show %s --json` has all", len(d.Hidden)-most, d.ID))
	}
	if twin := d.Twin; twin != nil {
		add("earlier payment", twin.Title)
		add("  which is", fmt.Sprintf("%s: action %s, proposed %s", twin.State, twin.ID, when(twin.Proposed)))
		add("  its source", twin.SourceFile)
	}
}

// sourceNotes is describeSource in a few words, for a listing.
func sourceNotes(d *client.Detail) (notes []string) {
	switch request, err := op.ParseRequest([]byte(d.Request)); {
	case err != nil || request.Payment == nil:
	case d.SourceFile == nil:
		notes = append(notes, "not checked against an invoice")
	case d.SourceFile.Stated == nil:
		notes = append(notes, "plain PDF "+op.Abbreviate(d.SourceFile.File, 60))
	default:
		notes = append(notes, "checked against "+op.Abbreviate(d.SourceFile.File, 60))
	}
	if len(d.Hidden) > 0 {
		notes = append(notes, fmt.Sprintf("HIDDEN TEXT %q", op.Abbreviate(d.Hidden[0].Text, 60)))
	}
	if d.Twin != nil {
		notes = append(notes, fmt.Sprintf("may repeat %s, which is %s", d.Twin.ID, d.Twin.State))
	}
	return notes
}

func (c *invocation) saveSource(gate *client.Client, d *client.Detail, path string) error {
	content, err := gate.Source(c, d)
	if err == nil {
		err = save(path, content)
	}
	if err == nil {
		c.note("Saved %s as %s.", d.SourceFile.File, path)
	}
	return err
}
