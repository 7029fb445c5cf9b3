package model_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// reference is on every payment, so that each spelling of an invoice gives the same file.
const reference = "Thank you"

// The same histories run each time. For others: go test -run . -rapid.seed 0 -rapid.checks 100000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.steps": "80", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestEveryHistoryKeepsThePromises(t *testing.T) {
	reached := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		h := begin(t, reached)
		// Payments have several names here, so that many get to the bank between two changes.
		t.Repeat(map[string]func(*rapid.T){
			"propose": h.propose, "propose more": h.propose, "propose again": h.proposeAgain,
			"sign": h.sign, "sign twice": h.signTwice, "sign in full": h.signInFull, "send": h.send, "pay": h.pay, "finish": h.finish, "hear": h.hear, "hear more": h.hear,
			"settle": h.settle, "stop": h.stop, "wait": h.wait, "govern": h.govern,
		})
		h.end()
	})
	want := []string{">denied frozen", ">denied not_on_list", ">denied cooling_off", ">denied duplicate", ">denied limit_exceeded", "held>denied limit_exceeded", "approved>denied bad_signature"}
	for from, states := range graph {
		for _, to := range states {
			want = append(want, fmt.Sprint(from, ">", to))
		}
	}
	for _, move := range want {
		if reached[move] == 0 && move != ">running" && !t.Failed() {
			t.Errorf("no payment went %q, so nothing is known of that", move)
		}
	}
}

// A history does each thing to the core, and tells the model what it asked for.
type history struct {
	*model
	core  *core
	tasks []action.ID
	// last is the latest signature that counted, for whoever would use it again.
	last state.Signing
}

func begin(t *rapid.T, reached map[string]int) *history {
	m := &model{t: t, caps: caps{300, 700, 1000}, listed: map[string]listing{}, revoked: map[string]bool{}, reached: reached}
	h := &history{model: m, core: newCore(t, m.caps, m.observe)}
	h.advance(0)
	for _, account := range accounts {
		h.approve("erin", h.list(account))
	}
	h.advance(coolingOff)
	return h
}

func (h *history) end() {
	states := map[action.State]int{}
	for _, r := range h.records {
		states[r.state]++
	}
	if report := h.core.verify(); !maps.Equal(report.Actions, states) {
		h.t.Fatalf("the verifier counts %v; want %v", report.Actions, states)
	}
}

func pick[T any](t *rapid.T, name string, from ...T) T { return rapid.SampledFrom(from).Draw(t, name) }

// some picks an action in one of these states, most often a recent one.
func (h *history) some(t *rapid.T, states ...action.State) *record {
	// A change to the gate is of interest only as it waits.
	found := slices.DeleteFunc(h.all(states...), func(r *record) bool { return r.payment == nil && r.state != action.Held })
	if len(found) == 0 {
		t.Skip()
	}
	return found[len(found)-1-rapid.IntRange(0, len(found)-1).Draw(t, "from the last")]
}

func (h *history) all(states ...action.State) []*record {
	return slices.DeleteFunc(slices.Clone(h.records), func(r *record) bool { return !slices.Contains(states, r.state) })
}

func (h *history) advance(d time.Duration) {
	h.core.moveClock(h.core.Now.Add(d))
	h.now = h.core.Now
}

// call returns the action that answers, which is r unless the call repeats an earlier one.
func (h *history) call(r *record, by entry.Caller, tool string, args any) *record {
	r.id, r.proposed = action.NewID(h.core.s.Size, h.core.entropy()), h.now
	h.records = append(h.records, r)
	answer := h.core.call(r.id, by, tool, args)
	if answer.ID != r.id {
		h.records = h.records[:len(h.records)-1]
	}
	h.t.Logf("%s %.100s: %s is %s %s", tool, fmt.Sprint(args), answer.ID, answer.State, answer.Proposed.Code)
	return h.record(answer.ID)
}

func (h *history) task() action.ID {
	if n := len(h.tasks); n > 0 {
		if task := h.core.Task(h.tasks[n-1]); !task.Revoked && !task.Suspended && h.now.Before(task.Ends) {
			return task.Task
		}
	}
	task, err := h.core.s.StartTask(state.Start{Caller: caller("nightly"), Role: "payables", Entropy: h.core.entropy()})
	h.core.check(err)
	h.tasks = append(h.tasks, task.Task)
	return task.Task
}

func anyPayment(t *rapid.T) payment {
	return payment{pick(t, "account", accounts...), pick(t, "euros", 100, 200, 201, 300, 1, 301), rapid.IntRange(0, len(spellings)-1).Draw(t, "invoice")}
}

func (h *history) propose(t *rapid.T) { h.ask(t, anyPayment(t)) }
func (h *history) pay(t *rapid.T)     { h.deliver(h.ask(t, anyPayment(t))) }

func (h *history) proposeAgain(t *rapid.T) {
	if earlier := h.some(t, action.States...); earlier.payment != nil {
		h.ask(t, *earlier.payment)
	}
}

