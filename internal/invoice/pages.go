package invoice

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/visible"
)

// minHidden is how many letters and digits a page must hide before they count as text.
const minHidden = 3

// A Page is what was found on one page of a PDF.
type Page struct {
	Text     string   // what a person sees; it may still have invisible characters
	Hidden   []Hidden // stretches that a person does not see, strays included
	Warnings []string // about how it was read; they never quote it
}

// InPDF returns the invoice that a PDF holds. attached is its XML invoice, or nil if it has none.
func InPDF(attached *Invoice, pages int) *Invoice {
	if attached == nil {
		return &Invoice{
			Format: "pdf-plain", Pages: pages, Payable: true,
			IBANs: []string{}, OtherAccounts: []string{}, Notes: []string{}, Lines: []Line{},
			Warnings: []string{"the PDF has no Factur-X, ZUGFeRD or XRechnung data; take the number, amount and account from its text, and check there that it asks for a transfer"},
		}
	}
	attached.Format, attached.Pages = "pdf+"+attached.Format, pages
	return attached
}

// AddPages adds the text of a PDF's first pages, and compares it with the XML.
func (i *Invoice) AddPages(pages []Page) {
	var texts []string
	for _, page := range pages {
		texts = append(texts, strip(page.Text))
	}
	i.Text = strings.TrimSpace(strings.Join(texts, "\n\n"))

	var found []Hidden
	shown := squeeze(i.Text)
	for at, page := range pages {
		found = quote(found, invisibles(at+1, page.Text)...)
		found = quote(found, telling(page.Hidden, shown)...)
	}
	i.Hidden = quote(i.Hidden, found...)
	i.Warnings = append(i.Warnings, warnHidden(found)...)

	if len(pages) < i.Pages {
		i.Warnings = append(i.Warnings, fmt.Sprintf("only the first %d of %d pages were read and checked for hidden text", len(pages), i.Pages))
	}
	for _, page := range pages {
		for _, warning := range page.Warnings {
			if !slices.Contains(i.Warnings, warning) {
				i.Warnings = append(i.Warnings, warning)
			}
		}
	}
	switch {
	case shown == "":
		i.Warnings = append(i.Warnings, "the pages have no text that can be read, as in a scan without a text layer; have a person look at them")
	case i.Structured:
		i.compareWithPages()
	}
}

// telling leaves out of a page's hidden stretches those that tell a reader nothing: a stray
// character, and what is shown elsewhere, such as a shadow or a line cut by a page break.
func telling(stretches []Hidden, shown string) (kept []Hidden) {
	const maxLookUps = 100
	var tagged []Hidden
	letters := 0
	for at, h := range stretches {
		tagged = append(tagged, invisibles(h.Page, h.Text)...)
		own := squeeze(h.Text)
		length := len([]rune(own))
		if length >= minHidden && at < maxLookUps && strings.Contains(shown, own) {
			continue
		}
		if h.Text = strings.TrimSpace(strip(h.Text)); h.Text != "" {
			kept, letters = append(kept, h), letters+length
		}
	}
	if letters < minHidden {
		return tagged
	}
	return append(kept, tagged...)
}

// squeeze keeps letters, in upper case, and digits.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if !visible.Alphanumeric(r) {
			return -1
		}
		return unicode.ToUpper(r)
	}, text)
}

func (i *Invoice) compareWithPages() {
	if i.Number != "" && !i.ShowsNumber(i.Number) {
		i.Disagree(fmt.Sprintf("the XML's invoice number, %.60s, is not on the page", i.Number))
	}
	if due, ok := canonical(i.AmountDue); ok && due != "0" && !i.showsDecimal(strings.TrimPrefix(due, "-"), i.Currency) {
		i.Disagree(fmt.Sprintf("the XML's amount due, %s %.12s, is not on the page", i.AmountDue, i.Currency))
	}
	// A page may list more accounts than its XML, or none. It disagrees when it has accounts, and lacks one that would be paid.
	others := slices.DeleteFunc(i.ShownIBANs(), func(shown iban.IBAN) bool { return slices.Contains(i.IBANs, shown.String()) })
	missing := slices.DeleteFunc(slices.Clone(i.IBANs), i.ShowsIBAN)
	switch {
	case len(missing) > 0 && len(others) > 0:
		i.Disagree(fmt.Sprintf("the XML's account, %s, is not on the page, which shows %s", missing[0], others[0]))
	case len(missing) > 0 && len(missing) < len(i.IBANs):
		i.Disagree(fmt.Sprintf("the XML's account, %s, is not on the page, though another of its accounts is", missing[0]))
	}
}

// Disagree records that one part of the file contradicts another.
func (i *Invoice) Disagree(how string) {
	i.Disagreements = append(i.Disagreements, how)
	i.Warnings = append(i.Warnings, how+"; ask the seller which is right")
}
