// Package evm is the pure half of the connectors to Ethereum and the chains that follow it: a vault that
// pays tokens, and an ERC-3643 token's registry of identities. Only a rail has their sending half, evm/relay.
package evm

import (
	"errors"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A Relay opens the sending half of each connector.
type Relay interface {
	OpenVault(*Vault, connector.Env) (connector.Connector, error)
	OpenRegistry(*Registry, connector.Env) (connector.Connector, error)
}

var errNoRelay = errors.New("only countersign-rail speaks to a chain")

// Chain is what both connectors need in order to send a transaction.
type Chain struct {
	ChainID uint64 `json:"chain_id"`
	// RPC is a secret, since a provider's URL has its key in it.
	RPC op.Secret `json:"rpc"`
	// Key signs transactions and pays for their gas.
	Key op.Secret `json:"key"`
	// MaxFeeGwei is the most that a unit of gas may cost.
	MaxFeeGwei uint32 `json:"max_fee_gwei"`

	relay Relay
}

func newChain(relay Relay) Chain { return Chain{MaxFeeGwei: 100, relay: relay} }

// Railed implements op.Railed.
func (*Chain) Railed() {}

func (c *Chain) resolve(at strict.Place, dir string) {
	if c.ChainID == 0 && !at.At("chain_id").Failed() {
		at.At("chain_id").Errorf("write the chain's number, like 1 for Ethereum or 31337 for anvil")
	}
	c.RPC.Resolve(at.At("rpc"), dir)
	c.Key.Resolve(at.At("key"), dir)
	if c.MaxFeeGwei == 0 {
		at.At("max_fee_gwei").Errorf("must be at least 1")
	}
}
