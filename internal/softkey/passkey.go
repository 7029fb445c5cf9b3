// Package softkey is a passkey in software, for tests and benchmarks.
package softkey

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/countersign-gate/countersign/internal/signature"
)

// A Passkey stands in for a browser and its authenticator, and answers as the WebAuthn specification describes.
type Passkey struct {
	ID []byte
	// Origin is where the browser believes itself to be.
	Origin string
	// Synced sets the backup flags, and Unverified leaves out the user's verification.
	Synced, Unverified bool
	private            *ecdsa.PrivateKey
}

// NewPasskey returns an ES256 passkey that is bound to its device.
func NewPasskey(origin string) *Passkey {
	private, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // the system's randomness does not fail
	return &Passkey{ID: []byte(rand.Text()), Origin: origin, private: private}
}

func (p *Passkey) clientData(ceremony string, challenge []byte) []byte {
	return fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q,"crossOrigin":false}`, ceremony, base64.RawURLEncoding.EncodeToString(challenge), p.Origin)
}

func (p *Passkey) authenticatorData(flags byte) []byte {
	const present, verified, backedUp = 0x01, 0x04, 0x18
	if flags |= present; !p.Unverified {
		flags |= verified
	}
	if p.Synced {
		flags |= backedUp
	}
	party := sha256.Sum256([]byte(signature.RelyingParty(p.Origin)))
	return append(party[:], flags, 0, 0, 0, 0)
}

// Register answers navigator.credentials.create.
func (p *Passkey) Register(challenge []byte) *signature.Registration {
	const attested = 0x40
	point, _ := p.private.PublicKey.Bytes() // a fresh key is valid, and the maps below always encode
	public, _ := webauthncbor.Marshal(map[int]any{1: 2, 3: -7, -1: 1, -2: point[1:33], -3: point[33:]})
	data := slices.Concat(p.authenticatorData(attested), make([]byte, 16), []byte{0, byte(len(p.ID))}, p.ID, public)
	attestation, _ := webauthncbor.Marshal(map[string]any{"fmt": "none", "attStmt": map[string]any{}, "authData": data})
	return &signature.Registration{CredentialID: p.ID, ClientData: p.clientData("webauthn.create", challenge), Attestation: attestation}
}

// Assert answers navigator.credentials.get.
func (p *Passkey) Assert(challenge []byte) *signature.Assertion {
	a := &signature.Assertion{CredentialID: p.ID, ClientData: p.clientData("webauthn.get", challenge), AuthenticatorData: p.authenticatorData(0)}
	client := sha256.Sum256(a.ClientData)
	digest := sha256.Sum256(slices.Concat(a.AuthenticatorData, client[:]))
	a.Signature, _ = ecdsa.SignASN1(rand.Reader, p.private, digest[:]) // the system's randomness does not fail
	return a
}
