package config_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A purse pays in two currencies, which no real connector does yet.
type purse struct{}

func (*purse) Resolve(strict.Place, string) {}
func (*purse) Operations() []string         { return []string{"pay"} }
func (*purse) Account() string              { return "purse" }
func (*purse) Currencies() []string         { return []string{"EUR", "USD"} }
func (*purse) PayeeArgument() string        { return "to" }

func (*purse) Bind(strict.Place, op.Tool) *op.Operation {
	const input = `{"type":"object","properties":{"to":{"type":"string"},"sum":{"type":"string"},"invoice":{"type":"string"}}}`
	return &op.Operation{Input: jsontext.Value(input), Prepare: func(raw jsontext.Value, _ op.Inputs) (*op.Request, error) {
		var args map[string]string
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		amount, err := money.ParseText(args["sum"])
		return &op.Request{Args: raw, Payment: &op.Payment{From: "purse", To: args["to"], Supplier: args["to"], Amount: amount, Invoice: args["invoice"]}}, err
	}}
}

var purseKinds = op.Kinds{"purse": func() op.Settings { return new(purse) }}

// knobs are the places where purseConfig varies.
var knobs = map[string][]string{
	"TOTAL":   {"total: 100.00 EUR, per: 2h", "total: 50.00 EUR, per: 2h", "total: 200.00 EUR, per: 2h", "total: 100.00 EUR, per: 1m", "total: 50.00 EUR, per: 1m", "total: 100.00 EUR, per: 9h", "total: 50.00 USD, per: 2h"},
	"SECOND":  {"count: 99, per: 1m", "total: 100.00 USD, per: 2h", "total: 50.00 USD, per: 2h, by: supplier", "total: 50.00 EUR, per: 2h, by: supplier", "total: 50.00 EUR, per: 2h, by: task", "each: 30.00 EUR", "each: 30.00 USD"},
	"THIRD":   {"", ", { total: 100.00 USD, per: 2h }", ", { each: 30.00 EUR }", ", { count: 2, per: 2h }"},
	"OWN":     {"", "{ count: 2, per: 2h }", "{ count: 1, per: 2h }", "{ count: 1, per: 1m }", "{ total: 50.00 USD, per: 2h }"},
	"RULES":   {"", `{ when: 'args.to == "a"', then: deny }`, `{ when: 'args.to == "a"', then: sign, quorum: 2 }`, `{ when: 'args.to == "a"', then: sign, device_bound: true }`, `{ when: 'args.to == "b"', then: sign }, { when: 'args.to == "a"', then: sign, quorum: 2 }`},
	"EFFECT":  {"irreversible", "reversible"},
	"QUORUM":  {"1", "2"},
	"SIGNERS": {"[ann, bo]", "[ann, bo, cy]"},
	"WITHIN":  {"2h", "1h", "3h"},
	"COOLING": {"1h", "0s", "9h"},
	"TOOLS":   {"[pay, tip]", "[pay]", "[tip]"},
	"TTL":     {"4h", "30m", "8h"},
}

const purseConfig = `
name: test
people: { ann: { ssh_keys: [{{sk ann}}] }, bo: {}, cy: {} }
governance: { signers: ann }
lists: { known: { key: to, cooling_off: COOLING } }
connectors:
  purse: { type: purse, on_list: { to: known }, limits: [{ TOTAL }, { SECOND }THIRD] }
tools:
  pay: { use: purse.pay, effect: EFFECT, signers: SIGNERS, quorum: QUORUM, sign_within: WITHIN, limits: [OWN], rules: [RULES] }
  tip: { use: purse.pay, effect: reversible }
roles:
  spender: { tools: TOOLS, started_by: ann, ttl: TTL }
`

