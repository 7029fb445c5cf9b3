package connector

import (
	"context"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/state"
)

// HoldsInvoices marks the settings that open an Inbox.
type HoldsInvoices interface{ HoldsInvoices() }

// An Inbox is a connector that has the files which payments name as their source.
type Inbox interface {
	// Source returns nil if it has no such file.
	Source(ctx context.Context, name string) *state.SourceFile
}

// Documents reads invoices of every kind. It is lent, so that a rail need not carry a PDF engine.
type Documents interface {
	Read(context.Context, []byte) (*invoice.Invoice, error)
	// Skim is Read without looking at any page.
	Skim(context.Context, []byte) (*invoice.Invoice, error)
	Render(ctx context.Context, content []byte, page int) (png []byte, err error)
}

// A Bill is what is known of an invoice. A plain PDF has only its hash.
type Bill struct {
	SHA256         action.Hash
	Number, Seller string
	IBANs          []string
}

// Standing is what has been paid of an invoice.
type Standing struct {
	// State is that of its latest payment, or "" if there has been none that still counts against another.
	State action.State
	// Parts are set if people have allowed it to be paid in parts, or again.
	Parts []Part
}

// A Part is one payment that people have allowed.
type Part struct {
	Amount money.Amount
	State  action.State
}
