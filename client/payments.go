package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// A SourceFile is what the gate itself read in the file that a payment names. Escape its text before you show it.
type SourceFile struct {
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
	// Pages is zero for XML.
	Pages int `json:"pages,omitzero"`
	// Stated is nil for a plain PDF, against which nothing is enforced.
	Stated *Stated `json:"stated,omitzero"`
}

// Stated is what an e-invoice asks for.
type Stated struct {
	Number    string `json:"number"`
	Seller    string `json:"seller"`
	Payee     string `json:"payee,omitzero"`
	Buyer     string `json:"buyer"`
	DueDate   string `json:"due_date,omitzero"`
	Reference string `json:"reference,omitzero"`
	// Amount is written like "2350.00 EUR". It is empty, and NotPayable says why, for a document that asks for no transfer.
	Amount     string   `json:"amount,omitzero"`
	NotPayable string   `json:"not_payable,omitzero"`
	IBANs      []string `json:"ibans,omitempty"`
}

// Hidden is text that a reader of an invoice would not see. Page is zero for its XML. Never give it to a model.
type Hidden struct {
	Page int    `json:"page,omitzero"`
	How  string `json:"how"`
	Text string `json:"text"`
}

// A Summary is an action in one line.
type Summary struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	State    string    `json:"state"`
	Reason   *Reason   `json:"reason,omitzero"`
	Proposed time.Time `json:"proposed"`
	// SourceFile names the file that the gate read for it.
	SourceFile string `json:"source_file,omitzero"`
}

// Source returns to a person the file that a payment named, as the gate read it then, and checks its hash.
func (c *Client) Source(ctx context.Context, d *Detail) ([]byte, error) {
	if d.SourceFile == nil {
		return nil, fmt.Errorf("action %s names no file that the gate has read", d.ID)
	}
	return c.download(ctx, "/v1/actions/"+url.PathEscape(d.ID)+"/source", d.SourceFile.SHA256)
}

func (c *Client) download(ctx context.Context, path, sha256 string) ([]byte, error) {
	var content bytes.Buffer
	if err := c.do(ctx, request{method: http.MethodGet, path: path}, &content); err != nil {
		return nil, err
	}
	if got := action.Sum(content.Bytes()).String(); got != sha256 {
		return nil, fmt.Errorf("the file that came has the SHA-256 %s, and the gate's record has %s; do not use it, and verify the log", got, sha256)
	}
	return content.Bytes(), nil
}

// A Payment is one that has been settled.
type Payment struct {
	// Settled is the bank's booking day, or else the day, in UTC, on which the gate recorded the state.
	Settled      string   `json:"settled"`
	State        string   `json:"state"`
	Supplier     string   `json:"supplier"`
	Payee        string   `json:"payee"`
	IBAN         string   `json:"iban"`
	Invoice      string   `json:"invoice"`
	Part         int      `json:"part,omitzero"`
	Amount       string   `json:"amount"`
	Currency     string   `json:"currency"`
	Reference    string   `json:"reference"`
	EndToEndID   string   `json:"end_to_end_id"`
	Run          string   `json:"run,omitzero"`
	Signers      []string `json:"signers"`
	SourceFile   string   `json:"source_file,omitzero"`
	SourceSHA256 string   `json:"source_sha256,omitzero"`
	Action       string   `json:"action"`
}

// A PaymentFilter picks settled payments. Its zero value picks all that succeeded or were returned.
type PaymentFilter struct {
	// From and To are the first and the last day, like 2027-01-31, or empty.
	From, To string
	// Failed adds those that failed.
	Failed bool
}

func (f PaymentFilter) request(format string) request {
	query := url.Values{"from": {f.From}, "to": {f.To}, "failed": {strconv.FormatBool(f.Failed)}, "format": {format}}
	return request{method: http.MethodGet, path: "/v1/payments", query: query}
}

// Payments returns to a person the settled payments, in the order in which they were proposed.
func (c *Client) Payments(ctx context.Context, f PaymentFilter) ([]Payment, error) {
	var all struct {
		Payments []Payment `json:"payments"`
	}
	err := c.do(ctx, f.request("json"), &all)
	return all.Payments, err
}

// ExportPayments streams the same as CSV for a spreadsheet. After an error, what was written is incomplete.
func (c *Client) ExportPayments(ctx context.Context, f PaymentFilter, w io.Writer) error {
	return c.do(ctx, f.request("csv"), w)
}
