package gatetest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"io"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Keys makes SSH keys by name, as they are asked for.
type Keys struct{ signers sync.Map }

var placeholder = regexp.MustCompile(`\{\{(key|sk) ([\w-]+)\}\}`)

// Fill replaces each {{key NAME}} and {{sk NAME}} with that public key, in quotes.
func (k *Keys) Fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		if parts[1] == "sk" {
			k.signers.LoadOrStore(parts[2], NewSecurityKey())
		}
		return `"` + string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(k.Signer(parts[2]).PublicKey()))) + `"`
	})
}

// Signer returns the key of this name.
func (k *Keys) Signer(name string) ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	fresh, _ := ssh.NewSignerFromKey(private) // nor does an Ed25519 key
	signer, _ := k.signers.LoadOrStore(name, fresh)
	return signer.(ssh.Signer)
}

// A SecurityKey stands in for FIDO hardware, and signs as OpenSSH's PROTOCOL.u2f describes.
type SecurityKey struct {
	// Untouched leaves the user-presence flag out of its signatures.
	Untouched bool
	private   ed25519.PrivateKey
}

const application = "ssh:"

// NewSecurityKey returns a new sk-ssh-ed25519 key.
func NewSecurityKey() *SecurityKey {
	_, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	return &SecurityKey{private: private}
}

// PublicKey implements ssh.Signer.
func (k *SecurityKey) PublicKey() ssh.PublicKey {
	public, _ := ssh.ParsePublicKey(ssh.Marshal(struct { // it was encoded just now
		Type, Key, Application string
	}{ssh.KeyAlgoSKED25519, string(k.private.Public().(ed25519.PublicKey)), application}))
	return public
}

// Sign implements ssh.Signer.
func (k *SecurityKey) Sign(_ io.Reader, data []byte) (*ssh.Signature, error) {
	flagsAndCounter := []byte{1, 0, 0, 0, 1}
	if k.Untouched {
		flagsAndCounter[0] = 0
	}
	applicationHash, dataHash := sha256.Sum256([]byte(application)), sha256.Sum256(data)
	signed := ed25519.Sign(k.private, slices.Concat(applicationHash[:], flagsAndCounter, dataHash[:]))
	return &ssh.Signature{Format: ssh.KeyAlgoSKED25519, Blob: signed, Rest: flagsAndCounter}, nil
}
