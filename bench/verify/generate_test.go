package verify_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/memory"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

const configuration = `
name: bench.example/gate
people: { controller: { ssh_keys: [{{sk controller}}] } }
governance: { signers: controller }
lists: { payees: { key: iban, cooling_off: 0s } }
connectors:
  tickets: { type: http, url: "https://tickets.example", limits: [{ count: 1000000000, per: 720h }] }
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits:
      - { each: 20000.00 EUR }
      - { total: 9000000000.00 EUR, per: 24h }
      - { total: 900000000.00 EUR, per: 720h, by: supplier }
tools:
  get_ticket:
    use: tickets.request
    effect: read
    with: { method: GET, path: "/tickets/{id}" }
    input: { type: object, required: [id], properties: { id: { type: integer } } }
    limits: [{ count: 600, per: 1m }]
  add_note:
    use: tickets.request
    effect: reversible
    with: { method: POST, path: "/tickets/{id}/notes" }
    input:
      type: object
      required: [id, priority, text]
      properties: { id: { type: integer }, priority: { type: integer, maximum: 9 }, text: { type: string, maxLength: 500 } }
    rules: [{ when: 'args.priority > 5 || args.text.contains("password")', then: deny }]
    limits: [{ count: 100, per: 1h, by: task }]
  pay:
    use: bank.transfer
    rules: [{ when: 'amount > money("10000.00 EUR")', then: deny }]
roles:
  agent: { tools: [get_ticket, add_note, pay], started_by: controller, ttl: 1h }
`

var check = gatetest.Check

// A writer is a gate's core with no database, whose log goes straight to an export.
type writer struct {
	*memory.Tables
	t          testing.TB
	s          *state.State
	keys       gatetest.Keys
	controller entry.Caller
	tree       entry.Tree
	tiles      *audit.Tiler
	out        *bufio.Writer
}

func (w *writer) Append(e *entry.Entry) {
	sealed, err := e.Seal(random())
	check(w.t, err)
	_, err = w.tree.Append(e.Hash)
	check(w.t, err)
	_, err = w.out.Write(sealed.AppendLine(w.out.AvailableBuffer()))
	check(w.t, err)
	check(w.t, w.tiles.Add(sealed.Leaf()))
}

func (w *writer) Fail(err error)                        { check(w.t, err) }
func (*writer) Waiting(action.ID) []action.ID           { return nil }
func (*writer) Children(action.ID) []action.ID          { return nil }
func (*writer) Marked(action.Hash, int) []*state.Action { return nil }
func (*writer) Notify(string, notice.Notice)            {}

// SaveClaim forgets idempotency keys, which are never used twice here, so that a long log can be written in little memory.
func (w *writer) SaveClaim(key action.Hash, c *state.Claim) {
	if c.Call.IsZero() {
		w.Tables.SaveClaim(key, c)
	}
}

func random() (h action.Hash) {
	rand.Read(h[:])
	return h
}

func entropy() action.Entropy {
	h := random()
	return action.Entropy(h[:])
}

func (w *writer) tick() {
	w.s.Advance(w.s.Now.Add(time.Second))
	w.Now = w.s.Now
}

func (w *writer) call(want action.State, by entry.Caller, tool, key, format string, args ...any) action.ID {
	w.tick()
	id := action.NewID(w.s.Size, entropy())
	before := w.Counts[want]
	w.s.Propose(&state.Call{Caller: by, Tool: tool, Body: fmt.Appendf(nil, format, args...), IdempotencyKey: key, Entropy: id.Entropy(), Salt: random()})
	if w.Counts[want] != before+1 {
		w.t.Fatalf("the call of %s at entry %d is not %s", tool, id.Index(), want)
	}
	return id
}

func (w *writer) sign(id action.ID) {
	root, err := w.tree.Root()
	check(w.t, err)
	w.Roots = map[int64]action.Hash{w.s.Size: root}
	hold := w.Action(id).Proposed.Hold
	statement := signature.Statement{Decision: signature.Approve, Gate: w.s.Identity, Signer: action.Sum([]byte("controller")), Nonce: random(), LogSize: w.s.Size, LogRoot: root}
	statement.LastUntil(hold.Deadline)
	statement.Cover([]signature.Line{hold.Line})
	signed, err := client.SignerKey(w.keys.Signer("controller")).Sign(w.t.Context(), signature.StatementNamespace, statement.Bytes())
	check(w.t, err)
	_, err = w.s.Sign(state.Signing{Caller: w.controller, Statement: statement.Bytes(), SSH: signed, Actions: []action.ID{id}})
	check(w.t, err)
}

