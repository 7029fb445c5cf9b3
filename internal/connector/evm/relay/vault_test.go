//go:build e2e

package relay_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/connector/evm/contract"
	"github.com/countersign-gate/countersign/internal/connector/evm/evmtest"
	"github.com/countersign-gate/countersign/internal/connector/kinds"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

func TestTheGatesChecksHoldForTokens(t *testing.T) {
	r := newRig(t)
	r.pay("denied not_on_list", evmtest.Stranger, "1", "INV-1")
	r.pay("denied limit_exceeded 5,000 TRIAL each", northwind, "5000.000000000000000001", "INV-1")
	r.pay("denied invalid_argument has 19 decimals", northwind, "1.0000000000000000001", "INV-1")
	r.pay("denied invalid_argument too large", northwind, "1000000000000000000", "INV-1")

	var run, want []string
	for i := range 5 {
		run = append(run, r.pay("held", northwind, fmt.Sprintf("1500.00000000000000000%d", i), fmt.Sprint("INV-", i)).ID)
		want = append(want, fmt.Sprintf("%s 150000000000000000000%d", northwind, i))
	}
	r.pay("denied limit_exceeded 8,000 TRIAL per 24h", northwind, "500", "INV-9")
	r.call("denied duplicate", "pay", `{"wallet":"`+strings.ToLower(northwind.String())+`","amount":"7","currency":"trial","invoice":"inv 01"}`)
	_, err := r.gate.TrySign("dave", run[0])
	gatetest.WantError(t, err, "not_permitted takes only the passkeys that it has")
	shown, err := r.gate.As("dave").Detail(t.Context(), run[0])
	if gatetest.Check(t, err); !slices.Equal(shown.Hold.Signers, []string{"alice", "bob", "carol"}) {
		t.Errorf("it is said to wait for %q", shown.Hold.Signers)
	}
	if page := r.page("alice", "/actions/"+run[0]); strings.Count(page, "Can sign") != 3 || strings.Count(page, "Can only refuse") != 1 {
		t.Errorf("the console does not tell dave from the others:\n%s", page)
	}
	r.sign("alice", run...)
	r.sign("carol", run[4], run[2], run[0]) // each line has another path in each statement
	r.sign("bob", run[1], run[3])
	for _, id := range run {
		r.settles("succeeded", &client.Action{ID: id})
	}
	if got := r.Transfers(r.token, r.vault); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Fatalf("the transfers are %q; want %q", got, want)
	}

	frozen, removed := r.pay("held", northwind, "1", "INV-10"), r.pay("held", northwind, "2", "INV-11")
	r.gate.Govern("erin", "gate.freeze", "{}")
	_, err = r.gate.Decide(r.passkeys["alice"], signature.Approve, frozen.ID)
	wantError(t, err, "frozen")
	r.gate.Govern("erin", "gate.unfreeze", "{}")
	r.gate.Govern("erin", "gate.list_remove.wallets", `{"wallet":"`+strings.ToLower(northwind.String())+`"}`)
	r.sign("alice", removed.ID)
	r.settles("denied not_on_list", removed)

	proof, err := r.gate.As("erin").Bundle(t.Context(), run[0], false)
	gatetest.Check(t, err)
	_, err = bundle.Verify(proof, kinds.All, r.gate.LogKey)
	gatetest.Check(t, err)
	r.gate.Govern("erin", "gate.erase", `{"ids":["`+run[1]+`"],"because":"a test"}`)
	r.verify()
}

