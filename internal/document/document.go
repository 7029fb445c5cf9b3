// Package document reads an invoice as it arrives: as XML, as a PDF that holds XML, or as a plain PDF.
package document

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/pdf"
)

const (
	timeLimit = 20 * time.Second // for one PDF
	maxJunk   = 64 << 10         // before a PDF's header, such as a web server's
)

// A Reader reads invoices. It is safe for concurrent use.
type Reader struct{ engine *pdf.Engine }

// NewReader starts nothing: the PDF engine starts at the first PDF. Its compiled code is
// kept in cacheDir, which only this user may be able to write to, unless that is "".
func NewReader(cacheDir string) *Reader { return &Reader{pdf.NewEngine(cacheDir, timeLimit)} }

// UserCache returns the cacheDir that commands and tests share, or "" if the user has no cache.
func UserCache() string { return pdf.UserCache() }

// Close stops whatever is being read, and frees the engine.
func (r *Reader) Close() error { return r.engine.Close() }

// Read reads all of an invoice, hidden text included. The content tells XML from PDF.
func (r *Reader) Read(ctx context.Context, data []byte) (*invoice.Invoice, error) {
	return r.read(ctx, data, true)
}

// Skim gives the same structured fields as Read, and does not look at pages.
func (r *Reader) Skim(ctx context.Context, data []byte) (*invoice.Invoice, error) {
	return r.read(ctx, data, false)
}

func (r *Reader) read(ctx context.Context, data []byte, withPages bool) (*invoice.Invoice, error) {
	read, err := invoice.Read(data)
	content := fromHeader(data)
	if err == nil || content == nil {
		return read, err
	}
	err = r.engine.Open(ctx, content, func(file *pdf.File) error {
		attached, err := attachedInvoice(file)
		if err != nil {
			return err
		}
		if read = invoice.InPDF(attached, file.PageCount); !withPages {
			return nil
		}
		pages, err := file.Pages()
		if err == nil {
			read.AddPages(pages)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return read, nil
}

// Render returns a page of a PDF, counted from 1, as a PNG.
func (r *Reader) Render(ctx context.Context, data []byte, page int) (png []byte, err error) {
	content := fromHeader(data)
	if content == nil {
		return nil, errors.New("the file is not a PDF that can be read, so it has no pages to show")
	}
	err = r.engine.Open(ctx, content, func(file *pdf.File) (err error) {
		png, err = file.Render(page)
		return err
	})
	return png, err
}

// fromHeader returns a PDF from its header on, or nil for any other file and one that is too large.
func fromHeader(data []byte) []byte {
	at := bytes.Index(data[:min(len(data), maxJunk)], []byte("%PDF-"))
	if archive := bytes.HasPrefix(data, []byte("PK\x03\x04")); at < 0 || archive || len(data) > invoice.MaxBytes {
		return nil
	}
	return data[at:]
}