// pay takes a payment from its proposal to its bank file, which is written as the connector would but not to disk.
func (w *writer) pay(agent entry.Caller, to string, n int) action.ID {
	id := w.call(action.Held, agent, "pay", "", "%s", gatetest.Payment(to, fmt.Sprintf("%d.50", 100+n%5000), fmt.Sprint("INV-", n)))
	w.sign(id)
	request, err := w.Action(id).Request()
	check(w.t, err)
	p, run := request.Payment, fmt.Sprintf("CS-%020X", n)
	file, err := pain.Write(pain.File{
		Format: pain.V09, MessageID: run, Created: w.Now, Debtor: pain.Party{Name: "Acme SAS", IBAN: iban.IBAN(p.From)},
		Transfers: []pain.Transfer{{
			EndToEndID: p.Reference(), Creditor: pain.Party{Name: p.Name, IBAN: iban.IBAN(to)}, Amount: p.Amount, Reference: "Invoice " + p.Invoice, ExecuteOn: w.Now.Format(time.DateOnly),
		}},
	})
	check(w.t, err)
	if !w.s.Dispatch("bank", run, []action.ID{id}, fmt.Appendf(nil, `{"message_id":%q,"xml":%q,"actions":[%q]}`, run, file, id)) {
		w.t.Fatalf("payment %d was not sent", n)
	}
	w.s.Finish(id, op.Outcome{State: action.Submitted, Result: fmt.Appendf(nil, `{"file":"%s.xml"}`, run)})
	return id
}

func account(n int) string {
	number := fmt.Sprintf("37040044%010d", n)
	digits, _ := new(big.Int).SetString(number+"131400", 10)
	return fmt.Sprintf("DE%02d%s", 98-digits.Mod(digits, big.NewInt(97)).Int64(), number)
}

// generate writes an export of at least this many entries, and returns the log's key. Of each hundred entries one
// is a signature. They are a task, 30 reads, 15 writes with idempotency keys, 3 denials, and a payment with
// a bank file of its own, which the bank reports as paid a thousand tasks later.
func generate(t testing.TB, dir string, entries int64) (key string) {
	file, err := os.Create(filepath.Join(dir, audit.EntriesFile))
	check(t, err)
	defer file.Close()
	w := &writer{Tables: memory.New(), t: t, out: bufio.NewWriterSize(file, 1<<20)}
	w.tiles = audit.NewTiler(func(path string, tile []byte) error {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		return os.WriteFile(filepath.Join(dir, path), tile, 0o600)
	})
	compiled, err := config.Parse([]byte(w.keys.Fill(configuration)), dir, app.Kinds)
	check(t, err)
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, key, err := audit.NewSigner(compiled.Document.Name, private)
	check(t, err)
	w.s = state.New(app.Kinds, w, w)
	w.s.Advance(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	w.s.Found(entry.Founded{LogKey: key, TokenKey: public}, compiled, random())
	for fingerprint := range w.s.Roster {
		w.controller = entry.Caller{Name: "controller", Key: fingerprint}
	}
	const suppliers = 100
	for n := range suppliers {
		w.sign(w.call(action.Held, w.controller, "gate.list_add.payees", "", `{"iban":%q,"name":"Supplier %d"}`, account(n), n))
	}
	var unsettled []action.ID
	for n := 0; w.s.Size < entries; n++ {
		task, err := w.s.StartTask(state.Start{Caller: w.controller, Role: "agent", Instruction: "Work through today's tickets, and pay what is due.", Entropy: entropy()})
		check(t, err)
		agent := entry.Caller{Task: task.Task}
		for i := range 15 {
			for ticket := 30*n + 2*i; ticket < 30*n+2*i+2; ticket++ {
				w.s.Finish(w.call(action.Running, agent, "get_ticket", "", `{"id":%d}`, ticket), op.Outcome{
					State: action.Succeeded, Result: fmt.Appendf(nil, `{"id":%d,"status":"open","title":"The invoice for March has not been paid","tags":["billing"]}`, ticket),
				})
			}
			note := w.call(action.Running, agent, "add_note", rand.Text(), `{"id":%d,"priority":3,"text":"Checked against the order, and passed on for payment."}`, 30*n+i)
			w.s.Finish(note, op.Outcome{State: action.Succeeded, Result: []byte(`{"saved":true}`)})
		}
		for range 3 {
			w.call(action.Denied, agent, "add_note", "", `{"id":%d,"priority":10,"text":"Urgent"}`, n)
		}
		if unsettled = append(unsettled, w.pay(agent, account(n%suppliers), n)); len(unsettled) > 1000 {
			w.s.Learn(state.News{Action: unsettled[0], Outcome: op.Outcome{State: action.Succeeded}, Key: unsettled[0].String()})
			unsettled = unsettled[1:]
		}
	}
	checkpoint, err := audit.Sign(signer, &w.tree)
	check(t, err)
	check(t, w.out.Flush())
	check(t, w.tiles.Close())
	check(t, os.WriteFile(filepath.Join(dir, audit.CheckpointFile), checkpoint, 0o600))
	return key
}