func TestTheVaultChangesOnlyByItsQuorum(t *testing.T) {
	r := newRig(t)
	contoso := evmtest.Contoso
	r.govern("denied wrong_state the vault is up to date", op.VaultUpdate)
	r.call("denied not_permitted", "payouts.update", "{}")
	r.gate.Govern("erin", "gate.list_add.wallets", `{"wallet":"`+contoso.String()+`","name":"Contoso"}`)
	r.gate.Govern("erin", "gate.list_remove.wallets", `{"wallet":"`+northwind.String()+`"}`)
	r.pay("denied not_payable does not have this wallet", contoso, "1", "INV-1")
	for args, want := range map[string]string{
		fmt.Sprintf(`{"epoch":1,"relayer":%q}`, evmtest.Stranger):                       "denied wrong_state the relayer must be the rail's own key",
		fmt.Sprintf(`{"epoch":1,"relayer":%q,"add":[%q]}`, r.relayer, evmtest.Stranger): "denied not_on_list",
	} {
		made, err := r.gate.As("erin").Call(t.Context(), "payouts.update", []byte(args))
		gatetest.Check(t, err)
		gatetest.Want(t, made, want)
	}

	// dave gets a passkey, carol stops signing, the cap rises, and one person is to be enough.
	r.passkeys["dave"] = r.gate.Enrol("dave", gatetest.NewPasskey(r.gate.Origin), "erin", "alice")
	r.apply("carol: { groups: [finance] }", "carol: {}", "each: 5000", "each: 6000", "quorum: 2", "quorum: 1")
	update := r.govern("held", op.VaultUpdate)
	for _, words := range []string{"lacks a passkey of dave", "still has a passkey of carol", "its quorum is 2", "6,000 TRIAL each"} {
		if !strings.Contains(strings.Join(update.Warnings, "\n"), words) {
			t.Errorf("signers are not told %q, but %q", words, update.Warnings)
		}
	}
	_, err := r.gate.Decide(r.passkeys["dave"], signature.Approve, update.ID)
	wantError(t, err, "none of your passkeys")
	r.sign("carol", update.ID)
	gatetest.Want(t, r.now(update), "held")
	r.sign("alice", update.ID)
	r.settles("succeeded", update)

	wantRevert(t, r.Direct(r.vault, r.token, northwind, 1).Sign(r.signer("alice")).Send(r.vault), "NotAPayee")
	wantRevert(t, r.Direct(r.vault, r.token, contoso, 1).Sign(r.signer("carol")).Send(r.vault), "UnknownKey")
	payment := r.pay("held", contoso, "6000", "INV-1")
	r.sign("dave", payment.ID)
	r.settles("succeeded", payment)
	r.wantTransfers(evmtest.Paid(contoso, 6000))
	r.verify()
}

func TestAChangeSentStraightToTheVault(t *testing.T) {
	r := newRig(t)
	r.Fund(evmtest.Stranger)
	told := r.notices()
	r.gate.Govern("erin", "gate.list_add.wallets", `{"wallet":"`+evmtest.Contoso.String()+`","name":"Contoso"}`)
	update := r.govern("held", op.VaultUpdate)
	signed := r.withheld(update).Data()
	vault, err := abi.JSON(strings.NewReader(contract.ABI))
	gatetest.Check(t, err)
	edited := func(edit func(change, approvals reflect.Value)) []byte {
		args, err := vault.Methods["update"].Inputs.Unpack(signed[4:])
		gatetest.Check(t, err)
		change, approvals := reflect.New(reflect.TypeOf(args[0])).Elem(), reflect.New(reflect.TypeOf(args[2])).Elem()
		change.Set(reflect.ValueOf(args[0]))
		approvals.Set(reflect.ValueOf(args[2]))
		edit(change, approvals)
		data, err := vault.Pack("update", change.Interface(), args[1], approvals.Interface())
		gatetest.Check(t, err)
		return data
	}
	wantRevert(t, r.Relay(r.relayer, r.vault, edited(func(_, approvals reflect.Value) { approvals.SetLen(1) })), "NoQuorum")
	for _, path := range []string{"Epoch", "Add", "Resume", "Terms.Relayer", "Terms.Quorum", "Terms.Origin", "Terms.Keys", "Terms.Caps"} {
		data := edited(func(field, _ reflect.Value) {
			for name := range strings.SplitSeq(path, ".") {
				field = field.FieldByName(name)
			}
			switch field.SetZero(); field.Kind() {
			case reflect.Bool:
				field.SetBool(true)
			case reflect.Pointer:
				field.Set(reflect.New(field.Type().Elem()))
			}
		})
		if got := r.Relay(r.relayer, r.vault, data); got != "NotSigned" {
			t.Errorf("with another %s the vault answered %q", path, got)
		}
	}
	wantRevert(t, r.Relay(r.relayer, r.vault, edited(func(change, _ reflect.Value) { change.FieldByName("Remove").Set(change.FieldByName("Add")) })), "NotSigned")

	wantRevert(t, r.Relay(evmtest.Stranger, r.vault, signed), "")
	wantRevert(t, r.Relay(evmtest.Stranger, r.vault, signed), "TooEarly")
	r.pay("denied not_payable has come from another key than its relayer's", northwind, "1", "INV-1")
	r.gate.Advance(5 * time.Minute)
	r.until("a notice of the announcement", func() bool { return told("At the rail: payouts: a change to the vault has come from another key") })
	r.Intercept(nil)
	r.settles("succeeded", update)
	r.pay("held", evmtest.Contoso, "1", "INV-1")
	r.verify()
}

