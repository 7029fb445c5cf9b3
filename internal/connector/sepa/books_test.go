package sepa_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

const account = "FR7630006000011234567890189"

// on returns noon of a day in January 2027.
func on(day int) time.Time { return time.Date(2027, 1, day, 12, 0, 0, 0, time.UTC) }

// books plays the gate's part: it keeps payments, and records the news that the gate would.
type books struct {
	t          testing.TB
	reconciler connector.Reconciler
	outbox     string
	sent       []*connector.Sent
	// by finds payments by reference or run, newest first.
	by      map[string][]*connector.Sent
	told    map[string]bool
	lookups int
	err     error
}

func newBooks(t testing.TB) *books {
	dir := t.TempDir()
	settings := &sepa.Settings{Outbox: filepath.Join(dir, "outbox"), Staging: filepath.Join(dir, "staging")}
	opened, err := settings.Open(connector.Env{MakeFolder: os.MkdirAll, Now: func() time.Time { return on(25) }})
	check(t, err)
	return &books{t: t, reconciler: opened.(connector.Reconciler), outbox: settings.Outbox, by: map[string][]*connector.Sent{}, told: map[string]bool{}}
}

func (b *books) Payments(_ context.Context, reference string) ([]*connector.Sent, error) {
	b.lookups++
	return b.by[reference], b.err
}

func (b *books) Run(ctx context.Context, id string) ([]*connector.Sent, error) {
	return b.Payments(ctx, id)
}

func (b *books) Told(_ context.Context, key string) (bool, error) { return b.told[key], b.err }

// A line pays an invoice so many euros, on a later day if it has one.
type line struct {
	invoice string
	euros   int64
	later   int
}

func (b *books) send(day int, lines ...line) pain.File {
	file := pain.File{Format: pain.V09, MessageID: fmt.Sprintf("CS-%020X", 0xA000000+len(b.sent)), Created: on(day), Debtor: pain.Party{Name: "Acme", IBAN: account}}
	start := len(b.sent)
	for _, l := range lines {
		p := &op.Payment{From: account, To: gatetest.Northwind, Name: "Northwind", Supplier: "Northwind", Amount: money.FromMinor(l.euros*100, "EUR"), Invoice: l.invoice}
		due := on(max(day, l.later)).Format(time.DateOnly)
		file.Transfers = append(file.Transfers, pain.Transfer{
			EndToEndID: p.Reference(), Creditor: pain.Party{Name: p.Name, IBAN: gatetest.Northwind}, Amount: p.Amount, ExecuteOn: due, Reference: "Invoice " + l.invoice,
		})
		sent := &connector.Sent{State: action.Submitted, At: on(day), Run: file.MessageID, Order: state.Order{
			ID: action.NewID(int64(len(b.sent)), action.Entropy{}), Request: &op.Request{Payment: p, Details: []byte(`{"execute_on":"` + due + `"}`)},
		}}
		b.sent, b.by[p.Reference()] = append(b.sent, sent), slices.Insert(b.by[p.Reference()], 0, sent)
	}
	content, err := pain.Write(file)
	check(b.t, err)
	record, err := op.Encode(map[string]string{"message_id": file.MessageID, "xml": string(content)})
	check(b.t, err)
	b.by[file.MessageID] = b.sent[start:]
	for _, sent := range b.sent[start:] {
		sent.Record = record
	}
	return file
}

var moves = map[action.State][]action.State{
	action.Unknown:   {action.Submitted, action.Succeeded, action.Failed, action.Returned},
	action.Submitted: {action.Submitted, action.Succeeded, action.Failed, action.Returned},
	action.Succeeded: {action.Succeeded, action.Returned},
	action.Failed:    {action.Submitted, action.Succeeded},
}

// take imports a file, and then again, which must give no news.
func (b *books) take(content []byte) *connector.Reconciliation {
	b.t.Helper()
	reconcile := func() *connector.Reconciliation {
		r, err := b.reconciler.Reconcile(b.t.Context(), bytes.NewReader(content), int64(len(content)), b)
		check(b.t, err)
		return r
	}
	r := reconcile()
	for _, news := range r.News {
		sent := b.sent[news.Action.Index()]
		if b.told[news.Key] || !slices.Contains(moves[sent.State], news.State) {
			b.t.Fatalf("the gate would ignore %+v of a payment that is %s", news, sent.State)
		}
		sent.State, b.told[news.Key] = news.State, true
	}
	if again := reconcile(); len(again.News) > 0 {
		b.t.Fatalf("a second import gives %+v", again.News)
	}
	return r
}

// want imports a file, and checks the state of every payment, and that the notes are just those that hold these words.
func (b *books) want(content []byte, states string, notes ...string) *connector.Reconciliation {
	b.t.Helper()
	r := b.take(content)
	if got := b.states(); got != states {
		b.t.Errorf("the payments are %q; want %q; notes: %q", got, states, r.Notes)
	}
	if !slices.EqualFunc(r.Notes, notes, strings.Contains) {
		b.t.Errorf("the notes are %q; want %q", r.Notes, notes)
	}
	return r
}

func (b *books) states() string {
	var states []string
	for _, sent := range b.sent {
		states = append(states, string(sent.State))
	}
	return strings.Join(states, " ")
}

func camt(entries ...banktest.Entry) []byte {
	return banktest.Statement{Account: account, Entries: entries}.Bytes()
}

// debit names the payment, but not its run.
func debit(t pain.Transfer, day int) banktest.Entry {
	return banktest.Entry{Day: on(day), Transfers: []pain.Transfer{t}}
}

// edit takes old and new texts in turn, and replaces every one.
func edit(t testing.TB, content []byte, pairs ...string) []byte {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !bytes.Contains(content, []byte(pair[0])) {
			t.Fatalf("there is no %q in %s", pair[0], content)
		}
		content = bytes.ReplaceAll(content, []byte(pair[0]), []byte(pair[1]))
	}
	return content
}
