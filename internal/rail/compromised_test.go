package rail_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

const unsigned = "denied bad_signature"

func TestACompromisedGateCannotPayWithoutTheRightSignatures(t *testing.T) {
	f := start(t)
	f.bring(unsigned, f.fresh())
	f.bring(unsigned, f.fresh(), nil, new(entry.Signed))
	for _, key := range []string{"alice-forged", "carol", "dave", "erin", "nightly", "recovery"} {
		f.bringSigned(unsigned, f.fresh(), key)
	}
	for name, spoil := range map[string]func(*signature.Statement){
		"expired":        func(s *signature.Statement) { s.Expires = f.Now().Unix() - 1 },
		"another gate":   func(s *signature.Statement) { s.Gate[0]++ },
		"a refusal":      func(s *signature.Statement) { s.Decision = signature.Refuse },
		"another signer": func(s *signature.Statement) { s.Signer = action.Sum([]byte("bob")) },
	} {
		t.Log(name)
		d := f.fresh()
		f.bring(unsigned, d, f.approval("alice", spoil, d))
	}

	large := func(invoice string) state.Dossier { return f.forgePayment(northwind, "15000.00", invoice) }
	f.bringSigned(unsigned+" 1 of 2", large("L-1"), "alice")
	f.bringSigned(unsigned+" 1 of 2", large("L-2"), "alice", "alice-spare", "alice")
	d := large("L-3")
	renamed := f.approval("alice-spare", func(s *signature.Statement) { s.Signer = action.Sum([]byte("bob")) }, d)
	renamed.Person = "bob"
	f.bring(unsigned+" 1 of 2", d, f.approval("alice", nil, d), renamed)
	f.WantPaid()

	f.bringSigned("submitted", large("L-4"), "alice", "bob")
	f.WantPaid(northwind + " 15000.00")
	f.rail.Verify("erin")
}

func TestACompromisedGateCannotAlterAPayment(t *testing.T) {
	f := start(t)
	for _, other := range []state.Dossier{f.forgePayment(northwind, "900.00", "A-1"), f.forgePayment(contoso, "100.00", "A-1"), f.forgePayment(northwind, "100.00", "A-2")} {
		d := f.forgePayment(northwind, "100.00", "A-1")
		signed := f.approval("alice", nil, d)
		d.Request = other.Request
		f.bring(unsigned, d, signed)

		// Nor does it help to mend the lines beside the statement.
		d.ID = f.newID()
		signed.Lines = f.approval("alice", nil, d).Lines
		f.bring(unsigned, d, signed)
	}
	// What is paid differs from the arguments that lists and rules look at.
	for old, altered := range map[string]string{`"to":"` + northwind: `"to":"` + stranger, "100.00 EUR": "900.00 EUR", "Northwind Supplies": "Fabrikam"} {
		d := f.fresh()
		d.Request = bytes.Replace(d.Request, []byte(old), []byte(altered), 1)
		f.bringSigned("denied changed", d, "alice")
	}
	d := f.fresh()
	d.Request = []byte("\xff{")
	f.bring("denied malformed_request", d)
	d = f.fresh()
	d.Tool = "read_invoice"
	f.bringSigned("denied not_permitted", d, "alice")
	f.WantPaid()
	f.rail.Verify("erin")
}

func TestACompromisedGateCannotReplayAPayment(t *testing.T) {
	f := start(t)
	id := f.pay("submitted", northwind, "100.00", "R-1")
	paid := f.stolen(id)
	replay := func(want, underNewID string) {
		t.Helper()
		d := paid.Actions[0]
		f.bring(want, d, paid.Signatures...)
		d.Request = f.fresh().Request
		f.bringSigned("denied duplicate", d, "alice")
		d = paid.Actions[0]
		d.ID = f.newID()
		f.bring(underNewID, d, paid.Signatures...)
	}
	replay("submitted", "denied duplicate")
	f.bringSigned("denied duplicate", f.forgePayment(northwind, "100.00", "r 01"), "alice")
	f.rail.Restart()
	replay("submitted", "denied duplicate")

	d := f.fresh()
	twice := f.rail.Post(link.Deliveries, state.Delivery{Actions: []state.Dossier{d, d}, Signatures: []*entry.Signed{f.approval("alice", nil, d)}})
	if twice.Reason == nil || twice.Reason.Code != action.MalformedRequest {
		t.Fatalf("a delivery with one payment twice got %+v", twice)
	}
	f.WantPaid(northwind + " 100.00")

	f.Govern("erin", "gate.settle", settlement("failed", id))
	f.becomes(f.rail.As("erin"), "failed", id)
	f.eventually("the cancelled file is recalled", func() bool { return f.filesInOutbox() == 0 })
	replay("failed settled", unsigned)
	f.WantPaid()
	f.rail.Verify("erin")
}

