package evmtest

import (
	"math/big"
	"os"
	"path"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/connector/evm/relay"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// Topic is the one claim that a TREX token's holders need.
const Topic = 42

// A TREX is a token made of Tokeny's contracts. Those are under the GPL, so they are read from where npm put them.
type TREX struct {
	Token, Registry, Compliance, Issuer wallet.Address

	chain *Chain
}

const (
	trex      = "@tokenysolutions/t-rex/artifacts/contracts/"
	onchainID = "@onchain-id/solidity/artifacts/contracts/"
)

func (c *Chain) deployArtifact(name, takes string, args ...any) wallet.Address {
	c.t.Helper()
	content, err := os.ReadFile(inRepository("e2e/node_modules", name+".sol", path.Base(name)+".json"))
	c.check(err)
	var artifact struct {
		Bytecode string `json:"bytecode"`
	}
	c.check(json.Unmarshal(content, &artifact))
	return c.Deploy(artifact.Bytecode, takes, args...)
}

// TREX deploys a token of 18 decimals. The Funder is its agent, and agent may register holders, and issue and revoke claims.
func (c *Chain) TREX(agent wallet.Address) *TREX {
	c.t.Helper()
	part := func(name, takes string, args ...any) wallet.Address {
		deployed := c.deployArtifact(trex+name, "")
		c.Send(deployed, "init", takes, args...)
		return deployed
	}
	const registries = "registry/implementation/"
	topics, issuers, storage := part(registries+"ClaimTopicsRegistry", ""), part(registries+"TrustedIssuersRegistry", ""), part(registries+"IdentityRegistryStorage", "")
	t := &TREX{chain: c, Compliance: part("compliance/modular/ModularCompliance", ""), Issuer: c.deployArtifact(onchainID+"ClaimIssuer", "address", agent)}
	t.Registry = part(registries+"IdentityRegistry", "address address address", issuers, topics, storage)
	t.Token = part("token/Token", "address address string string uint8 address", t.Registry, t.Compliance, "Acme bond", "BOND", uint8(18), wallet.Address{})
	c.Send(storage, "bindIdentityRegistry", "address", t.Registry)
	c.Send(t.Registry, "addAgent", "address", agent)
	c.Send(t.Token, "addAgent", "address", Funder)
	c.Send(topics, "addClaimTopic", "uint256", big.NewInt(Topic))
	c.Send(issuers, "addTrustedIssuer", "address uint256[]", t.Issuer, []*big.Int{big.NewInt(Topic)})
	c.Send(t.Token, "unpause", "")
	return t
}

// Identity deploys an identity that the Funder manages, and that takes claims from these keys.
func (t *TREX) Identity(claimKeys ...wallet.Address) wallet.Address {
	t.chain.t.Helper()
	identity := t.chain.deployArtifact(onchainID+"Identity", "address bool", Funder, false)
	for _, key := range claimKeys {
		t.chain.Send(identity, "addKey", "bytes32 uint256 uint256", crypto.Keccak256Hash(common.LeftPadBytes(key[:], 32)), big.NewInt(3), big.NewInt(1))
	}
	return identity
}

// Restrict makes the token's compliance forbid transfers to holders in a country.
func (t *TREX) Restrict(country uint16) {
	t.chain.t.Helper()
	module := t.chain.deployArtifact(trex+"compliance/modular/modules/CountryRestrictModule", "")
	t.chain.Send(t.Compliance, "addModule", "address", module)
	call := t.chain.pack(relay.Method("addCountryRestriction", "uint16", ""), country)
	t.chain.Send(t.Compliance, "callModuleFunction", "bytes address", call, module)
}

// Respell has an identity's manager add its claim again, with another spelling of the same signature.
func (t *TREX) Respell(identity wallet.Address) {
	c, getClaim := t.chain, relay.Method("getClaim", "bytes32", "uint256 uint256 address bytes bytes string")
	c.t.Helper()
	id := crypto.Keccak256Hash(common.LeftPadBytes(t.Issuer[:], 32), common.BigToHash(big.NewInt(Topic)).Bytes())
	claim, err := getClaim.Outputs.Unpack(Ask[hexutil.Bytes](c, "eth_call", message{From: Funder, To: &identity, Data: c.pack(getClaim, id)}, "latest"))
	c.check(err)
	signature := slices.Clone(claim[3].([]byte))
	signature[crypto.RecoveryIDOffset] -= 27
	c.Send(identity, "addClaim", "uint256 uint256 address bytes bytes string", claim[0], claim[1], claim[2], signature, claim[4], claim[5])
}
