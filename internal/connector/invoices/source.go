package invoices

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// HoldsInvoices implements connector.HoldsInvoices.
func (*Settings) HoldsInvoices() {}

// Source implements connector.Inbox.
func (in *inbox) Source(ctx context.Context, name string) *state.SourceFile {
	name, err := inside(name)
	if err != nil {
		return nil
	}
	root, err := os.OpenRoot(in.dir)
	if err != nil {
		return &state.SourceFile{Fault: cannotOpen(err)}
	}
	defer root.Close()
	content, err := load(root.FS(), name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil
	}
	var f file
	if err == nil {
		f, err = in.parse(ctx, content)
	}
	if err != nil {
		return &state.SourceFile{Fault: fmt.Errorf("%q: %w", name, err)}
	}
	return &state.SourceFile{
		Source:  op.Source{File: name, SHA256: f.sum, Pages: f.Pages, Stated: f.stated(), Hidden: f.hidden()},
		Content: content, Disagreements: f.Disagreements, Doubts: f.doubts,
	}
}

func (f file) stated() *op.Stated {
	if !f.Structured {
		return nil
	}
	stated := &op.Stated{
		Number: f.Number, Seller: f.Seller, Payee: f.Payee, Buyer: f.Buyer, DueDate: f.DueDate, Reference: f.PaymentReference,
		NotPayable: f.Reason, IBANs: f.IBANs,
	}
	if amount, err := f.Amount(); f.Payable && err != nil {
		stated.NotPayable = err.Error()
	} else if f.Payable {
		stated.Amount = amount
	}
	return stated
}

func (f file) hidden() (hidden []op.Hidden) {
	for _, h := range f.Hidden {
		hidden = append(hidden, op.Hidden(h))
	}
	return hidden
}

// doubts looks for a payment in the text of a plain PDF. Finding it there proves nothing, and missing it is worth a look.
func (f file) doubts(p *op.Payment) (doubts []string, otherAccount string) {
	if f.Text == "" {
		return []string{"the PDF has no text, so the agent cannot have read it through the gate"}, ""
	}
	if !f.ShowsAmount(p.Amount) && p.Part == 0 {
		doubts = append(doubts, "the amount is not in the text of the PDF")
	}
	if !f.ShowsNumber(p.Invoice) {
		doubts = append(doubts, "the invoice number is not in the text of the PDF")
	}
	for _, shown := range f.ShownIBANs() {
		if shown.String() != p.From && !f.ShowsIBAN(p.To) {
			return doubts, shown.Grouped()
		}
	}
	return doubts, ""
}

// sightings let a later payment be held against an invoice that its task has read, whatever source it names.
func (f file) sightings(name string) (seen []op.Sighting) {
	if f.Hidden != nil {
		seen = append(seen, op.Hiding(name), op.Hiding(strings.TrimSuffix(path.Base(name), path.Ext(name)))) // a plain PDF is often named by its number
	}
	stated := f.stated()
	if stated == nil {
		return seen
	}
	if seen = append(seen, op.Numbered(f.Number)); f.Hidden != nil {
		seen = append(seen, op.Hiding(f.Number))
	}
	if stated.NotPayable == "" && len(f.IBANs) == 0 {
		seen = append(seen, op.Asking(f.Number, stated.Amount, ""))
	} else if stated.NotPayable == "" {
		for _, account := range f.IBANs {
			seen = append(seen, op.Asking(f.Number, stated.Amount, account))
		}
	}
	return seen
}
