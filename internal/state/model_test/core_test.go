// Package model_test drives the core through random histories, beside a plain model of the gate's promises.
package model_test

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/mod/sumdb/note"
	"pgregory.net/rapid"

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
	"github.com/countersign-gate/countersign/internal/verify"
)

const configuration = `
name: model.example/gate
people:
  alice: { groups: [finance, admins], ssh_keys: [{{sk alice}}, {{sk alice-spare}}] }
  bob:   { groups: [finance], ssh_keys: [{{sk bob}}, {{sk bob-spare}}] }
  carol: { groups: [finance], ssh_keys: [{{key carol}}] }
  erin:  { groups: [admins], ssh_keys: [{{sk erin}}] }
workloads:
  nightly: { ssh_keys: [{{key nightly}}] }
governance: { signers: admins }
lists:
  payees: { key: iban, cooling_off: 1h }
connectors:
  bank:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits:
      - { each: %d EUR }
      - { total: %d EUR, per: 24h }
      - { total: %d EUR, per: 720h, by: supplier }
tools:
  pay:
    use: bank.transfer
    signers: finance
    sign_within: 48h
    rules: [{ when: 'amount > money("200 EUR")', then: sign, quorum: 2, because: large payment }]
roles:
  payables: { tools: [pay], started_by: nightly, ttl: 24h }
`

var (
	keys gatetest.Keys
	// A configuration is compiled once for all histories.
	compiled = map[caps]*config.Config{}
)

// A core is a gate with no database, clock or connector, whose log stays in memory.
type core struct {
	*memory.Tables
	t       *rapid.T
	s       *state.State
	actions map[action.ID]*state.Action
	tree    entry.Tree
	export  []byte
	key     string
	signer  note.Signer
	draws   int
	// observe is told of each entry before the state is.
	observe func(*entry.Entry)
}

func newCore(t *rapid.T, limits caps, observe func(*entry.Entry)) *core {
	c := &core{Tables: memory.New(), t: t, actions: map[action.ID]*state.Action{}, observe: observe}
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	var err error
	c.signer, c.key, err = audit.NewSigner("model.example/gate", private)
	c.check(err)
	c.s = state.New(app.Kinds, c, c)
	c.moveClock(time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC))
	c.s.Found(entry.Founded{LogKey: c.key, TokenKey: private.Public().(ed25519.PublicKey)}, c.compile(limits), c.random())
	return c
}

func (c *core) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *core) compile(limits caps) *config.Config {
	if compiled[limits] == nil {
		parsed, err := config.Parse([]byte(keys.Fill(fmt.Sprintf(configuration, limits.each, limits.daily, limits.bySupplier))), "/gate", app.Kinds)
		c.check(err)
		compiled[limits] = parsed
	}
	return compiled[limits]
}

func (c *core) Append(e *entry.Entry) {
	sealed, err := e.Seal(c.random())
	c.check(err)
	_, err = c.tree.Append(e.Hash)
	c.check(err)
	c.export = sealed.AppendLine(c.export)
	c.observe(e)
}

func (c *core) Waiting(task action.ID) (ids []action.ID) {
	for id, a := range c.actions {
		if a.Proposed.By.Task == task && a.State.Waiting() {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b action.ID) int { return cmp.Compare(a.Index(), b.Index()) })
	return ids
}

// Unlike memory's own, these keep an action that has ended, so that a history can come back to it.
func (c *core) Action(id action.ID) *state.Action { return c.actions[id] }
func (c *core) SaveAction(a *state.Action)        { c.actions[a.ID] = a }

func (c *core) Fail(err error)                        { c.check(err) }
func (*core) Children(action.ID) []action.ID          { return nil }
func (*core) Marked(action.Hash, int) []*state.Action { return nil }
func (*core) Notify(string, notice.Notice)            {}

func (c *core) random() action.Hash {
	c.draws++
	return action.Sum(fmt.Append(nil, c.draws))
}

func (c *core) entropy() action.Entropy {
	h := c.random()
	return action.Entropy(h[:])
}

func (c *core) moveClock(to time.Time) {
	c.s.Advance(to)
	c.Now = c.s.Now
}

// holder returns whose a key is: alice has alice and alice-spare.
func holder(key string) string { return strings.TrimSuffix(key, "-spare") }

func caller(key string) entry.Caller {
	return entry.Caller{Name: holder(key), Key: ssh.FingerprintSHA256(keys.Signer(key).PublicKey())}
}

func (c *core) call(id action.ID, by entry.Caller, tool string, args any) *state.Action {
	body, err := op.Encode(args)
	c.check(err)
	a, _ := c.s.Propose(&state.Call{Caller: by, Tool: tool, Body: body, Entropy: id.Entropy(), Salt: c.random()})
	return a
}

// signing returns a key's decision on actions that were held.
func (c *core) signing(key string, decision signature.Decision, ids []action.ID) state.Signing {
	root, err := c.tree.Root()
	c.check(err)
	c.Roots[c.s.Size] = root
	statement := signature.Statement{Decision: decision, Gate: c.s.Identity, Signer: action.Sum([]byte(holder(key))), Nonce: c.random(), LogSize: c.s.Size, LogRoot: root}
	var lines []signature.Line
	for _, id := range ids {
		hold := c.actions[id].Proposed.Hold
		statement.LastUntil(hold.Deadline)
		lines = append(lines, hold.Line)
	}
	statement.Cover(lines)
	signed, err := client.SignerKey(keys.Signer(key)).Sign(c.t.Context(), signature.StatementNamespace, statement.Bytes())
	c.check(err)
	return state.Signing{Caller: caller(key), Statement: statement.Bytes(), SSH: signed, Actions: ids}
}

// dispatch records the bank file of these payments, which the verifier will compare with what was signed.
func (c *core) dispatch(ids []action.ID) {
	file := pain.File{Format: pain.V09, MessageID: fmt.Sprintf("CS-%020X", c.s.Size), Created: c.Now}
	for _, id := range ids {
		request, err := c.actions[id].Request()
		c.check(err)
		p := request.Payment
		file.Debtor = pain.Party{Name: "Acme SAS", IBAN: iban.IBAN(p.From)}
		file.Transfers = append(file.Transfers, pain.Transfer{
			EndToEndID: p.Reference(), Creditor: pain.Party{Name: p.Name, IBAN: iban.IBAN(p.To)}, Amount: p.Amount, Reference: reference, ExecuteOn: c.Now.Format(time.DateOnly),
		})
	}
	content, err := pain.Write(file)
	c.check(err)
	actions, err := op.Encode(ids)
	c.check(err)
	c.s.Dispatch("bank", file.MessageID, ids, fmt.Appendf(nil, `{"message_id":%q,"xml":%q,"actions":%s}`, file.MessageID, content, actions))
}

func (c *core) verify() *verify.Report {
	checkpoint, err := audit.Sign(c.signer, &c.tree)
	c.check(err)
	report, err := verify.Export(fstest.MapFS{audit.EntriesFile: {Data: c.export}, audit.CheckpointFile: {Data: checkpoint}}, app.Kinds, c.key, checkpoint)
	c.check(err)
	return report
}