func (h *history) ask(t *rapid.T, p payment) *record {
	r := &record{payment: &p, task: h.task(), signers: finance, quorum: 1}
	if p.euros > large {
		r.quorum = 2
	}
	r.notAlone = h.notAlone(r)
	want := cmp.Or(h.obstacle(r), action.SignatureRequired)
	answer := h.call(r, entry.Caller{Task: r.task}, "pay", map[string]string{
		"iban": p.account, "amount": fmt.Sprint(p.euros), "currency": "EUR", "invoice": pick(t, "spelling", spellings[p.invoice]...), "reference": reference,
	})
	if answer != r && (*answer.payment != p || !answer.state.Unfinished()) {
		t.Fatalf("%+v is answered with %+v, which is %s", p, *answer.payment, answer.state)
	}
	if got := h.core.Action(answer.id).Proposed.Code; answer == r && got != want {
		t.Fatalf("%+v is %s (%s); want %s", p, r.state, got, want)
	}
	return answer
}

// approve has a key sign for actions at once. The model counts the signature only if the core takes it.
func (h *history) approve(key string, run ...*record) {
	var ids []action.ID
	for _, r := range run {
		if h.core.Action(r.id).Proposed.Hold == nil {
			return
		}
		ids = append(ids, r.id)
	}
	for _, r := range run {
		r.approvals = append(r.approvals, key)
	}
	signing := h.core.signing(key, signature.Approve, ids)
	_, err := h.core.s.Sign(signing)
	if err == nil {
		h.last = signing
	}
	h.t.Logf("%s signs %s: %v", key, ids, err)
	for _, r := range run {
		if err != nil {
			r.approvals = r.approvals[:len(r.approvals)-1]
		} else if r.payment != nil && r.state == action.Held && h.quorate(r) {
			h.t.Fatalf("action %s is still held with the signatures %q", r.id, r.approvals)
		}
	}
}

var anyKey = []string{"alice", "bob", "alice-spare", "bob-spare", "erin", "carol", "nightly"}

func (h *history) sign(t *rapid.T) {
	run := []*record{h.some(t, action.Held, action.Approved)}
	if rapid.Bool().Draw(t, "all that is held") {
		run = slices.Concat(run, slices.DeleteFunc(h.all(action.Held), func(r *record) bool { return r == run[0] || r.payment == nil }))
	}
	h.approve(pick(t, "key", anyKey...), run...)
}

// signTwice hides a second signature of one person's in a run, where another line makes it worth recording.
func (h *history) signTwice(t *rapid.T) {
	first := h.ask(t, anyPayment(t))
	h.approve(pick(t, "key", "alice", "alice-spare"), first)
	if second := h.ask(t, anyPayment(t)); second != first {
		h.approve("alice", first, second)
	}
}

func (h *history) signInFull(t *rapid.T) { h.carry(h.some(t, action.Held)) }

func (h *history) carry(r *record) {
	for _, key := range anyKey {
		if r.state == action.Held && slices.Contains(r.signers, holder(key)) {
			h.approve(key, r)
		}
	}
}

// send puts what is approved in a bank file, unless something comes in between as the file is staged.
func (h *history) send(t *rapid.T) {
	h.some(t, action.Approved)
	var ids []action.ID
	for _, r := range h.all(action.Approved) {
		if h.core.s.Authorize([]action.ID{r.id}) != nil {
			ids = append(ids, r.id)
		}
	}
	if rapid.IntRange(0, 5).Draw(t, "meanwhile") == 5 {
		h.govern(t)
	}
	if ids != nil {
		h.core.dispatch(ids)
	}
}

// deliver takes a payment all the way to the bank.
func (h *history) deliver(r *record) {
	if h.carry(r); r.state == action.Approved {
		h.core.dispatch([]action.ID{r.id})
		h.core.s.Finish(r.id, op.Outcome{State: action.Submitted})
	}
}

// finish may also come late, for an action that has moved on.
func (h *history) finish(t *rapid.T) {
	r := h.some(t, action.Running, pick(t, "or", action.Running, action.Submitted, action.Held))
	outcome := op.Outcome{State: pick(t, "outcome", action.Submitted, action.Unknown, action.Failed, action.Succeeded)}
	outcome.NoEffect = outcome.State == action.Failed && rapid.Bool().Draw(t, "never sent")
	r.freed = r.freed || outcome.NoEffect && r.state == action.Running
	h.core.s.Finish(r.id, outcome)
}

func (h *history) hear(t *rapid.T) {
	r := h.some(t, action.Submitted, action.Unknown, action.Failed, action.Returned, pick(t, "or", action.Submitted, action.Succeeded, action.Held))
	word := pick(t, "the bank's word", action.Succeeded, action.Failed, action.Returned, action.Submitted)
	h.core.s.Learn(state.News{Action: r.id, Outcome: op.Outcome{State: word}, Key: fmt.Sprint(r.id, word)})
	t.Logf("%s is %s", r.id, r.state)
}

