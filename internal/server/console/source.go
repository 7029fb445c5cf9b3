package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
)

// A check says how far the gate could hold a payment against its invoice: by a badge in a list, and by the rest on its page.
type check struct {
	Badge                   badge
	Kind, Verdict, Explains string
}

// checkOf returns nil for anything but a payment that has been held.
func checkOf(b gate.Briefing) *check {
	if paymentOf(b) == nil || b.Proposed.Hold == nil {
		return nil
	}
	source := b.Proposal().Payload.Source
	switch {
	case source == nil:
		why := "The agent named no file."
		if named, _ := contract.Values(b.Request.Args, "source"); named != nil {
			why = "The agent named the file “" + cut(named[0], titlePart) + "”, which no inbox has."
		}
		return &check{badge{"Not checked", caution}, "none", "Not checked against an invoice.", why}
	case source.Stated == nil:
		return &check{badge{Text: "Plain PDF"}, "pdf", "A plain PDF, not an e-invoice.", "The gate cannot be sure of its figures, so compare the page yourself."}
	case b.Request.Payment.Part > 0:
		return &check{badge{Text: "Part of an e-invoice"}, "part", "A part of an e-invoice.", matched(source.Stated, "number", "currency") + " The amount is the one that people allowed."}
	}
	c := &check{badge{"Matches e-invoice", good}, "e-invoice", "Checked against its e-invoice.", matched(source.Stated, "number", "amount")}
	if len(source.Stated.IBANs) == 0 {
		c.Badge = badge{Text: "E-invoice, no IBAN"}
	} else if len(b.Alarms) > 0 {
		c.Badge = badge{Text: "E-invoice"} // nothing reassuring stands beside an alarm
	}
	return c
}

func matched(stated *op.Stated, first, second string) string {
	if stated.IBANs == nil {
		return fmt.Sprintf("The %s and %s match. It states no account.", first, second)
	}
	return fmt.Sprintf("The %s, %s and account match.", first, second)
}

// cautions returns the ordinary warnings, less those that a check says already.
func cautions(b gate.Briefing) (warnings []string) {
	for _, warning := range b.Warnings {
		if !strings.HasPrefix(warning, "not checked against an") && !strings.HasPrefix(warning, "the invoice states no IBAN") {
			warnings = append(warnings, capitalised(warning))
		}
	}
	return warnings
}

// A sourceCard is what the gate read in a payment's file.
type sourceCard struct {
	File, Download string
	Facts          []fact
	// Picture is the first page, and More the others.
	Picture *picture
	More    []picture
}

type picture struct {
	Path       string
	Number, Of int
}

func (p *actionPage) addSource(source *op.Source, payment *op.Payment) {
	path := "/actions/" + p.ID
	card := &sourceCard{File: source.File, Download: path + "/source"}
	for n := 1; n <= source.Pages; n++ {
		card.More = append(card.More, picture{fmt.Sprint(path, "/pages/", n), n, source.Pages})
	}
	if card.More != nil {
		card.Picture, card.More = &card.More[0], card.More[1:]
	}
	if p.Source, p.Hidden = card, source.Hidden; p.Hidden != nil {
		// The quotation stands in for the alarm.
		p.Alarms = slices.DeleteFunc(p.Alarms, func(alarm string) bool { return strings.HasPrefix(alarm, "Hidden text: the invoice") })
	}
	stated := source.Stated
	if stated == nil {
		return
	}
	card.Facts = slices.DeleteFunc([]fact{
		{Label: "Seller", Value: stated.Seller}, {Label: "Payee", Value: stated.Payee}, {Label: "Buyer", Value: stated.Buyer},
		{Label: "Due on", Value: stated.DueDate}, {Label: "Reference", Value: stated.Reference},
	}, func(f fact) bool { return f.Value == "" })
	if source.Forbids(payment) != nil || payment.Part > 0 {
		p.Stated = besideStated(payment, stated)
	}
}

// sourcePage serves the gate's own picture of a page, so that no browser need open the supplier's file.
func (c console) sourcePage(x *exchange) error {
	a, err := c.actionNamed(x)
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(x.PathValue("number"))
	if err != nil {
		return action.Because(action.NotFound, "there is no such page")
	}
	png, err := c.gate.Page(x.Context(), x.who, a, number)
	if err != nil {
		return err
	}
	return x.send("image/png", png)
}

// sourceFile names the download itself, since a name that the supplier chose could have it opened as a page or a program.
func (c console) sourceFile(x *exchange) error {
	a, err := c.actionNamed(x)
	if err != nil {
		return err
	}
	content, err := c.gate.Document(x.Context(), x.who, a)
	if err != nil {
		return err
	}
	extension := ".pdf"
	if a.Proposal().Payload.Source.Pages == 0 {
		extension = ".xml"
	}
	return x.download("invoice-"+a.ID.String()+extension, content)
}
