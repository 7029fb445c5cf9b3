package evm_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/evm/contract"
	"github.com/countersign-gate/countersign/internal/connector/evm/relay"
	"github.com/countersign-gate/countersign/internal/connector/kinds"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/softkey"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// A transaction is an order with the call that is right for it, as go-ethereum encodes that.
type transaction struct {
	t        *testing.T
	recorder state.Recorder
	order    state.Order
	call     evm.Call
}

func (x transaction) check(edit func(*evm.Record)) error {
	record := evm.Record{ChainID: 31337, Call: evm.Call{To: x.call.To, Data: slices.Clone(x.call.Data)}}
	edit(&record)
	stored, err := op.Encode(record)
	gatetest.Check(x.t, err)
	return x.recorder.CheckRecord(stored, "", []state.Order{x.order})
}

// wantHeld demands that the call passes, and fails with another chain, function, or any of its first words.
func (x transaction) wantHeld(words int, toItsContract bool) {
	x.t.Helper()
	gatetest.Check(x.t, x.check(func(*evm.Record) {}))
	edits := map[string]func(*evm.Record){"chain": func(r *evm.Record) { r.ChainID++ }, "function": func(r *evm.Record) { r.Call.Data[0]++ }}
	if toItsContract {
		edits["contract"] = func(r *evm.Record) { r.Call.To[0]++ }
	}
	for i := range words {
		edits[fmt.Sprint("word ", i)] = func(r *evm.Record) { r.Call.Data[4+32*i+31] ^= 1 }
		edits[fmt.Sprint("end, at word ", i)] = func(r *evm.Record) { r.Call.Data = r.Call.Data[:4+32*i] }
	}
	for name, edit := range edits {
		if x.check(edit) == nil {
			x.t.Errorf("%s: another %s passes", x.order.Operation, name)
		}
	}
}

// callOf packs only the first arguments, if fewer are given.
func callOf(t *testing.T, to wallet.Address, method abi.Method, args ...any) evm.Call {
	t.Helper()
	packed, err := method.Inputs[:len(args)].Pack(args...)
	gatetest.Check(t, err)
	return evm.Call{To: to, Data: slices.Concat(method.ID, packed)}
}

func address(t *testing.T, text string) wallet.Address {
	t.Helper()
	parsed, err := wallet.ParseChecked(text)
	gatetest.Check(t, err)
	return parsed
}

// listed are inputs in which every payee is on the list.
type listed struct {
	op.Inputs
	terms op.Terms
}

func (l listed) Terms(string) op.Terms { return l.terms }

func (listed) ListEntry(_, _ string) *op.ListEntry { return new(op.ListEntry) }

func TestVerifyComparesAVaultsTransactionWithItsRequest(t *testing.T) {
	t.Parallel()
	c, err := config.Parse([]byte(example(t)), t.TempDir(), kinds.All)
	gatetest.Check(t, err)
	v := c.Connectors["payouts"].(*evm.Vault)
	declared, err := abi.JSON(strings.NewReader(contract.ABI))
	gatetest.Check(t, err)
	amount, err := money.ParseText("1.5 TRIAL")
	gatetest.Check(t, err)

	request := &op.Request{Args: []byte("{}"), Payment: &op.Payment{From: v.Account(), To: northwind, Amount: amount, Invoice: "1"}}
	payment, err := v.PaymentOf(request.Payment)
	gatetest.Check(t, err)
	transaction{t, v, state.Order{Operation: evm.Transfer, Request: request}, callOf(t, v.Address, declared.Methods["pay"], payment)}.wantHeld(4, true)
	transaction{t, v, state.Order{Operation: op.VaultPause, Request: new(op.Request)}, callOf(t, v.Address, declared.Methods["pause"])}.wantHeld(0, true)

	const origin = "https://the-gate.of.acme.example" // fills a word, and so leaves no padding
	passkey, err := softkey.NewPasskey(origin).Register(nil).Verify(origin, nil)
	gatetest.Check(t, err)
	terms := op.Terms{Origin: origin, Quorum: 1, Signers: []string{"alice"}, Passkeys: []op.Key{{Person: "alice", Passkey: passkey}}, Caps: []op.Limit{{Each: amount}}}
	args := fmt.Appendf(nil, `{"add":[%q,%q],"epoch":3,"relayer":%q,"remove":[%q]}`, northwind, token, vault, vault)
	for _, operation := range []string{op.VaultUpdate, op.VaultResume} {
		request, err := c.Tools["payouts."+operation].Operation.Prepare(args, listed{terms: terms})
		gatetest.Check(t, err)
		change, err := v.ChangeOf(operation, args, terms)
		gatetest.Check(t, err)
		call := callOf(t, v.Address, declared.Methods["update"], change)
		transaction{t, v, state.Order{Operation: operation, Request: request}, call}.wantHeld(len(call.Data)/32, true)
	}
}

