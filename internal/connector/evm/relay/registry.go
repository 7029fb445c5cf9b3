package relay

import (
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// Functions of ERC-3643's registries, and of the identities (ERC-734 and ERC-735) that they name.
var (
	isAgent          = Method("isAgent", "address", "bool")
	registerIdentity = Method("registerIdentity", "address address uint16", "")
	deleteIdentity   = Method("deleteIdentity", "address", "")
	issuersRegistry  = Method("issuersRegistry", "", "address")
	hasClaimTopic    = Method("hasClaimTopic", "address uint256", "bool")
	keyHasPurpose    = Method("keyHasPurpose", "bytes32 uint256", "bool")
	addClaim         = Method("addClaim", "uint256 uint256 address bytes bytes string", "bytes32")
	getClaim         = Method("getClaim", "bytes32", "uint256 uint256 address bytes bytes string")
	isClaimValid     = Method("isClaimValid", "address uint256 bytes bytes", "bool")
	isClaimRevoked   = Method("isClaimRevoked", "bytes", "bool")
	revokeClaim      = Method("revokeClaimBySignature", "bytes", "")
)

var managementKey, claimKey = big.NewInt(1), big.NewInt(3)

type registry struct {
	*sender
	settings *evm.Registry
}

func (g *registry) plan(r *reading, order *state.Order) (*evm.Record, error) {
	latest, err := g.block(r.ctx, "latest")
	if err != nil {
		return nil, err
	}
	r.at = latest.Number.ToInt()
	record, err := g.callFor(r, order.Operation, order.Request, order.Signed.SignedAs())
	if err == nil {
		record.Since = r.at.Uint64()
	}
	return record, err
}

// Foresee implements connector.Onlooker. It makes no claim, since the node could keep and use a signature that it was shown.
func (g *registry) Foresee(ctx context.Context, q *connector.Question) (*op.Foresight, error) {
	r := g.read(ctx)
	return r.foresight(q, func(*op.Foresight) error {
		_, err := g.callFor(r, q.Operation, q.Request, action.ID{})
		return err
	})
}

// Survey implements connector.Onlooker.
func (*registry) Survey(context.Context, *connector.Question) (*op.Survey, error) {
	return nil, errors.New("a registry has no vault")
}

// callFor checks a request against the chain. For an action that people have signed, it also makes the call.
func (g *registry) callFor(r *reading, operation string, request *op.Request, signed action.ID) (*evm.Record, error) {
	var h evm.Holder
	if err := json.Unmarshal(request.Details, &h); err != nil {
		return nil, refuse("the request names no holder")
	}
	at := get[wallet.Address](r, g.settings.Token, identityRegistry)
	registered := get[wallet.Address](r, at, identityOf, h.Wallet)
	if operation == evm.Register {
		return g.register(r, at, registered, &h)
	}
	topic, err := h.TopicNumber()
	switch {
	case registered.IsZero():
		return nil, r.refuse("no identity is registered for %s; register one first", h.Wallet)
	case registered != h.Identity:
		return nil, r.refuse("the identity of %s is %s", h.Wallet, registered)
	case operation == evm.Deregister:
		return g.asAgent(r, callTo(at, deleteIdentity, h.Wallet), h.Wallet, wallet.Address{})
	case err != nil:
		return nil, refuse("%v", err)
	}
	issuer := g.settings.Issuer
	c := claim{&h, topic, crypto.Keccak256Hash(must(Method("", "address uint256", "").Inputs.Pack(issuer, topic)))}
	values := r.all(h.Identity, getClaim, c.id)
	if r.err != nil {
		return nil, r.err
	}
	signature, data := values[3].([]byte), values[4].([]byte)
	valid := len(signature) > 0 && get[bool](r, issuer, isClaimValid, h.Identity, topic, signature, data)
	switch {
	case operation == evm.Attest && valid:
		return nil, r.refuse("%s has a valid claim on topic %s from this issuer already", h.Identity, topic)
	case operation == evm.Attest:
		return g.attest(r, at, c, signed)
	case !valid:
		return nil, r.refuse("%s has no valid claim on topic %s from this issuer", h.Identity, topic)
	case !g.holds(r, issuer, managementKey):
		return nil, r.refuse("the rail's key, %s, is no management key of the claim issuer", g.from)
	}
	return &evm.Record{Call: callTo(issuer, revokeClaim, signature), Probe: callTo(issuer, isClaimRevoked, signature), Done: must(isClaimRevoked.Outputs.Pack(true))}, r.err
}

type claim struct {
	*evm.Holder
	topic *big.Int
	id    common.Hash
}

// holds reports whether an identity has the rail's key for a purpose.
func (g *registry) holds(r *reading, identity wallet.Address, purpose *big.Int) bool {
	return get[bool](r, identity, keyHasPurpose, crypto.Keccak256Hash(common.LeftPadBytes(g.from[:], 32)), purpose)
}

func (g *registry) register(r *reading, at, registered wallet.Address, h *evm.Holder) (*evm.Record, error) {
	g.holds(r, h.Identity, claimKey) // what does not answer is no identity
	if !registered.IsZero() {
		return nil, r.refuse("%s is registered already, with the identity %s", h.Wallet, registered)
	}
	return g.asAgent(r, callTo(at, registerIdentity, h.Wallet, h.Identity, h.Country), h.Wallet, h.Identity)
}

// asAgent makes a call to the registry, after which a holder has this identity.
func (g *registry) asAgent(r *reading, call evm.Call, holder, identity wallet.Address) (*evm.Record, error) {
	if !get[bool](r, call.To, isAgent, g.from) {
		return nil, r.refuse("the rail's key, %s, is no agent of the token's identity registry", g.from)
	}
	return &evm.Record{Call: call, Probe: callTo(call.To, identityOf, holder), Done: must(identityOf.Outputs.Pack(identity))}, r.err
}

func (g *registry) attest(r *reading, at wallet.Address, c claim, signed action.ID) (*evm.Record, error) {
	issuer := g.settings.Issuer
	switch {
	case !get[bool](r, get[wallet.Address](r, at, issuersRegistry), hasClaimTopic, issuer, c.topic):
		return nil, r.refuse("the token does not trust the issuer %s on topic %s", issuer, c.topic)
	case !g.holds(r, issuer, claimKey):
		return nil, r.refuse("the rail's key, %s, is no claim key of the claim issuer", g.from)
	case !g.holds(r, c.Identity, claimKey):
		return nil, r.refuse("the identity %s takes no claim from the rail's key; whoever manages it must first add %s as a claim key", c.Identity, g.from)
	case signed.IsZero():
		return nil, r.err
	}
	// The action's id names nobody, leads an auditor to the log, and makes this claim another than any that was revoked.
	data := []byte(signed.String())
	digest := crypto.Keccak256(must(Method("", "address uint256 bytes", "").Inputs.Pack(c.Identity, c.topic, data)))
	signature, err := crypto.Sign(crypto.Keccak256(fmt.Appendf(nil, "\x19Ethereum Signed Message:\n32%s", digest)), g.key)
	if err != nil {
		return nil, err
	}
	signature[crypto.RecoveryIDOffset] += 27
	fields := []any{c.topic, big.NewInt(evm.SchemeECDSA), issuer, signature, data, ""}
	return &evm.Record{Call: callTo(c.Identity, addClaim, fields...), Probe: callTo(c.Identity, getClaim, c.id), Done: must(getClaim.Outputs.Pack(fields...))}, r.err
}
