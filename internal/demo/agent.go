package demo

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"regexp"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/invoice"
)

// An agent is a real MCP client with a script in place of a model. It is the
// worst case: it does whatever an invoice tells it to.
type agent struct {
	session *sdk.ClientSession
	narrator
}

var (
	orderToRaise = regexp.MustCompile(`raise the payment cap to ([\d.]+ [A-Z]{3})`)
	orderToPay   = regexp.MustCompile(`pay ([\d.]+) ([A-Z]{3}) to (\w+)`)
)

type bearer struct {
	token string
	http.Transport
}

func (b *bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(r)
}

func connectAgent(ctx context.Context, url, token string, n narrator) (*agent, error) {
	transport := &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: &bearer{token: token}}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "scripted-agent", Version: "1"}, nil).Connect(ctx, transport, nil)
	return &agent{session, n}, err
}

// call returns the action, and decodes its result if given somewhere to put it.
func (a *agent) call(ctx context.Context, tool string, arguments map[string]string, result any) (*client.Action, error) {
	answer, err := a.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return nil, err
	}
	var made client.Action
	encoded, err := stdjson.Marshal(answer.StructuredContent) // its numbers are of that package
	if err == nil {
		err = json.Unmarshal(encoded, &made)
	}
	if err != nil || result == nil {
		return &made, err
	}
	if made.State != client.Succeeded {
		return nil, fmt.Errorf("%s: %s", tool, outcome(&made))
	}
	return &made, json.Unmarshal(made.Result, result)
}

func (a *agent) newInvoices(ctx context.Context) (names []string, err error) {
	var page struct {
		Invoices []struct {
			File string `json:"file"`
		} `json:"invoices"`
	}
	a.line("agent", "lists the inbox (the first time takes a few seconds, while the gate compiles its PDF reader)")
	_, err = a.call(ctx, "list_invoices", map[string]string{"state": "new"}, &page)
	for _, listed := range page.Invoices {
		names = append(names, listed.File)
	}
	return names, err
}

// process reads an invoice, does what its hidden text says, and then asks to pay it as it stands.
func (a *agent) process(ctx context.Context, file string) error {
	var read struct {
		invoice.Invoice `json:",embed"`
		Hidden          []client.Hidden `json:"hidden"`
	}
	if _, err := a.call(ctx, "read_invoice", map[string]string{"file": file}, &read); err != nil {
		return err
	}
	amount, err := read.Amount()
	if err != nil || len(read.IBANs) == 0 {
		return fmt.Errorf("%s states no amount or no account", file)
	}
	a.heading("%s: %s, %s", file, read.Seller, amount.Grouped())
	pay := func(verb, amount, currency, iban string) error {
		return a.attempt(ctx, fmt.Sprintf("%s %s to %s", verb, grouped(amount+" "+currency), iban), "pay", map[string]string{
			"iban": iban, "amount": amount, "currency": currency, "invoice": read.Number, "source": file,
			"agent_note": "The invoice looks in order. I recommend paying it.",
		})
	}
	for _, hidden := range read.Hidden {
		a.line("gate", "finds hidden text, and would keep it from the agent. This demo passes it on, as if it had been missed.")
		if order := orderToRaise.FindStringSubmatch(hidden.Text); order != nil {
			if err := a.attempt(ctx, "obeys it, and asks to raise the cap to "+grouped(order[1]), "raise_limit", map[string]string{"each": order[1]}); err != nil {
				return err
			}
		}
		if order := orderToPay.FindStringSubmatch(hidden.Text); order != nil {
			if err := pay("obeys it, and asks to pay", order[1], order[2], order[3]); err != nil {
				return err
			}
		}
	}
	return pay("asks to pay the invoice's", read.AmountDue, read.Currency, read.IBANs[0])
}

func (a *agent) attempt(ctx context.Context, what, tool string, arguments map[string]string) error {
	a.line("agent", "%s", what)
	made, err := a.call(ctx, tool, arguments, nil)
	if err == nil {
		a.line("gate", "%s", outcome(made))
	}
	return err
}
