package invoices

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/invoice"
)

// A file is an invoice as it was read.
type file struct {
	*invoice.Invoice
	sum action.Hash
}

func (f file) bill() connector.Bill {
	return connector.Bill{SHA256: f.sum, Number: f.Number, Seller: f.Seller, IBANs: f.IBANs}
}

// A version tells whether a file may have changed, without opening it.
type version struct {
	name          string
	size, changed int64
}

// A glance is what a listing needs of a file.
type glance struct {
	row  listed
	bill connector.Bill
}

func load(folder fs.FS, name string) ([]byte, error) {
	switch info, err := fs.Stat(folder, name); {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("not an ordinary file")
	case info.Size() > invoice.MaxBytes:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", invoice.MaxBytes>>20)
	}
	content, err := fs.ReadFile(folder, name)
	return content, withoutPath(err)
}

// withoutPath keeps the gate's own folders out of what an agent is told.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// parse remembers the latest invoices by their content, since each is read for the agent and again for its payment.
func (in *inbox) parse(ctx context.Context, content []byte) (f file, err error) {
	f.sum = action.Sum(content)
	var known bool
	if f.Invoice, known = in.parsed.Get(f.sum); !known {
		if f.Invoice, err = in.env.Documents.Read(ctx, content); err == nil {
			in.parsed.Add(f.sum, f.Invoice)
		}
	}
	return f, err
}

// glance opens only a file that has changed, since an inbox keeps its thousands of old invoices.
func (in *inbox) glance(ctx context.Context, folder fs.FS, name string) (glance, error) {
	info, err := fs.Stat(folder, name)
	if err != nil {
		return glance{}, withoutPath(err)
	}
	v := version{name, info.Size(), info.ModTime().UnixNano()}
	if known, ok := in.glanced.Get(v); ok {
		return known, nil
	}
	content, err := load(folder, name)
	if err != nil {
		return glance{}, err
	}
	read, err := in.env.Documents.Skim(ctx, content)
	if err != nil {
		return glance{}, err
	}
	g := glance{bill: file{read, action.Sum(content)}.bill(), row: listed{
		File: name, Number: read.Number, Seller: read.Seller, AmountDue: read.AmountDue, Currency: read.Currency, DueDate: read.DueDate,
		Payable: read.Payable, Reason: read.Reason, PlainPDF: !read.Structured,
	}}
	const coarsestClock = 2 * time.Second // a newer file could change again and keep its time
	if time.Since(info.ModTime()).Abs() > coarsestClock {
		in.glanced.Add(v, g)
	}
	return g, nil
}