// The figures are those of docs/onchain.md. A signature's bytes move them a little.
func TestGasPerPayment(t *testing.T) {
	r := newRig(t)
	costs := func(what string, documented int, a *client.Action) {
		t.Helper()
		var result struct {
			Gas int `json:"gas_used"`
		}
		gatetest.Check(t, json.Unmarshal(r.settles("succeeded", a).Result, &result))
		if t.Logf("%s: %d", what, result.Gas); max(result.Gas-documented, documented-result.Gas) > documented/50 {
			t.Errorf("%s takes %d gas, and the manual says %d", what, result.Gas, documented)
		}
	}
	costs("a first payment, signed by two", 245_000, r.signed(r.pay("held", northwind, "1", "INV-1")))
	r.Do("evm_increaseTime", 60)
	costs("a later one", 214_000, r.signed(r.pay("held", northwind, "1", "INV-2")))
	r.apply("quorum: 2", "quorum: 1")
	r.settles("succeeded", r.signed(r.govern("held", op.VaultUpdate)))
	r.Do("evm_increaseTime", 60)
	alone := r.pay("held", northwind, "1", "INV-3")
	r.sign("alice", alone.ID)
	costs("a later one, signed by one", 183_000, alone)
}

func TestOneSignerPausesAndAQuorumResumes(t *testing.T) {
	r := newRig(t)
	r.govern("denied wrong_state not paused", op.VaultResume)
	waiting := r.pay("held", northwind, "1", "INV-1")
	r.gate.Govern("erin", "gate.freeze", "{}")
	pause := r.govern("held", op.VaultPause)
	r.sign("carol", pause.ID)
	r.settles("succeeded", pause)
	r.gate.Govern("erin", "gate.unfreeze", "{}")
	r.settles("failed upstream nothing was sent: the vault is paused", r.signed(waiting))
	r.pay("denied not_payable the vault is paused", northwind, "1", "INV-1")
	wantRevert(t, r.Direct(r.vault, r.token, northwind, 1).Sign(r.signer("alice"), r.signer("bob")).Send(r.vault), "IsPaused")

	resume := r.govern("held", op.VaultResume)
	tx := r.withheld(resume)
	r.Intercept(nil)
	r.settles("succeeded", resume)
	r.settles("succeeded", r.signed(r.pay("held", northwind, "1", "INV-1")))

	pause = r.govern("held", op.VaultPause)
	r.sign("alice", pause.ID)
	r.settles("succeeded", pause)
	wantRevert(t, r.Relay(r.relayer, r.vault, tx.Data()), "ActionSpent")
	r.wantTransfers(evmtest.Paid(northwind, 1))
	r.verify()
}