func TestVerifyComparesARegistrysTransactionWithItsRequest(t *testing.T) {
	t.Parallel()
	h := evm.Holder{Wallet: address(t, northwind), Identity: address(t, vault), Issuer: address(t, token), Country: 250, Topic: "42"}
	request, err := op.NewRequest(h, h)
	gatetest.Check(t, err)
	of := func(operation string, to wallet.Address, name, takes string, args ...any) transaction {
		registry := &evm.Registry{Chain: evm.Chain{ChainID: 31337}, Issuer: h.Issuer}
		return transaction{t, registry, state.Order{Operation: operation, Request: request}, callOf(t, to, relay.Method(name, takes, ""), args...)}
	}
	of(evm.Register, wallet.Address{1}, "registerIdentity", "address address uint16", h.Wallet, h.Identity, h.Country).wantHeld(3, false)
	of(evm.Deregister, wallet.Address{1}, "deleteIdentity", "address", h.Wallet).wantHeld(1, false)
	of(evm.Attest, h.Identity, "addClaim", "uint256 uint256 address bytes bytes string", big.NewInt(42), big.NewInt(1), h.Issuer).wantHeld(3, true)
	of(evm.Revoke, h.Issuer, "revokeClaimBySignature", "bytes", []byte("a claim")).wantHeld(0, true)
}

// Logs hold transactions like these, so a change of the contract or of a request must leave them verifying. Only add to the file.
func TestTransactionsThatWereRecordedStillVerify(t *testing.T) {
	t.Parallel()
	c, err := config.Parse([]byte(example(t)), t.TempDir(), kinds.All)
	gatetest.Check(t, err)
	stored, err := os.ReadFile("testdata/recorded.jsonl")
	gatetest.Check(t, err)
	payouts, registry := c.Connectors["payouts"].(*evm.Vault), &evm.Registry{Chain: evm.Chain{ChainID: 31337}, Issuer: address(t, token)}
	untried := map[string]state.Recorder{
		evm.Transfer: payouts, op.VaultPause: payouts, op.VaultUpdate: payouts, op.VaultResume: payouts,
		evm.Register: registry, evm.Deregister: registry, evm.Attest: registry, evm.Revoke: registry,
	}
	recorders := maps.Clone(untried)
	for line := range bytes.Lines(stored) {
		var old struct {
			Operation string         `json:"operation"`
			Request   *op.Request    `json:"request"`
			Record    jsontext.Value `json:"record"`
		}
		gatetest.Check(t, json.Unmarshal(line, &old, json.RejectUnknownMembers(true)))
		if err := recorders[old.Operation].CheckRecord(old.Record, "", []state.Order{{Operation: old.Operation, Request: old.Request}}); err != nil {
			t.Errorf("%s: %v", old.Operation, err)
		}
		delete(untried, old.Operation)
	}
	if len(untried) > 0 {
		t.Errorf("there is no record of %v", slices.Sorted(maps.Keys(untried)))
	}
}
