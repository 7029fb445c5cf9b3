package gate_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const (
	northwind = gatetest.Northwind
	contoso   = gatetest.Contoso
	stranger  = gatetest.Stranger

	// large needs two people.
	large = "12000.00"
)

var (
	check     = gatetest.Check
	wantError = gatetest.WantError
	payment   = gatetest.Payment

	payablesTask = client.TaskRequest{Role: "payables"}
)

// payables starts a parallel test with a gate that pays invoices, and an agent of it.
func payables(t *testing.T, edits ...string) (*gatetest.Gate, *gatetest.Agent) {
	t.Helper()
	t.Parallel()
	g := gatetest.StartPayables(t, edits...)
	return g, g.Agent("payables")
}

// hold proposes a payment that must be held, and returns its id.
func hold(agent *gatetest.Agent, iban, amount, invoice string) string {
	return agent.Expect("held signature_required", "pay", payment(iban, amount, invoice)).ID
}

// paidOnly is how a test of an honest gate ends.
func paidOnly(t *testing.T, g *gatetest.Gate, files ...string) {
	t.Helper()
	g.WantPaid(files...)
	g.Verify("alice")
}

// propose has a person call one of the gate's own tools, and sign nothing.
func propose(t *testing.T, g *gatetest.Gate, want, person, tool, arguments string) string {
	t.Helper()
	made, err := g.As(person).Call(t.Context(), tool, []byte(arguments))
	check(t, err)
	gatetest.Want(t, made, want)
	return made.ID
}

func refuse(t *testing.T, g *gatetest.Gate, person, because string, ids ...string) ([]client.Action, error) {
	t.Helper()
	c := g.As(person)
	details, err := c.Details(t.Context(), ids)
	check(t, err)
	return c.Refuse(t.Context(), details, because)
}

func settlement(outcome string, ids ...string) string {
	return fmt.Sprintf(`{"actions":["%s"],"outcome":%q}`, strings.Join(ids, `","`), outcome)
}

func account(iban string) string { return fmt.Sprintf(`{"iban":%q}`, iban) }

const deskConfig = `
name: test.example/desk
people:
  alice: { ssh_keys: [{{sk alice}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: alice }
connectors:
  desk: { type: http, url: "UPSTREAM" }
tools:
  look:
    use: desk.request
    effect: read
    with: { method: GET, path: /tickets }
  note:
    use: desk.request
    effect: reversible
    with: { method: POST, path: "/notes/{ticket}" }
    input: { type: object, required: [ticket], properties: { ticket: { type: string }, copies: { type: number } } }
    # guards
  mail:
    use: desk.request
    with: { method: POST, path: /mail }
roles:
  support: { tools: [look, note, mail], started_by: [nightly], ttl: 1h }
`

// A desk is a gate in front of an upstream that counts its requests, and rejects the ticket named bad.
type desk struct {
	*gatetest.Gate
	agent    *gatetest.Agent
	requests atomic.Int64
}

// startDesk puts the given line of guards on the tool note.
func startDesk(t *testing.T, guards string) *desk {
	t.Helper()
	d := new(desk)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.requests.Add(1)
		if r.URL.Path == "/notes/bad" {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, `{"ok":true}`)
	}))
	t.Cleanup(upstream.Close)
	d.Gate = gatetest.Start(t, strings.NewReplacer("UPSTREAM", upstream.URL, "# guards", guards).Replace(deskConfig))
	d.agent = d.Agent("support")
	return d
}

func (d *desk) sentOnly(t *testing.T, want int64) {
	t.Helper()
	if got := d.requests.Load(); got != want {
		t.Fatalf("the upstream had %d requests; want %d", got, want)
	}
	d.Verify("alice")
}