func (h *history) settle(t *rapid.T) {
	r, outcome := h.some(t, action.Submitted, action.Unknown, action.Failed, action.Returned), pick(t, "outcome", action.Failed, action.Succeeded)
	h.maybeCarry(t, h.change("gate.settle", builtin.SettleArgs{Actions: []string{r.id.String()}, Outcome: outcome}, 1, func() { r.freed = outcome == action.Failed }))
}

// stop is what ends or blocks one waiting action.
func (h *history) stop(t *rapid.T) {
	r := h.some(t, action.Held, action.Approved)
	switch how := pick(t, "how", "refuse", "withdraw", "revoke its task", "revoke its key", "use a signature again"); {
	case how == "refuse":
		if _, err := h.core.s.Sign(h.core.signing(pick(t, "key", anyKey...), signature.Refuse, []action.ID{r.id})); err == nil && r.state != action.Refused {
			t.Fatalf("action %s is %s after a refusal", r.id, r.state)
		}
	case how == "withdraw":
		if _, err := h.core.s.Withdraw(entry.Caller{Task: h.task()}, r.id); err == nil && r.state != action.Cancelled {
			t.Fatalf("action %s is %s after it was withdrawn", r.id, r.state)
		}
	case how == "revoke its task" && r.payment != nil:
		_, err := h.core.s.RevokeTask(caller("erin"), r.task)
		if h.core.check(err); r.state != action.Cancelled {
			t.Fatalf("action %s is %s after its task was revoked", r.id, r.state)
		}
		h.revoked[r.task.String()] = true
	case how == "revoke its key" && len(r.approvals) > 0 && r.approvals[0] != "erin":
		key := r.approvals[0]
		h.change("gate.revoke_key", builtin.RevokeArgs{Key: caller(key).Key}, 0, func() { h.revoked[key] = true })
	case how == "use a signature again":
		if _, err := h.core.s.Sign(h.last); err == nil {
			t.Fatal("a signature counts twice")
		}
	}
}

// wait may step the clock back, and may come before the sweep that finds what has expired.
func (h *history) wait(t *rapid.T) {
	h.advance(pick(t, "time", time.Minute, time.Hour, 23*time.Hour, 24*time.Hour, signWithin, 720*time.Hour, -24*time.Hour))
	if rapid.Bool().Draw(t, "sweep") {
		for _, r := range h.all(action.Held, action.Approved) {
			if h.core.s.Tick(r.id); r.payment != nil && r.state.Waiting() && !h.now.Before(r.proposed.Add(signWithin)) {
				t.Fatalf("action %s is %s past its deadline", r.id, r.state)
			}
		}
	}
}

// change has erin, who governs, ask for a change that needs so many governors to sign.
func (h *history) change(tool string, args any, quorum int, effect func()) *record {
	return h.call(&record{signers: admins, quorum: quorum, effect: effect}, caller("erin"), tool, args)
}

func (h *history) list(account string) (r *record) {
	return h.change("gate.list_add.payees", map[string]string{"iban": account, "name": suppliers[account]}, 1, func() {
		h.listed[account] = listing{h.now, holder(r.approvals[len(r.approvals)-1])}
	})
}

func (h *history) maybeCarry(t *rapid.T, r *record) {
	if rapid.IntRange(0, 3).Draw(t, "left to wait") < 3 {
		h.carry(r)
	}
}

func (h *history) govern(t *rapid.T) {
	account := pick(t, "account", accounts...)
	switch missing := slices.IndexFunc(accounts, func(account string) bool { return h.listed[account].by == "" }); {
	case h.frozen:
		h.maybeCarry(t, h.change("gate.unfreeze", struct{}{}, 1, func() { h.frozen = false }))
	case missing >= 0:
		h.maybeCarry(t, h.list(accounts[missing]))
	default:
		pick(t, "change", func() { h.changeCaps(t) }, func() {
			h.change("gate.list_remove.payees", map[string]string{"iban": account}, 0, func() { delete(h.listed, account) })
		}, func() {
			h.change("gate.freeze", struct{}{}, 0, func() { h.frozen = true })
		})()
	}
}

func (h *history) changeCaps(t *rapid.T) {
	next := caps{pick(t, "each", 200, 300), pick(t, "daily", 400, 700), pick(t, "by supplier", 500, 1000)}
	r := &record{signers: []string{"alice", "bob", "erin"}, effect: func() { h.caps = next }}
	if next.each > h.caps.each || next.daily > h.caps.daily || next.bySupplier > h.caps.bySupplier {
		r.quorum = 2 // the highest that it affects
	}
	h.maybeCarry(t, h.call(r, caller("erin"), "gate.apply", builtin.ApplyArgs{Config: string(h.core.compile(next).Stored)}))
}
