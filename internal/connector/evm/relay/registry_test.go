//go:build e2e

package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/evm/evmtest"
	"github.com/countersign-gate/countersign/internal/wallet"
)

const registryConnector = `holders:
    type: erc3643
    rail: %s
    chain: { id: 31337, rpc: { file: rpc.url }, key: { file: agent.key } }
    token: %s
    claim_issuer: %s`

const registryTools = `register: { use: holders.register }
  deregister: { use: holders.deregister }
  attest: { use: holders.attest }
  revoke: { use: holders.revoke }`

func TestAnERC3643TokenGoesOnlyToAHolderThatPeopleHaveAttested(t *testing.T) {
	r := planRig(t)
	agent := r.newKey("agent.key")
	trex := r.TREX(agent)
	r.deploy(trex.Token)
	r.apply("# more connectors", fmt.Sprintf(registryConnector, r.rail.URL, trex.Token, trex.Issuer), "# more tools", registryTools, "[find", "[find, register, deregister, attest, revoke")
	register := func(want string, holder, identity wallet.Address) *client.Action {
		t.Helper()
		return r.call(want, "register", fmt.Sprintf(`{"wallet":%q,"identity":%q,"country":250,"evidence":"case 7"}`, holder, identity))
	}
	claim := func(want, tool string, holder, identity wallet.Address, topic int) *client.Action {
		t.Helper()
		return r.call(want, tool, fmt.Sprintf(`{"wallet":%q,"identity":%q,"topic":"%d","evidence":"case 7"}`, holder, identity, topic))
	}
	carryOut := func(held ...*client.Action) {
		t.Helper()
		for _, a := range held {
			r.gate.Sign("submitted", "erin", a.ID)
		}
		for _, a := range held {
			r.settles("succeeded", a)
		}
	}

	own, identity, closed := trex.Identity(agent), trex.Identity(agent), trex.Identity()
	r.pay("denied not_payable the vault holds only 0 TRIAL", northwind, "10", "INV-1")
	register("denied wrong_state not the contract that it should be", northwind, evmtest.Stranger)
	claim("denied wrong_state register one first", "attest", northwind, identity, evmtest.Topic)
	carryOut(register("held", r.vault, own), register("held", evmtest.Contoso, closed))
	claim("denied wrong_state must first add", "attest", evmtest.Contoso, closed, evmtest.Topic)
	carryOut(claim("held", "attest", r.vault, own, evmtest.Topic))
	r.Send(trex.Token, "mint", "address uint256", r.vault, evmtest.Units(100))

	r.pay("denied not_payable is not a verified holder of TRIAL: no identity is registered", northwind, "10", "INV-1")
	carryOut(register("held", northwind, identity))
	register("denied wrong_state registered already", northwind, identity)
	unverified := fmt.Sprintf("denied not_payable its identity %s needs a valid claim from a trusted issuer on each of the topics [42]", identity)
	claim("denied wrong_state does not trust the issuer", "attest", northwind, identity, 7)
	claim("denied wrong_state the identity of", "attest", northwind, own, evmtest.Topic)
	attestation := claim("held", "attest", northwind, identity, evmtest.Topic)
	r.pay(unverified, northwind, "10", "INV-1")
	carryOut(attestation)
	r.settles("succeeded", r.signed(r.pay("held", northwind, "10", "INV-1")))

	signedLate := r.pay("held", northwind, "20", "INV-2")
	carryOut(claim("held", "revoke", northwind, identity, evmtest.Topic))
	r.pay(unverified, northwind, "30", "INV-3")
	r.settles("failed upstream nothing was sent", r.signed(signedLate))
	claim("denied wrong_state has no valid claim", "revoke", northwind, identity, evmtest.Topic)
	carryOut(claim("held", "attest", northwind, identity, evmtest.Topic))
	r.pay("held", northwind, "30", "INV-3")

	// Whoever manages an identity can bring a revoked claim back, so only deregistering is proof against the holder.
	carryOut(claim("held", "revoke", northwind, identity, evmtest.Topic))
	trex.Respell(identity)
	r.pay("held", northwind, "5", "INV-5")
	carryOut(r.call("held", "deregister", fmt.Sprintf(`{"wallet":%q,"identity":%q,"evidence":"case 8"}`, northwind, identity)))
	r.pay("denied not_payable no identity is registered", northwind, "6", "INV-6")
	carryOut(register("held", northwind, identity))

	// Each of these comes before the one above it in the token's own order of checks.
	trex.Restrict(250)
	r.pay("denied not_payable the compliance rules of TRIAL forbid", northwind, "40", "INV-4")
	r.Send(trex.Token, "freezePartialTokens", "address uint256", r.vault, evmtest.Units(60))
	r.pay("denied not_payable has frozen 60 TRIAL of the vault's 90 TRIAL", northwind, "40", "INV-4")
	r.Send(trex.Token, "setAddressFrozen", "address bool", northwind, true)
	r.pay("denied not_payable has frozen the wallet", northwind, "40", "INV-4")
	r.Send(trex.Token, "setAddressFrozen", "address bool", r.vault, true)
	r.pay("denied not_payable has frozen the vault", northwind, "40", "INV-4")
	r.Send(trex.Token, "pause", "")
	r.pay("denied not_payable TRIAL is paused by its issuer", northwind, "40", "INV-4")
	r.wantTransfers(evmtest.Paid(northwind, 10))
	r.verify()
}

