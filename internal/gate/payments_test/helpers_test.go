// Package payments_test tells, from outside, the stories of an invoice from the inbox to the bank's statement.
package payments_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const (
	northwind = gatetest.Northwind
	contoso   = gatetest.Contoso
	stranger  = gatetest.Stranger
)

var check = gatetest.Check

type office struct {
	*gatetest.Gate
	agent *gatetest.Agent
	t     *testing.T
	files int
}

func start(t *testing.T, edits ...string) *office {
	t.Helper()
	t.Parallel()
	g := gatetest.StartPayables(t, append([]string{"outbox: outbox", "outbox: outbox\n    statements: statements"}, edits...)...)
	return &office{Gate: g, agent: g.Agent("payables"), t: t}
}

// ubl returns an invoice of Northwind's for 1350.00 EUR, with pairs of edits.
func ubl(t *testing.T, number string, edits ...string) []byte {
	t.Helper()
	return []byte(gatetest.Edit(t, fmt.Sprintf(`<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"
	xmlns:a="urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"
	xmlns:b="urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2">
<b:ID>%s</b:ID><b:InvoiceTypeCode>380</b:InvoiceTypeCode><b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
<a:AccountingSupplierParty><a:Party><a:PartyLegalEntity><b:RegistrationName>Northwind Supplies GmbH</b:RegistrationName></a:PartyLegalEntity></a:Party></a:AccountingSupplierParty>
<a:PaymentMeans><b:PaymentMeansCode>58</b:PaymentMeansCode>%s</a:PaymentMeans>
<a:LegalMonetaryTotal><b:PayableAmount currencyID="EUR">1350.00</b:PayableAmount></a:LegalMonetaryTotal>
</Invoice>`, number, statedAccount), edits...))
}

const statedAccount = "<a:PayeeFinancialAccount><b:ID>" + northwind + "</b:ID></a:PayeeFinancialAccount>"

func (o *office) receive(name string, content []byte) {
	o.t.Helper()
	check(o.t, os.WriteFile(o.Path("inbox", name), content, 0o600))
}

// pay proposes a payment with more members, such as `"source":"a.xml"`, and returns what a signer is told.
func (o *office) pay(want, account, amount, invoice string, more ...string) *client.Detail {
	o.t.Helper()
	arguments := strings.Join(append([]string{strings.TrimSuffix(gatetest.Payment(account, amount, invoice), "}")}, more...), ",") + "}"
	return o.detail(o.agent.Expect(want, "pay", arguments).ID)
}

func from(file string) string { return fmt.Sprintf(`"source":%q`, file) }

func (o *office) detail(id string) *client.Detail {
	o.t.Helper()
	d, err := o.As("alice").Detail(o.t.Context(), id)
	check(o.t, err)
	return d
}

func (o *office) call(want, person, tool, arguments string) *client.Detail {
	o.t.Helper()
	made, err := o.As(person).Call(o.t.Context(), tool, []byte(arguments))
	check(o.t, err)
	gatetest.Want(o.t, made, want)
	return o.detail(made.ID)
}

// wantAlarms demands exactly these serious warnings, each by how it begins.
func wantAlarms(t *testing.T, d *client.Detail, want ...string) {
	t.Helper()
	if !slices.EqualFunc(d.Alarms, want, strings.HasPrefix) || want != nil && !d.Hold.ByItself {
		t.Errorf("%s has the alarms %q; want %q, and to be signed by itself if any", d.Title, d.Alarms, want)
	}
}

func warns(d *client.Detail, words string) bool {
	return strings.Contains(strings.Join(d.Warnings, "\n"), words)
}

// listing returns the inbox as an agent sees it, like "a.xml paid, b.pdf new".
func (o *office) listing() string {
	o.t.Helper()
	var page struct {
		Invoices []struct {
			File  string `json:"file"`
			State string `json:"state"`
		} `json:"invoices"`
	}
	check(o.t, json.Unmarshal(o.agent.Expect("succeeded", "list_invoices", `{}`).Result, &page))
	var rows []string
	for _, row := range page.Invoices {
		rows = append(rows, row.File+" "+row.State)
	}
	return strings.Join(rows, ", ")
}

func (o *office) wantListing(want string) {
	o.t.Helper()
	if got := o.listing(); got != want {
		o.t.Errorf("the inbox lists %q; want %q", got, want)
	}
}

// run signs payments, and returns their file.
func (o *office) run(ids ...string) pain.File {
	o.t.Helper()
	var result struct {
		File string `json:"file"`
	}
	check(o.t, json.Unmarshal(o.Sign("submitted", "alice", ids...)[0].Result, &result))
	content, err := os.ReadFile(o.Path("outbox", result.File))
	check(o.t, err)
	file, err := pain.Read(content)
	check(o.t, err)
	return file
}

// hear puts a file from the bank in the statements folder, whole.
func (o *office) hear(content []byte) {
	o.t.Helper()
	o.files++
	name := fmt.Sprintf("%03d.xml", o.files)
	check(o.t, os.WriteFile(o.Path(name), content, 0o600))
	check(o.t, os.Rename(o.Path(name), o.Path("statements", name)))
}

// until waits for an action's timeline to be as wanted, like "held signed approved".
func (o *office) until(id, want string) *client.Detail {
	o.t.Helper()
	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		d := o.detail(id)
		var steps []string
		for _, e := range d.History {
			steps = append(steps, e.What)
		}
		if got := strings.Join(steps, " "); got == want {
			return d
		} else if !strings.HasPrefix(want, got) || time.Now().After(giveUp) {
			o.t.Fatalf("%s went %q; want %q", d.Title, got, want)
		}
	}
}

const sent = "held signed approved running submitted"

func asFailed(ids ...string) string {
	return fmt.Sprintf(`{"outcome":"failed","actions":["%s"]}`, strings.Join(ids, `","`))
}