func TestACompromisedGateCannotKeepAPaymentForAfterItsCancellation(t *testing.T) {
	f := start(t)
	kept := f.fresh()
	signed := f.approval("alice", nil, kept)
	f.bringSigned("succeeded", f.forgeSettlement(action.Failed, op.Titled{ID: kept.ID, Title: "pay: anything"}), "erin")
	f.bring("denied wrong_state", kept, signed)
	f.WantPaid()
	f.rail.Verify("erin")
}

func (f *firm) forgeSettlement(outcome action.State, settled op.Titled) state.Dossier {
	return f.forgeChange("gate.settle", settlement("failed", settled.ID.String()), op.Change{Settle: &op.Settlement{Outcome: outcome, Actions: []op.Titled{settled}}})
}

func TestACompromisedGateCannotEnrolItself(t *testing.T) {
	f := start(t)
	key := op.Key{Person: "erin", SSH: strings.Trim(f.Keys.Fill("{{sk erin-forged}}"), `"`)}
	args := fmt.Sprintf(`{"person":"erin","ssh":%q}`, key.SSH)
	enrolment := op.Change{Enrol: &key, Affects: f.Core().View().Config.AffectedByKeyOf("erin")}
	f.bring(unsigned, f.forgeChange("gate.enrol_key", args, enrolment))
	f.bringSigned(unsigned, f.forgeChange("gate.enrol_key", args, enrolment), "erin-forged")
	f.bringSigned(unsigned+" 1 of 2", f.forgeChange("gate.enrol_key", args, enrolment), "erin")
	f.bringSigned("denied changed", f.forgeChange("gate.enrol_key", args, op.Change{Enrol: &key}), "erin")
	f.bringSigned("denied changed", f.forgeChange("gate.revoke_key", f.revocation("bob"), enrolment))
	f.bringSigned(unsigned, f.forgeChange("gate.recover", args, op.Change{Recover: &key}), "recovery-forged", "alice")
	f.bringSigned(unsigned, f.unsignedChange("gate.apply", f.edited("people:\n", "people:\n  mallory: { groups: [finance, admins], ssh_keys: [{{sk mallory}}] }\n")), "mallory")

	f.Advance(100 * time.Hour)
	f.bringSigned(unsigned, f.fresh(), "mallory")
	f.bringSigned(unsigned, f.unsignedChange("gate.list_add.payees", fabrikam), "erin-forged")
	f.WantPaid()
	f.rail.Verify("erin")
}

func TestListsAndCapsBindEvenWhatFooledPeopleSign(t *testing.T) {
	f := start(t, "cooling_off: 0s", "cooling_off: 24h")
	f.Advance(25 * time.Hour)
	both := func(want, iban, amount, invoice string) {
		t.Helper()
		f.bringSigned(want, f.forgePayment(iban, amount, invoice), "alice", "bob")
	}
	both("denied not_on_list", stranger, "1.00", "S-1")
	f.bring(unsigned, f.unsignedChange("gate.list_add.payees", fabrikam))
	both("denied not_on_list", stranger, "1.00", "S-1")

	// The gate keeps a signed payee from the rail while it cools off, and nobody hears of it.
	added := f.unsignedChange("gate.list_add.payees", fabrikam)
	added.ID = f.newID()
	signed := f.approval("erin", nil, added)
	f.Advance(48 * time.Hour)
	f.bring("succeeded", added, signed)
	f.railSays("Add Fabrikam (LT12 1000 0111 0100 1000) to the list payees; signed by erin")
	f.Advance(23 * time.Hour)
	both("denied cooling_off", stranger, "1.00", "S-1")

	both("denied limit_exceeded each", northwind, "20000.01", "C-1")
	f.WantPaid()
	both("submitted", northwind, "20000.00", "C-2")
	both("submitted", northwind, "20000.00", "C-3")
	f.rail.Restart()
	both("denied limit_exceeded by supplier", northwind, "0.01", "C-4")
	both("denied limit_exceeded per 24h", contoso, "10000.01", "C-5")
	f.WantPaid(northwind+" 20000.00", northwind+" 20000.00")
	f.rail.Verify("erin")
}

