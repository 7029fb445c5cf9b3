package signature_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

func fixedSigner() ssh.Signer {
	return signerOf(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), nil)
}

// A key is stored as the same key, of the same kind.
func FuzzSSHKey(f *testing.F) {
	line := authorized(fixedSigner().PublicKey())
	for _, seed := range []string{line, "sk-" + line, "restrict " + line, "# note\r\n" + line, authorized(gatetest.NewSecurityKey().PublicKey())} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var key, again signature.SSHKey
		if key.UnmarshalText(text) != nil {
			return
		}
		stored, err := key.MarshalText()
		if check(t, errors.Join(err, again.UnmarshalText(stored))); again.Fingerprint() != key.Fingerprint() || again.Hardware() != key.Hardware() {
			t.Fatalf("%q is stored as %q", text, stored)
		}
	})
}

// A key is never found to have signed what it did not.
func FuzzVerifySSH(f *testing.F) {
	signed, err := client.SignerKey(fixedSigner()).Sign(f.Context(), signature.StatementNamespace, []byte("pay"))
	check(f, err)
	f.Add(signature.StatementNamespace, "pay", signed)
	f.Add(signature.SignInNamespace, "pay", signed)
	f.Add(signature.StatementNamespace, "pay more", signed)
	ours := ssh.FingerprintSHA256(fixedSigner().PublicKey())
	f.Fuzz(func(t *testing.T, namespace, message string, sig []byte) {
		key, err := signature.VerifySSH(namespace, []byte(message), sig)
		if same := namespace == signature.StatementNamespace && message == "pay"; key == ours && !same || key != ours && same && bytes.Equal(sig, signed) {
			t.Fatalf("%x gives %s, %v for %q in %q", sig, key, err, message, namespace)
		}
	})
}

// An assertion fails with any change to what the passkey signed, and a registration that passes gives a key that can be used or refused.
// Each process has a passkey of its own, so an input is a change, and not the bytes.
func FuzzPasskey(f *testing.F) {
	const site = "https://gate.example"
	passkey, challenge := gatetest.NewPasskey(site), signature.Challenge([]byte("pay"))
	registration, assertion := passkey.Register(challenge), passkey.Assert(challenge)
	key, err := registration.Verify(site, challenge)
	check(f, err)
	for _, at := range []uint16{0, 32, 36, 100, 190} {
		f.Add(at, []byte{4})
	}
	f.Add(uint16(0), []byte{})
	f.Fuzz(func(t *testing.T, at uint16, flips []byte) {
		change := func(whole []byte) []byte {
			from := int(at) % len(whole)
			changed := slices.Concat(whole, make([]byte, max(0, from+len(flips)-len(whole))))
			for i, flip := range flips {
				changed[from+i] ^= flip
			}
			return changed
		}
		client, device, attested := *assertion, *assertion, *registration
		client.ClientData, device.AuthenticatorData, attested.Attestation = change(client.ClientData), change(device.AuthenticatorData), change(attested.Attestation)
		for _, changed := range []*signature.Assertion{&client, &device} {
			if err := changed.Verify(key, site, challenge); (err == nil) != reflect.DeepEqual(changed, assertion) {
				t.Fatalf("%+v gives %v", changed, err)
			}
		}
		if other, err := attested.Verify(site, challenge); err == nil && assertion.Verify(other, site, signature.Challenge([]byte("pay more"))) == nil {
			t.Fatalf("the key %x passes a signature of something else", other.PublicKey)
		}
	})
}