func TestAChangeFromAnotherKeyIsAnnouncedFirst(t *testing.T) {
	r := newRig(t)
	r.relayer = r.newKey("rail.key") // the old one is lost
	r.restartRail()
	r.pay("denied not_payable another relayer", northwind, "1", "INV-1")
	announce := func() *client.Action {
		used := r.nonce()
		update := r.signed(r.govern("held", op.VaultUpdate))
		r.until("the announcement to be final", func() bool {
			r.Do("evm_mine")
			return r.nonce() > used && r.openSlots() == nil
		})
		r.stays(update)
		return update
	}
	wait := func() {
		r.Do("evm_increaseTime", 72*3600)
		r.gate.Advance(72 * time.Hour)
	}

	vetoed, pause := announce(), r.govern("held", op.VaultPause)
	r.sign("carol", pause.ID)
	r.settles("succeeded", pause)
	wait()
	r.settles("failed reported changed or paused since", vetoed)

	recovery := announce()
	wait()
	r.settles("succeeded", recovery)
	r.settles("succeeded", r.signed(r.govern("held", op.VaultResume)))
	r.settles("succeeded", r.signed(r.pay("held", northwind, "1", "INV-1")))
	r.wantTransfers(evmtest.Paid(northwind, 1))
}

func TestTheVaultCountsPeopleAndHoldsToItsOrigin(t *testing.T) {
	r := newRig(t)
	r.passkeys["alice's other"] = r.gate.Enrol("alice", gatetest.NewPasskey(r.gate.Origin), "erin", "dave")
	r.settles("succeeded", r.signed(r.govern("held", op.VaultUpdate)))
	direct := func(tokens int64) *evmtest.Direct { return r.Direct(r.vault, r.token, northwind, tokens) }
	withKeyOf := func(holder string, d *evmtest.Direct) evmtest.Approval {
		a := d.With(func(d *evmtest.Direct) { d.Sign(evmtest.Signer{Name: "alice", Assert: r.passkeys[holder].Assert}) }).Approvals[0]
		key, err := r.passkeys[holder].Register(nil).Verify(r.gate.Origin, nil)
		gatetest.Check(t, err)
		a.Key, _, _ = signature.Point(key)
		return a
	}
	twice := direct(1)
	twice.Approvals = []evmtest.Approval{withKeyOf("alice", twice), withKeyOf("alice's other", twice)}
	wantRevert(t, twice.Send(r.vault), "NoQuorum")
	borrowed := direct(1)
	borrowed.Approvals = []evmtest.Approval{withKeyOf("bob", borrowed), withKeyOf("carol", borrowed)}
	wantRevert(t, borrowed.Send(r.vault), "UnknownKey")

	carol, bob := r.signer("carol"), r.signer("bob")
	elsewhere, unverified := *r.passkeys["bob"], *r.passkeys["bob"]
	elsewhere.Origin, unverified.Unverified = "http://localhost:1", true
	wantRevert(t, direct(1).Sign(carol, evmtest.Signer{Name: "bob", Assert: elsewhere.Assert}).Send(r.vault), "BadSignature")
	wantRevert(t, direct(1).Sign(carol, evmtest.Signer{Name: "bob", Assert: unverified.Assert}).Send(r.vault), "BadSignature")

	// The window rolls: each payment leaves it 24 hours after it was made.
	for _, step := range []struct {
		hours  int
		tokens int64
		want   string
	}{{0, 5000, ""}, {12, 3000, ""}, {11, 1, "OverCap"}, {2, 5000, ""}, {0, 1, "OverCap"}, {12, 3000, ""}} {
		r.Do("evm_increaseTime", step.hours*3600)
		wantRevert(t, direct(step.tokens).Sign(carol, bob).Send(r.vault), step.want)
	}
}

func TestWrongDecimalsPayNothing(t *testing.T) {
	r := newRig(t)
	r.apply("decimals: 18", "decimals: 6")
	r.pay("denied not_payable TRIAL has 18 decimals on the chain", northwind, "1", "INV-1")
	r.govern("denied wrong_state TRIAL has 18 decimals on the chain", op.VaultUpdate)
	r.apply("id: 31337", "id: 1")
	r.pay("denied unavailable the node is on chain 31337", northwind, "1", "INV-1")
}
