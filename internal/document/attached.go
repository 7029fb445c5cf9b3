package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/pdf"
)

// standardNames are those that Factur-X, ZUGFeRD and XRechnung give to the invoice itself.
var standardNames = []string{"factur-x.xml", "zugferd-invoice.xml", "xrechnung.xml"}

// attachedInvoice returns nil if the PDF holds no invoice. Only XML files are unpacked,
// and no message names one, since a person does not see their names.
func attachedInvoice(file *pdf.File) (*invoice.Invoice, error) {
	attachments, err := file.Attachments()
	if err != nil {
		return nil, err
	}
	var standard, others []*invoice.Invoice
	for _, attachment := range attachments {
		name := strings.ToLower(strings.TrimSpace(attachment.Name))
		name = name[strings.LastIndexAny(name, `/\`)+1:] // some producers keep the file's folder
		if !strings.HasSuffix(name, ".xml") {
			continue
		}
		switch read, err := invoice.Read(attachment.Content()); {
		case err == nil && slices.Contains(standardNames, name):
			standard = append(standard, read)
		case err == nil:
			others = append(others, read)
		case slices.Contains(standardNames, name) || !errors.Is(err, invoice.ErrNoInvoice):
			return nil, fmt.Errorf("the invoice XML in the PDF cannot be read: %w", err)
		}
	}
	if len(standard) == 0 {
		// CII is what those standards embed, whatever its name. Other XML is an enclosure, and the page is the invoice.
		standard = slices.DeleteFunc(slices.Clone(others), func(read *invoice.Invoice) bool { return strings.HasPrefix(read.Format, "ubl") })
	}
	if len(standard) == 0 {
		return nil, nil
	}
	chosen := standard[0]
	differs := func(other *invoice.Invoice) bool { return !chosen.SamePayment(other) }
	if slices.ContainsFunc(standard, differs) {
		return nil, errors.New("the PDF holds XML invoices that ask for different payments; ask for each invoice in a file of its own")
	}
	if slices.ContainsFunc(others, differs) {
		chosen.Disagree("the PDF also holds an XML invoice that asks for a different payment")
	}
	return chosen, nil
}
