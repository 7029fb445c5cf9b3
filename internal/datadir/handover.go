package datadir

import (
	"crypto/ed25519"
	"slices"
)

// A rail learns of its gate's new token key from a signed change, which the gate must be let in to bring.
// So each old key leaves a handover, a new public key and its signature of that, and a vouch ends with the chain of them.
const (
	handoverSize = ed25519.PublicKeySize + ed25519.SignatureSize
	// longestChain bounds the work that a stranger can ask for.
	longestChain = 16 * handoverSize
)

func handedTo(next []byte) []byte { return append([]byte("countersign/handover/v1\n"), next...) }

// handOver returns the chain with one more link.
func handOver(chain []byte, from ed25519.PrivateKey, to ed25519.PublicKey) []byte {
	chain = slices.Concat(chain, to, ed25519.Sign(from, handedTo(to)))
	return chain[max(0, len(chain)-longestChain):]
}

// Vouches reports whether a message is signed by the pinned key, or by the one that it has handed over to.
func Vouches(pinned ed25519.PublicKey, message, vouch []byte) bool {
	chain := len(vouch) - ed25519.SignatureSize
	if len(pinned) != ed25519.PublicKeySize || chain < 0 || chain > longestChain || chain%handoverSize != 0 {
		return false
	}
	for link := range slices.Chunk(vouch[ed25519.SignatureSize:], handoverSize) {
		if next := link[:ed25519.PublicKeySize]; ed25519.Verify(pinned, handedTo(next), link[ed25519.PublicKeySize:]) {
			pinned = next
		}
	}
	return ed25519.Verify(pinned, message, vouch[:ed25519.SignatureSize])
}
