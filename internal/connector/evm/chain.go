// Package evm is the pure half of the connectors to Ethereum and the chains that follow it: a vault that
// pays tokens, and an ERC-3643 token's registry of identities. Only a rail has their sending half, evm/relay.
package evm

import (
	"errors"
	"strconv"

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
	ChainID Number `json:"id"`
	// RPC is a secret, since a provider's URL has its key in it.
	RPC op.Secret `json:"rpc"`
	// Key signs transactions and pays for their gas.
	Key op.Secret `json:"key"`
	// MaxFeeGwei is the most that a unit of gas may cost.
	MaxFeeGwei int `json:"max_fee_gwei"`

	relay Relay
}

// A Number is a setting that may be zero, or larger than other settings' numbers.
type Number uint64

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Number) UnmarshalText(text []byte) error {
	const bits = 53 // what every reader of JSON keeps
	parsed, err := strconv.ParseUint(string(text), 10, bits)
	if *n = Number(parsed); err != nil {
		return errors.New("expected a whole number, in decimal")
	}
	return nil
}

func newChain(relay Relay) Chain { return Chain{MaxFeeGwei: 100, relay: relay} }

// Railed implements op.Railed.
func (*Chain) Railed() {}

func (c *Chain) resolve(at strict.Place, dir string) {
	if at = at.At("chain"); c.ChainID == 0 && !at.At("id").Failed() {
		at.At("id").Errorf("write the chain's number, like 1 for Ethereum or 31337 for anvil")
	}
	c.RPC.Resolve(at.At("rpc"), dir)
	c.Key.Resolve(at.At("key"), dir)
}
