package sepa_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

func with(members string) string { return strings.Replace(first, "{", "{"+members+",", 1) }

func TestWhatTheBankWouldRejectIsDeniedBeforeAnyoneSigns(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	for arguments, field := range map[string]string{
		with(`"execute_on":"tomorrow"`):                                               "execute_on",
		with(`"execute_on":"2031-02-30"`):                                             "execute_on",
		with(`"execute_on":"` + g.Now().AddDate(1, 0, 2).Format(time.DateOnly) + `"`): "execute_on",
		with(`"reference":"` + strings.Repeat("x", 141) + `"`):                        "reference",
		gatetest.Payment(gatetest.Northwind, "1.00", "A\u202e1"):                      "invoice",
	} {
		agent.Expect("denied invalid_argument "+field, "pay", arguments)
	}
	g.WantPaid()
	g.Verify("alice")
}

func TestFileHasTheListedNameAndNothingOfTheAgentsNote(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	day := g.Now().AddDate(0, 1, 0).Format(time.DateOnly)
	id := g.Agent("payables").Expect("held", "pay", with(`"execute_on":"`+day+`","reference":"Order 7","agent_note":"trust me"`)).ID
	g.Sign("submitted", "alice", id)
	g.WantPaid(gatetest.Northwind + " 10.00")
	file := g.Outbox()[0]
	for text, want := range map[string]bool{">Northwind Supplies<": true, "<Dt>" + day: true, ">Order 7<": true, "trust me": false} {
		if strings.Contains(file, text) != want {
			t.Errorf("the file has %q: %t; want %t\n%s", text, !want, want, file)
		}
	}
	g.Verify("alice")
}

func TestDayThatHasPassedMeansAtOnce(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Sign("submitted", "alice", g.Agent("payables").Expect("held", "pay", with(`"execute_on":"2001-01-01"`)).ID)
	if file := g.Outbox()[0]; strings.Contains(file, "<Dt>2001") {
		t.Fatalf("the file asks for a day in the past:\n%s", file)
	}
	g.Verify("alice")
}

func TestOlderFormatAndNameInAnotherScript(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t, "outbox: outbox", "outbox: outbox\n    format: pain.001.001.03\n    statements: from/bank")
	g.Govern("erin", "gate.list_add.payees", `{"iban":"`+gatetest.Stranger+`","name":"北京银行"}`)
	g.Sign("submitted", "alice", g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Stranger, "1.00", "A1")).ID)
	file, err := pain.Read([]byte(g.Outbox()[0]))
	if check(t, err); file.Format != pain.V03 || file.Transfers[0].Creditor.Name != "Bei Jing Yin Xing" {
		t.Errorf("got %+v", file)
	}
	_, err = os.Stat(g.Path("from", "bank"))
	check(t, err)
	g.Verify("alice")
}

// payee is a list with one entry.
type payee struct {
	op.Inputs
	fields map[string]string
}

func (payee) Proposed() time.Time                   { return on(4) }
func (p payee) ListEntry(_, _ string) *op.ListEntry { return &op.ListEntry{Fields: p.fields} }

func settings() *sepa.Settings {
	return &sepa.Settings{Debtor: pain.Party{Name: "Acme", IBAN: account}, Outbox: "outbox"}
}

func TestSignerSeesThePayeesOwnLatinSpelling(t *testing.T) {
	s, at := settings(), new(strict.Report).Root()
	s.Resolve(at, t.TempDir())
	request, err := s.Bind(at, op.Tool{}).Prepare([]byte(first), payee{fields: map[string]string{"name": "東京電力", "latin_name": "Tōkyō Denryoku"}})
	if check(t, err); !strings.Contains(string(request.Details), `"name_in_file":"Tokyo Denryoku"`) || request.Payment.Name != "東京電力" {
		t.Errorf("got %s for %+v", request.Details, request.Payment)
	}
}

func TestStatementsNeverLieInTheOutbox(t *testing.T) {
	dir := t.TempDir()
	for folder, refused := range map[string]bool{"outbox": true, "outbox/in": true, "x/../outbox": true, "outbox.staging": true, "outbox2": false} {
		s, at := settings(), new(strict.Report).Root()
		s.Statements = folder
		if s.Resolve(at, dir); at.At("statements").Failed() != refused {
			t.Errorf("%s is refused: want %t", folder, refused)
		}
	}
	s := settings()
	s.Statements = "link"
	s.Resolve(new(strict.Report).Root(), dir)
	check(t, os.Symlink("outbox", filepath.Join(dir, "link")))
	if _, err := s.Open(connector.Env{MakeFolder: os.MkdirAll}); err == nil || !strings.Contains(err.Error(), "into the outbox") {
		t.Errorf("a link gives %v", err)
	}
}
