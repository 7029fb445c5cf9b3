//go:build e2e

package relay_test

import (
	"fmt"
	"math/big"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/countersign-gate/countersign/internal/connector/evm/evmtest"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

var northwind = evmtest.Northwind

func TestAReorganisationOrALostTransactionEndsInOneTransfer(t *testing.T) {
	r := newRig(t)
	reorganised := r.signed(r.pay("held", northwind, "1", "INV-1"))
	r.until("a block with the transfer", func() bool { return r.Transfers(r.token, r.vault) != nil })
	r.stays(reorganised)
	r.Intercept(func(_ string, tx *types.Transaction) bool { return tx != nil })
	r.Do("anvil_reorg", 1, []string{})
	r.Do("anvil_mine", 3)
	r.wantTransfers()
	r.restartRail()
	r.Intercept(nil)
	r.settles("succeeded", reorganised)

	r.Do("evm_setAutomine", false)
	dropped := r.signed(r.pay("held", northwind, "2", "INV-2"))
	first := r.pending()
	r.Do("anvil_dropTransaction", first.Hash())
	if again := r.pending(); again.Nonce() != first.Nonce() {
		t.Fatalf("it came back with the nonce %d; want %d", again.Nonce(), first.Nonce())
	}
	r.settles("succeeded", dropped)

	outbid := r.signed(r.pay("held", northwind, "3", "INV-3"))
	cheap := r.pending()
	r.until("a higher bid to be mined", func() bool {
		r.Do("anvil_setNextBlockBaseFeePerGas", hexutil.EncodeBig(new(big.Int).Mul(cheap.GasFeeCap(), big.NewInt(4))))
		r.Do("evm_mine")
		return r.nonce() > cheap.Nonce()
	})
	if result := string(r.settles("succeeded", outbid).Result); strings.Contains(result, cheap.Hash().String()) || !strings.Contains(result, "transaction") || r.nonce() != cheap.Nonce()+1 {
		t.Errorf("the result is %s, and the next nonce %d; want another transaction at the nonce %d", result, r.nonce(), cheap.Nonce())
	}
	r.wantTransfers(evmtest.Paid(northwind, 1), evmtest.Paid(northwind, 2), evmtest.Paid(northwind, 3))
	r.verify()
}

func TestOthersWhoRelayOurSignatures(t *testing.T) {
	r := newRig(t)
	r.Fund(evmtest.Stranger)
	payment := r.pay("held", northwind, "1", "INV-1")
	tx := r.withheld(payment)
	wantRevert(t, r.Relay(evmtest.Stranger, r.vault, tx.Data()), "NotRelayer")
	r.wantTransfers()
	wantRevert(t, r.Relay(r.relayer, r.vault, tx.Data()), "") // with a copy of the rail's key
	r.Intercept(nil)
	r.settles("succeeded reported not by a transaction that the rail knows of", payment)

	displaced := r.pay("held", northwind, "2", "INV-2")
	r.withheld(displaced)
	r.Transact(r.relayer, &evmtest.Stranger, nil)
	r.Intercept(nil)
	r.settles("succeeded", displaced)
	r.wantTransfers(evmtest.Paid(northwind, 1), evmtest.Paid(northwind, 2))

	// People give a payment up while its transaction is out of sight, and have it paid anew. Then the first turns up.
	givenUp := r.pay("held", northwind, "3", "INV-3")
	tx = r.withheld(givenUp)
	r.until("the gate to know that it has left", func() bool { return r.now(givenUp).State == "submitted" })
	r.gate.Govern("erin", "gate.settle", fmt.Sprintf(`{"actions":[%q],"outcome":"failed"}`, givenUp.ID))
	again := r.signed(r.pay("held", northwind, "3", "INV-3"))
	wantRevert(t, r.Relay(r.relayer, r.vault, tx.Data()), "")
	r.Intercept(nil)
	r.settles("failed reported has paid this invoice to this wallet already", again)
	r.gate.Advance(11 * time.Minute)
	r.until("the truth about the first", func() bool { return r.now(givenUp).State == "succeeded" })
	r.wantTransfers(evmtest.Paid(northwind, 1), evmtest.Paid(northwind, 2), evmtest.Paid(northwind, 3))
	r.verify()
}

// The node says that the vault has made the payment, and in its next answer that it has not.
func TestAnswersOfDifferentBlocksAreNoOutcome(t *testing.T) {
	r := newRig(t)
	payment := r.pay("held", northwind, "1", "INV-1")
	tx := r.withheld(payment)
	r.Transact(r.relayer, &evmtest.Stranger, nil) // so that the rail must begin again
	var before atomic.Pointer[string]
	var undone atomic.Bool
	r.Intercept(func(method string, _ *types.Transaction) bool {
		switch {
		case method == "eth_estimateGas" && before.Load() == nil:
			before.Store(new(evmtest.Ask[string](r.Chain, "evm_snapshot")))
			r.Transact(r.relayer, &r.vault, tx.Data())
		case method == "eth_call" && before.Load() != nil && !undone.Load():
			r.Do("evm_revert", *before.Load())
			undone.Store(true)
		}
		return false
	})
	r.Do("anvil_mine", 2)
	r.until("the two answers", undone.Load)
	r.settles("succeeded", payment)
	r.wantTransfers(evmtest.Paid(northwind, 1))
}

func TestAnEffectThatShowsBeforeItsReceiptIsStillTheRails(t *testing.T) {
	r := newRig(t)
	for i, nonceLagsToo := range []bool{false, true} {
		stale := map[string]string{"eth_getTransactionReceipt": "null"}
		if nonceLagsToo {
			stale["eth_getTransactionCount"] = fmt.Sprintf(`"%#x"`, r.nonce())
		}
		r.Lag(stale)
		payment := r.signed(r.pay("held", northwind, "1", fmt.Sprint("INV-", i)))
		gatetest.Eventually(t, "a block has the transfer", func() bool { return len(r.Transfers(r.token, r.vault)) > i })
		r.Do("anvil_mine", 3)
		gatetest.Eventually(t, "the rail looked", r.looked()) // with the clock left alone, or its patience would run out
		r.Lag(nil)
		if result := r.settles("succeeded reported which is final", payment).Result; !strings.Contains(string(result), "transaction") {
			t.Errorf("the result is %s; want the transaction", result)
		}
	}
}

func TestATransactionThatRevertsOrOutlivesItsSignaturesFails(t *testing.T) {
	r := newRig(t)
	r.Do("evm_setAutomine", false)
	reverted := r.signed(r.pay("held", northwind, "1", "INV-1"))
	r.pending()
	code := evmtest.Ask[hexutil.Bytes](r.Chain, "eth_getCode", r.token, "latest")
	r.Do("anvil_setCode", r.token, "0x5f5ffd") // from now on the token refuses everything
	r.settles("failed reported reverted in block", reverted)
	r.Do("anvil_setCode", r.token, code)
	r.Do("evm_setAutomine", true)
	r.pay("denied duplicate", northwind, "1", "INV-1")
	r.gate.Govern("erin", "gate.settle", fmt.Sprintf(`{"actions":[%q],"outcome":"failed"}`, reverted.ID))
	r.settles("succeeded", r.signed(r.pay("held", northwind, "1", "INV-1")))

	expired := r.pay("held", northwind, "2", "INV-2")
	tx := r.withheld(expired)
	r.Do("evm_increaseTime", 8*24*3600)
	r.gate.Advance(8 * 24 * time.Hour)
	r.settles("failed reported its signatures expired", expired)
	r.Intercept(nil)
	r.settles("succeeded", r.signed(r.pay("held", northwind, "3", "INV-3"))) // so the first has not kept its nonce unused
	wantRevert(t, r.Relay(r.relayer, r.vault, tx.Data()), "Expired")
	r.wantTransfers(evmtest.Paid(northwind, 1), evmtest.Paid(northwind, 3))
	if left := r.openSlots(); left != nil {
		t.Errorf("the journal still has %v", left)
	}
	r.verify()
}

func TestWhileTheNodeIsDownOrGasIsLacking(t *testing.T) {
	r := newRig(t)
	waiting, frozen := r.pay("held", northwind, "1", "INV-1"), r.pay("held", northwind, "2", "INV-2")
	r.Intercept(func(string, *types.Transaction) bool { return true })
	denied := r.pay("denied unavailable the chain cannot be read", northwind, "3", "INV-3")
	if strings.Contains(denied.Reason.Message+r.rail.Said(), evmtest.APIKey) {
		t.Errorf("the provider's key is in %q, or in the rail's log", denied.Reason.Message)
	}
	r.Do("anvil_setBalance", r.relayer, "0x1")
	r.Intercept(nil)
	r.sign("alice", waiting.ID)
	go r.gate.Decide(r.passkeys["bob"], signature.Approve, waiting.ID) //nolint:errcheck // it waits for the rail, and the outcome is checked below
	r.until("the rail to ask for gas", func() bool { return strings.Contains(r.rail.Said(), "send it more") })
	r.Fund(r.relayer)
	r.settles("succeeded", waiting)

	_, err := r.rail.As("erin").Call(t.Context(), "gate.freeze", []byte("{}"))
	gatetest.Check(t, err)
	r.settles("failed upstream the rail is frozen", r.signed(frozen))
	r.wantTransfers(evmtest.Paid(northwind, 1))
}
