package evm

import (
	"math/big"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// These are the structs of Vault.sol, field for field.
type (
	// A Key is a passkey, and the hash of its holder's name.
	Key struct{ Person, X, Y action.Hash }
	// A Cap is over a window of seconds, or with none on one payment.
	Cap struct {
		Token          wallet.Address
		Window, Amount *big.Int
	}
	// Terms are what a vault enforces, beside its payees.
	Terms struct {
		Relayer wallet.Address
		Quorum  *big.Int
		Origin  string
		Keys    []Key
		Caps    []Cap
	}
	// A Payment is in the token's smallest units.
	Payment struct {
		Token, Payee wallet.Address
		Amount       *big.Int
		Invoice      action.Hash
	}
	// A Change replaces the terms, and edits the payees.
	Change struct {
		Epoch       *big.Int
		Terms       Terms
		Add, Remove []wallet.Address
		Resume      bool
	}
)

// binding returns the 32 bytes of a line that tie it to one thing done by one vault on one chain.
func (v *Vault) binding(what string, digest action.Hash) action.Hash {
	var tag action.Hash
	copy(tag[:], what)
	return sum(tag[:], number(uint64(v.ChainID)), word(v.Address[:]), digest[:])
}

func (p *Payment) words() []byte {
	return slices.Concat(word(p.Token[:]), word(p.Payee[:]), word(p.Amount.Bytes()), p.Invoice[:])
}

func (c *Change) digest() action.Hash {
	t := &c.Terms
	origin := sum([]byte(t.Origin))
	keys := sumOfArray(t.Keys, func(k Key) []byte { return slices.Concat(k.Person[:], k.X[:], k.Y[:]) })
	caps := sumOfArray(t.Caps, func(c Cap) []byte {
		return slices.Concat(word(c.Token[:]), word(c.Window.Bytes()), word(c.Amount.Bytes()))
	})
	terms := sum(word(t.Relayer[:]), word(t.Quorum.Bytes()), origin[:], keys[:], caps[:])
	address := func(a wallet.Address) []byte { return word(a[:]) }
	add, remove, resume := sumOfArray(c.Add, address), sumOfArray(c.Remove, address), number(0)
	if c.Resume {
		resume = number(1)
	}
	return sum(word(c.Epoch.Bytes()), terms[:], add[:], remove[:], resume)
}

func sum(parts ...[]byte) action.Hash { return action.Sum(slices.Concat(parts...)) }

// sumOfArray hashes what Solidity's abi.encode makes of an array whose items have a fixed size.
func sumOfArray[Item any](items []Item, words func(Item) []byte) action.Hash {
	const offset = 32
	parts := [][]byte{number(offset), number(uint64(len(items)))}
	for _, item := range items {
		parts = append(parts, words(item))
	}
	return sum(parts...)
}

func word(value []byte) []byte { return append(make([]byte, wordSize-len(value), wordSize), value...) }

func number(n uint64) []byte { return word(new(big.Int).SetUint64(n).Bytes()) }