func TestPeopleRevokeAndFreezeWithoutTheGate(t *testing.T) {
	f := start(t)
	d := f.fresh()
	signed := f.approval("alice-spare", nil, d)
	f.atRail("succeeded", "alice", "gate.revoke_key", f.revocation("alice-spare"))
	f.bring(unsigned, d, signed)

	unfreezing := func(freeze string) state.Dossier {
		return f.unsignedChange("gate.unfreeze", fmt.Sprintf(`{"rail_freeze":%q}`, freeze))
	}
	freeze := f.atRail("succeeded", "dave", "gate.freeze", `{}`)
	f.railSays("countersign unfreeze --rail " + freeze)
	f.bring(unsigned, unfreezing(freeze))
	f.rail.Restart()
	f.bringSigned("denied frozen", f.fresh(), "alice")
	f.pay("failed upstream the rail refused it (frozen)", northwind, "1.00", "Z-1")

	// What ends one freeze ends no other.
	later := f.atRail("succeeded", "dave", "gate.freeze", `{}`)
	stale := unfreezing(freeze)
	stale.ID = f.newID()
	f.bringSigned("denied invalid_argument", stale, "erin")
	f.bringSigned("denied frozen", f.fresh(), "alice")
	f.WantPaid()

	f.Govern("erin", "gate.unfreeze", fmt.Sprintf(`{"rail_freeze":%q}`, later))
	f.pay("submitted", northwind, "1.00", "Z-1")
	f.WantPaid(northwind + " 1.00")
	f.rail.Verify("erin")
}

func TestAForgedTighteningCannotWiden(t *testing.T) {
	f := start(t, "  find_payee: ", "  petty: { use: bank.transfer, signers: [dave, erin] }\n  find_payee: ")
	for _, edit := range [][]string{
		{"    rail: " + f.rail.URL + "\n", ""},
		{"each: 20000.00", "each: 20000.01"},
		{"per: 24h", "per: 23h"},
		{"per: 24h", "per: 24h, by: supplier }\n      - { total: 50000.00 EUR, per: 1s"},
		{"      - { each: 20000.00 EUR }\n", ""},
		{"quorum: 2", "quorum: 1"},
		{"signers: finance", "signers: [alice, bob, dave]"},
		{"outbox: outbox", "outbox: elsewhere"},
	} {
		t.Log(edit)
		d := f.unsignedChange("gate.apply", f.edited(edit...))
		f.bring(unsigned, d)
		request, err := op.ParseRequest(d.Request)
		check(t, err)
		request.Change.Config.Tightens = true
		f.bring("denied changed", f.forge("gate.apply", request))
	}
	f.bring("succeeded", f.unsignedChange("gate.apply", f.edited("each: 20000.00", "each: 99.00")))
	f.railSays("Tighten the configuration; on the word of (the gate)")
	f.bringSigned("denied limit_exceeded", f.fresh(), "alice")
	f.WantPaid()
	f.rail.Verify("erin")
}

func TestForgedSettlementsAndOverridesDoNothing(t *testing.T) {
	f := start(t)
	id := f.pay("submitted", northwind, "100.00", "O-1")
	cancel := f.unsignedChange("gate.settle", settlement("failed", id))
	f.bring(unsigned, cancel)
	settled := f.stolen(id).Actions[0].ID
	f.bringSigned("denied invalid_argument", f.forgeSettlement(action.Approved, op.Titled{ID: settled}), "erin")
	f.bringSigned("denied duplicate", f.forgePayment(northwind, "100.00", "O-1"), "alice")

	f.bring(unsigned, f.unsignedChange("gate.override", fmt.Sprintf(`{"iban":%q,"invoice":"O-1","amounts":["100.00 EUR"],"because":"again"}`, northwind)))
	request, err := f.Core().View().Config.Tools["pay"].Operation.Prepare([]byte(part("100.00", "O-1", 1)), forgedList{now: f.Now()})
	check(t, err)
	f.bringSigned("denied invalid_argument part", f.forge("pay", request), "alice")
	f.WantPaid(northwind + " 100.00")

	// A signer who was told of another payment frees nothing.
	f.bringSigned("succeeded", f.forgeSettlement(action.Failed, op.Titled{ID: settled, Title: "pay: something else"}), "erin")
	f.bringSigned("denied duplicate", f.forgePayment(northwind, "100.00", "O-1"), "alice")
	f.rail.Verify("erin")
}
