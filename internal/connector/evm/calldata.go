package evm

import (
	"math/big"

	"golang.org/x/crypto/sha3"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/wallet"
)

const wordSize = 32

// selector returns the four bytes with which a call of this function begins.
func selector(function string) []byte {
	hash := sha3.NewLegacyKeccak256()
	hash.Write([]byte(function))
	return hash.Sum(nil)[:4]
}

// A tuple is ABI-encoded words, read by hand because the gate links no chain library.
// A read past the end gives zeros, and sets cut.
type tuple struct {
	data []byte
	cut  *bool
}

func (t tuple) bytes(from, length int) []byte {
	if from+length > len(t.data) {
		*t.cut = true
		return make([]byte, length)
	}
	return t.data[from : from+length]
}

func (t tuple) hash(i int) action.Hash { return action.Hash(t.bytes(i*wordSize, wordSize)) }

func (t tuple) number(i int) *big.Int { return new(big.Int).SetBytes(t.bytes(i*wordSize, wordSize)) }

func (t tuple) address(i int) wallet.Address {
	const padding = wordSize - len(wallet.Address{})
	return wallet.Address(t.bytes(i*wordSize, wordSize)[padding:])
}

// size reads an offset or a length, neither of which can be more than there is.
func (t tuple) size(i int) int {
	n := t.number(i)
	if n.Cmp(big.NewInt(int64(len(t.data)))) > 0 {
		*t.cut = true
		return 0
	}
	return int(n.Int64())
}

// at follows the offset in a word.
func (t tuple) at(i int) tuple { return tuple{t.data[t.size(i):], t.cut} }

// readArray reads items of so many words each.
func readArray[Item any](t tuple, words int, read func(tuple) Item) (items []Item) {
	for i, count := 0, t.size(0); i < count && !*t.cut; i++ {
		items = append(items, read(tuple{t.bytes((1+i*words)*wordSize, words*wordSize), t.cut}))
	}
	return items
}

// readChange reads the first argument of a vault's update.
func readChange(arguments []byte) (_ *Change, whole bool) {
	var cut bool
	change := tuple{arguments, &cut}.at(0)
	terms := change.at(1)
	origin := terms.at(2)
	address := func(t tuple) wallet.Address { return t.address(0) }
	read := &Change{
		Epoch: change.number(0),
		Terms: Terms{
			Relayer: terms.address(0), Quorum: terms.number(1), Origin: string(origin.bytes(wordSize, origin.size(0))),
			Keys: readArray(terms.at(3), 3, func(t tuple) Key { return Key{t.hash(0), t.hash(1), t.hash(2)} }),
			Caps: readArray(terms.at(4), 3, func(t tuple) Cap { return Cap{t.address(0), t.number(1), t.number(2)} }),
		},
		Add: readArray(change.at(2), 1, address), Remove: readArray(change.at(3), 1, address), Resume: change.number(4).Sign() != 0,
	}
	return read, !cut
}