func turned(t *rapid.T, source string, settings map[string]string) *config.Config {
	for knob, value := range settings {
		source = strings.Replace(source, knob, value, 1)
	}
	c, err := config.Parse([]byte(source), "", purseKinds)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// scratch keeps a state's tables in one map, so that a trial can be undone.
type scratch struct {
	state.Log
	t    *rapid.T
	s    *state.State
	rows map[any]any
}

type (
	meterRow  action.Hash
	taskRow   action.ID
	meterRead struct {
		at time.Time
		state.Meter
	}
)

func rowOf[V any](m *scratch, key any) V {
	value, _ := m.rows[key].(V)
	return value
}

func (m *scratch) Append(*entry.Entry)                       {}
func (m *scratch) Fail(err error)                            { m.t.Fatal(err) }
func (m *scratch) Marked(action.Hash, int) []*state.Action   { return nil }
func (m *scratch) Root(int64) (action.Hash, bool)            { return action.Hash{}, false }
func (m *scratch) Action(id action.ID) *state.Action         { return rowOf[*state.Action](m, id) }
func (m *scratch) SaveAction(a *state.Action)                { m.rows[a.ID] = a }
func (m *scratch) Task(id action.ID) *state.Task             { return rowOf[*state.Task](m, taskRow(id)) }
func (m *scratch) SaveTask(t *state.Task)                    { m.rows[taskRow(t.Task)] = t }
func (m *scratch) ListEntry(_, key string) *op.ListEntry     { return rowOf[*op.ListEntry](m, key) }
func (m *scratch) Claim(key action.Hash) *state.Claim        { return rowOf[*state.Claim](m, key) }
func (m *scratch) SaveClaim(key action.Hash, c *state.Claim) { m.rows[key] = c }
func (m *scratch) Meter(key action.Hash) state.Meter         { return m.MeterAt(key, m.s.Now) }

func (m *scratch) SaveListEntry(_, key string, e *op.ListEntry) { m.rows[key] = e }

func (m *scratch) MeterAt(key action.Hash, t time.Time) (meter state.Meter) {
	for _, read := range rowOf[[]meterRead](m, meterRow(key)) {
		if !read.at.After(t) {
			meter = read.Meter
		}
	}
	return meter
}

func (m *scratch) SaveMeter(key action.Hash, meter state.Meter) {
	m.rows[meterRow(key)] = append(slices.Clip(rowOf[[]meterRead](m, meterRow(key))), meterRead{m.s.Now, meter})
}

// mark returns a function that goes back to the state as it is now.
func (m *scratch) mark() func() {
	head, rows := m.s.Head, maps.Clone(m.rows)
	return func() { m.s.Head, m.rows = head, maps.Clone(rows) }
}

type spending struct {
	After         time.Duration
	Tool, To, Sum string
}

var spendings = rapid.Custom(func(t *rapid.T) spending {
	return spending{
		rapid.SampledFrom([]time.Duration{0, 5 * time.Minute, 70 * time.Minute, 5 * time.Hour}).Draw(t, "after"),
		rapid.SampledFrom([]string{"pay", "tip"}).Draw(t, "tool"), rapid.SampledFrom([]string{"a", "b", "new"}).Draw(t, "to"),
		rapid.SampledFrom([]string{"20.00 EUR", "40.00 EUR", "90.00 EUR", "150.00 EUR", "20.00 USD", "60.00 USD"}).Draw(t, "sum"),
	}
})

// spend returns the action as it was decided, with who may sign it.
func (m *scratch) spend(task action.ID, c spending) (*state.Action, state.Panel) {
	m.s.Advance(m.s.Now.Add(c.After))
	body := fmt.Appendf(nil, `{"to":%q,"sum":%q,"invoice":"%d"}`, c.To, c.Sum, m.s.Size)
	a, _ := m.s.Propose(&state.Call{Caller: entry.Caller{Task: task}, Tool: c.Tool, Body: body})
	m.s.Finish(a.ID, op.Outcome{State: action.Succeeded})
	return a, m.s.PanelOf(a)
}

func permitsMore(was, is *state.Action, wasPanel, isPanel state.Panel) bool {
	switch {
	case is.State == action.Denied || was.State == action.Running:
		return false
	case is.State == action.Running || was.State == action.Denied:
		return true
	}
	return isPanel.Quorum < wasPanel.Quorum || wasPanel.DeviceBound && !isPanel.DeviceBound ||
		!slices.Equal(isPanel.Signers, wasPanel.Signers) || is.Proposed.Hold.Deadline.After(was.Proposed.Hold.Deadline)
}

func TestWhatAppliesAtOnceNeverPermitsMore(t *testing.T) {
	var ring gatetest.Keys
	source, names := ring.Fill(purseConfig), slices.Sorted(maps.Keys(knobs))
	ann := entry.Caller{Name: "ann", Key: ssh.FingerprintSHA256(ring.Signer("ann").PublicKey())}
	seen := map[string]int{}
	property := func(t *rapid.T) {
		settings := map[string]string{}
		for _, knob := range names {
			settings[knob] = rapid.SampledFrom(knobs[knob]).Draw(t, knob)
		}
		m := &scratch{t: t, rows: map[any]any{}}
		m.s = state.New(purseKinds, m, m)
		m.s.Advance(time.Unix(1e9, 0))
		m.s.Found(entry.Founded{}, turned(t, source, settings), action.Hash{})
		m.rows["a"], m.rows["b"], m.rows["new"] = new(op.ListEntry), new(op.ListEntry), &op.ListEntry{Added: m.s.Now}
		task, err := m.s.StartTask(state.Start{Caller: ann, Role: "spender"})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range rapid.SliceOfN(spendings, 0, 4).Draw(t, "history") {
			c.After = 0
			m.spend(task.Task, c)
		}
		before, trials := m.mark(), rapid.SliceOfN(spendings, 25, 25).Draw(t, "trials")

		// Each knob is turned in its turn, now and then with a second.
		also := rapid.SampledFrom(names).Draw(t, "also")
		for _, knob := range names {
			edited := maps.Clone(settings)
			if rapid.IntRange(0, 3).Draw(t, "both") == 3 {
				edited[also] = rapid.SampledFrom(knobs[also]).Draw(t, also)
			}
			edited[knob] = rapid.SampledFrom(knobs[knob]).Draw(t, knob)
			if maps.Equal(edited, settings) {
				continue
			}
			before()
			body, _ := json.Marshal(map[string]string{"config": string(turned(t, source, edited).Stored)})
			applied, _ := m.s.Propose(&state.Call{Caller: ann, Tool: "gate.apply", Body: body})
			if seen[string(applied.State)]++; applied.State != action.Succeeded {
				continue
			}
			after := m.mark()
			for _, c := range trials {
				before()
				was, wasPanel := m.spend(task.Task, c)
				after()
				is, isPanel := m.spend(task.Task, c)
				if seen[fmt.Sprint(was.State, " then ", is.State)]++; permitsMore(was, is, wasPanel, isPanel) {
					t.Fatalf("%q applied at once; %+v was %s %+v, and is %s %+v", op.Differences(applied.Change().Config.Before, m.s.Stored), c, was.State, wasPanel, is.State, isPanel)
				}
			}
		}
	}
	rapid.Check(t, property)
	for _, class := range []string{"succeeded", "held", "running then denied", "held then denied", "held then held", "running then running"} {
		if seen[class] == 0 {
			t.Errorf("no case was %q, among %v", class, seen)
		}
	}
}

func TestCheckWarnsWhenOneAbsenceWouldBlockAQuorum(t *testing.T) {
	for blocked, edits := range map[string][]string{
		"the tool pay":            nil,
		"governance the tool pay": {"quorum: 1 }", "quorum: 2 }", "signers: finance", "signers: [finance, cover]", "quorum: 2, because", "quorum: 3, because", "workloads:", "  cover: {}\nworkloads:"},
		"":                        {"workloads:", "  cover: { groups: [finance] }\nworkloads:"},
	} {
		var got []string
		for _, warning := range compile(t, edits...).Warnings {
			if what, found := strings.CutPrefix(warning, "one absence would block "); found {
				got = append(got, strings.Split(what, ",")[0])
			}
		}
		if strings.Join(got, " ") != blocked {
			t.Errorf("got warnings of %q; want %q", got, blocked)
		}
	}
}