// No contract remembers these actions, so the rail alone must tell what has come of each.
func TestARegistrysOutcomeIsNeverGuessed(t *testing.T) {
	r := planRig(t)
	agent := r.newKey("agent.key")
	trex := r.TREX(agent)
	r.apply("# more connectors", fmt.Sprintf(registryConnector, r.rail.URL, trex.Token, trex.Issuer), "# more tools", registryTools, "[find", "[find, register, deregister, attest")
	holder := fmt.Sprintf(`{"wallet":%q,"identity":%q,"evidence":"case 7"`, northwind, trex.Identity(agent))
	const country = `,"country":250}`

	// The final block has no such holder yet, which is no sign that they have been taken out.
	registered := r.call("held", "register", holder+country)
	r.gate.Sign("submitted", "erin", registered.ID)
	r.until("a block with the holder", func() bool { return evmtest.Ask[string](r.Chain, "eth_getTransactionCount", agent, "latest") != "0x0" })
	removed := r.call("held", "deregister", holder+"}")
	r.gate.Sign("submitted", "erin", removed.ID)
	r.settles("succeeded reported which is final", removed)
	r.settles("succeeded reported which is final", registered)
	registered = r.call("held", "register", holder+country)
	r.gate.Sign("submitted", "erin", registered.ID)
	r.settles("succeeded", registered)

	// The node sees a claim only once it is on record. Its nonce is then used, and no receipt says for what.
	attestation, atRail := r.call("held", "attest", holder+fmt.Sprintf(`,"topic":"%d"}`, evmtest.Topic)), r.rail.As("erin")
	r.Intercept(func(method string, tx *types.Transaction) bool {
		if method == "eth_estimateGas" {
			if a, err := atRail.Action(t.Context(), attestation.ID, 0); err != nil || a.State == "approved" {
				t.Errorf("the node was shown the claim of %+v, %v", a, err)
			}
		}
		return tx != nil
	})
	r.gate.Sign("submitted", "erin", attestation.ID)
	r.Transact(agent, &evmtest.Stranger, nil)
	r.Intercept(nil)
	r.until("the rail to ask for a person", func() bool {
		r.Do("evm_mine")
		if r.now(attestation).State != "submitted" {
			t.Fatal("the claim was sent again")
		}
		return strings.Contains(r.rail.Said(), "the node has no receipt that says for what")
	})
	r.verify()
}
