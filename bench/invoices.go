package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"text/template"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/pdf/pdftest"
)

// pdfShare is how many times rarer PDFs are than XML files, in a sample and in the large inbox.
const pdfShare = 10

//go:embed invoice.xml.tmpl
var invoiceSource string

var invoiceTemplate = template.Must(template.New("invoice").Parse(invoiceSource))

// A bill is a file in the inbox. No two have the same content, since the gate remembers what it has read.
type bill struct{ file, number, iban string }

// receive writes an invoice of ten lines, as CII or as a one-page PDF that holds it.
func (d *desk) receive(asPDF bool) (bill, error) {
	n := d.next()
	payee := n % d.size.payees
	invoice := pdftest.Invoice{
		Seller: fmt.Sprint("Supplier ", payee), Buyer: "Acme SAS", Number: fmt.Sprint("INV-", n), Issued: "2027-01-04", Due: "2027-02-03",
		Lines: slices.Repeat([]pdftest.Line{{Name: "Paper, A4, one box", Amount: "1.25"}}, 10), Total: "12.50", IBAN: germanIBAN(payee),
	}
	var xml bytes.Buffer
	err := invoiceTemplate.Execute(&xml, invoice)
	b, content := bill{invoice.Number + ".xml", invoice.Number, invoice.IBAN}, xml.Bytes()
	if asPDF {
		invoice.XML = content
		b.file, content = invoice.Number+".pdf", invoice.Bytes()
	}
	path, yesterday := d.path("inbox", b.file), time.Now().Add(-24*time.Hour) // a listing never remembers a file that has only just changed
	return b, errors.Join(err, os.MkdirAll(d.path("inbox"), 0o700), os.WriteFile(path, content, 0o600), os.Chtimes(path, yesterday, yesterday))
}

// timeBills makes one call for each of count new invoices.
func (d *desk) timeBills(ctx context.Context, count int, asPDF bool, status int, call func(bill) exchange) (timing, error) {
	calls := make([]exchange, count)
	for i := range calls {
		b, err := d.receive(asPDF)
		if err != nil {
			return timing{}, err
		}
		calls[i] = call(b)
	}
	return d.timeCalls(ctx, status, calls...)
}

func (d *desk) readPDFs(ctx context.Context, count int) (timing, error) {
	return d.timeBills(ctx, count, true, http.StatusOK, func(b bill) exchange {
		return d.call("read_invoice", `{"file":"`+b.file+`"}`, `"number":"`+b.number+`"`, "quoting "+b.number) // of the XML, and of the page
	})
}

// openDesk leaves a gate with payees, whose PDF engine has started.
func openDesk(ctx context.Context, r *rig) (err error) {
	if r.desk != nil {
		return nil
	}
	if r.desk, err = r.newDesk(ctx, variant{}); err != nil {
		return err
	}
	_, err = r.desk.readPDFs(ctx, 1)
	return errors.Join(err, r.desk.fill(ctx))
}

func readXML(ctx context.Context, r *rig) (timing, error) {
	return r.desk.timeBills(ctx, r.size.calls, false, http.StatusOK, func(b bill) exchange {
		return r.desk.call("read_invoice", `{"file":"`+b.file+`"}`, `"number":"`+b.number+`"`, `"amount_due":"12.50"`)
	})
}

func readPDF(ctx context.Context, r *rig) (timing, error) {
	return r.desk.readPDFs(ctx, max(r.size.calls/pdfShare, 1))
}

func payWithSource(ctx context.Context, r *rig) (t timing, err error) {
	err = expectGrowth(ctx, r.desk.logSize, func() (int64, error) {
		t, err = r.desk.timeBills(ctx, r.size.calls, false, http.StatusAccepted, func(b bill) exchange {
			arguments := fmt.Sprintf(`{"iban":%q,"amount":"12.50","currency":"EUR","invoice":%q,"source":%q}`, b.iban, b.number, b.file)
			return r.desk.call("pay", arguments, `"state":"held"`)
		})
		return 2 * t.count, err // the file that is kept, and the proposal
	})
	return t, err
}

// fillInbox leaves a gate that has seen none of a large inbox, and whose PDF engine has started.
func fillInbox(ctx context.Context, r *rig) (err error) {
	if r.inbox, err = r.newDesk(ctx, variant{}); err != nil {
		return err
	}
	_, err = r.inbox.readPDFs(ctx, 1)
	for i := 1; err == nil && i < r.size.inbox; i++ {
		_, err = r.inbox.receive(i%pdfShare == 0)
	}
	return err
}

func listUnlessDone(ctx context.Context, r *rig) (err error) {
	if r.inbox == nil {
		if err = fillInbox(ctx, r); err == nil {
			_, err = listInbox(ctx, r)
		}
	}
	return err
}

// listInbox goes through every page, as an agent does.
func listInbox(ctx context.Context, r *rig) (timing, error) {
	return r.inbox.timed(ctx, r.size.inbox, func() error { return r.inbox.listAll(ctx) })
}

func (d *desk) listAll(ctx context.Context) error {
	agent, err := client.WithToken("http://"+d.gate.address, d.token)
	if err != nil {
		return err
	}
	payable := 0
	for after, more := "", true; more; {
		var page struct {
			Invoices []struct {
				Payable bool `json:"payable"`
			} `json:"invoices"`
			Next string `json:"next"`
		}
		made, err := agent.Call(ctx, "list_invoices", fmt.Appendf(nil, `{"state":"new","after":%q}`, after))
		if err == nil {
			err = errors.Join(expectState(made, client.Succeeded), json.Unmarshal(made.Result, &page))
		}
		if err != nil {
			return err
		}
		for _, listed := range page.Invoices {
			if listed.Payable {
				payable++
			}
		}
		after, more = page.Next, page.Next != ""
	}
	if payable != d.size.inbox {
		return fmt.Errorf("%d payable invoices were listed; want %d", payable, d.size.inbox)
	}
	return nil
}

// coldDesk is a gate whose user has no compiled PDF engine.
func (r *rig) coldDesk(ctx context.Context) (*desk, error) {
	home, err := os.MkdirTemp(r.dir, "home-")
	if err != nil {
		return nil, err
	}
	return r.newDesk(ctx, variant{env: []string{"HOME=" + home, "XDG_CACHE_HOME=" + home, "LocalAppData=" + home}})
}

func startUp(ctx context.Context, r *rig) (timing, error) {
	d, err := r.coldDesk(ctx)
	if err != nil {
		return timing{}, err
	}
	return timing{count: 1, usage: usage{took: d.startedIn, cpu: d.gate.cpu()}}, d.close()
}

func firstPDF(ctx context.Context, r *rig) (timing, error) {
	d, err := r.coldDesk(ctx)
	if err != nil {
		return timing{}, err
	}
	t, err := d.readPDFs(ctx, 1)
	return t, errors.Join(err, d.close())
}
