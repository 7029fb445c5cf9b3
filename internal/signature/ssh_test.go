package signature_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"io"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

var check = gatetest.Check

func signerOf(private any, err error) ssh.Signer {
	if err != nil {
		panic(err)
	}
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		panic(err)
	}
	return signer
}

func authorized(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }

func sign(t *testing.T, signer ssh.Signer, message string) []byte {
	t.Helper()
	signed, err := client.SignerKey(signer).Sign(t.Context(), signature.StatementNamespace, []byte(message))
	check(t, err)
	return signed
}

func TestSignatureHoldsForOneMessageAndPurpose(t *testing.T) {
	for name, signer := range map[string]ssh.Signer{
		"ed25519":      new(gatetest.Keys).Signer("any"),
		"ecdsa":        signerOf(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"rsa":          signerOf(rsa.GenerateKey(rand.Reader, 2048)),
		"security key": gatetest.NewSecurityKey(),
	} {
		t.Run(name, func(t *testing.T) {
			var key signature.SSHKey
			check(t, key.UnmarshalText([]byte(authorized(signer.PublicKey()))))
			if key.Hardware() != (name == "security key") {
				t.Errorf("Hardware is %t", key.Hardware())
			}
			signed := sign(t, signer, "pay")
			if got, err := signature.VerifySSH(signature.StatementNamespace, []byte("pay"), signed); err != nil || got != key.Fingerprint() {
				t.Errorf("got %s, %v; want %s", got, err, key.Fingerprint())
			}
			if _, err := signature.VerifySSH(signature.StatementNamespace, []byte("pay more"), signed); err == nil {
				t.Error("it holds for another message")
			}
			if _, err := signature.VerifySSH(signature.SignInNamespace, []byte("pay"), signed); err == nil {
				t.Error("it holds as a sign-in")
			}
			for cut := range signed {
				if _, err := signature.VerifySSH(signature.StatementNamespace, []byte("pay"), signed[:cut]); err == nil {
					t.Fatalf("its first %d bytes hold", cut)
				}
			}
		})
	}
}

// claimsTouch sets the presence flag after the key has signed without it.
type claimsTouch struct{ *gatetest.SecurityKey }

func (k claimsTouch) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	signed, err := k.SecurityKey.Sign(random, data)
	if err == nil {
		signed.Rest[0] = 1
	}
	return signed, err
}

func TestSecurityKeyMustBeTouched(t *testing.T) {
	key := gatetest.NewSecurityKey()
	key.Untouched = true
	for _, signer := range []ssh.Signer{key, claimsTouch{key}} {
		if _, err := signature.VerifySSH(signature.StatementNamespace, []byte("pay"), sign(t, signer, "pay")); err == nil {
			t.Errorf("%T passes", signer)
		}
	}
}

func TestUnfitKeyCannotBeEnrolled(t *testing.T) {
	signer := new(gatetest.Keys).Signer("any")
	good := authorized(signer.PublicKey())
	certificate := &ssh.Certificate{Key: signer.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: []string{"alice"}}
	check(t, certificate.SignCert(rand.Reader, signer))
	for name, text := range map[string]string{
		"nothing":       "",
		"two keys":      good + good,
		"options":       "no-touch-required " + authorized(gatetest.NewSecurityKey().PublicKey()),
		"a short key":   authorized(signerOf(rsa.GenerateKey(rand.Reader, 1024)).PublicKey()),
		"a certificate": authorized(certificate),
	} {
		if new(signature.SSHKey).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%s: it is accepted", name)
		}
	}
	var relabelled signature.SSHKey
	if relabelled.UnmarshalText([]byte(strings.Replace(good, ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, 1))) == nil && relabelled.Hardware() {
		t.Error("a key file passes for hardware by its label")
	}
}
