package datadir

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
)

// A vouch passes for no message but the one that was signed, and a key that nobody handed over to signs nothing.
func FuzzVouches(f *testing.F) {
	pinned, next, stranger := newSeed(action.Hash{1}), newSeed(action.Hash{2}), newSeed(action.Hash{3})
	pay, chain := []byte("pay"), handOver(nil, pinned.token, next.tokenPublic())
	good := slices.Concat(ed25519.Sign(next.token, pay), chain)
	f.Add(pay, good)
	f.Add([]byte("pay more"), good)
	f.Add(pay, good[:ed25519.SignatureSize])
	f.Add(pay, good[:len(good)-1])
	f.Add(pay, slices.Concat(good, handOver(nil, stranger.token, stranger.tokenPublic())))
	f.Add(pay, slices.Concat[[]byte](good[:ed25519.SignatureSize], stranger.tokenPublic(), chain[ed25519.PublicKeySize:]))
	f.Fuzz(func(t *testing.T, message, vouch []byte) {
		signed := bytes.Equal(message, pay) && bytes.HasPrefix(vouch, good[:ed25519.SignatureSize]) && bytes.Contains(vouch, chain)
		if passes := Vouches(pinned.tokenPublic(), message, vouch); passes && !signed || !passes && signed && bytes.Equal(vouch, good) {
			t.Fatalf("that %x passes for %q is %t", vouch, message, passes)
		}
		forged := slices.Concat(ed25519.Sign(stranger.token, message), vouch[min(len(vouch), ed25519.SignatureSize):])
		if Vouches(pinned.tokenPublic(), message, forged) {
			t.Fatalf("%x passes for %q", forged, message)
		}
	})
}
