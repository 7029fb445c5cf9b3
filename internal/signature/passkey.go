package signature

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// Algorithms are the COSE algorithms that a passkey may use: ES256, EdDSA and RS256.
var Algorithms = []webauthncose.COSEAlgorithmIdentifier{webauthncose.AlgES256, webauthncose.AlgEdDSA, webauthncose.AlgRS256}

// An Assertion is a passkey's signature, with all that is needed to check it years later.
type Assertion struct {
	CredentialID      []byte `json:"credential_id"`
	ClientData        []byte `json:"client_data"`
	AuthenticatorData []byte `json:"authenticator_data"`
	Signature         []byte `json:"signature"`
}

// A Registration is a browser's answer when it has made a passkey.
type Registration struct {
	CredentialID []byte `json:"credential_id"`
	ClientData   []byte `json:"client_data"`
	Attestation  []byte `json:"attestation"`
}

// Challenge is what a passkey signs for a statement: its SHA-256.
func Challenge(statement []byte) []byte {
	sum := action.Sum(statement)
	return sum[:]
}

// RelyingParty returns the host of the gate's URL, to which passkeys are tied.
func RelyingParty(origin string) string {
	u, err := url.Parse(origin)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// Verify checks that the passkey signed challenge, on exactly this origin, and verified its user first.
// Neither this nor the library spends or expires a challenge; the caller must.
func (a *Assertion) Verify(key *op.Passkey, origin string, challenge []byte) error {
	parsed, err := protocol.CredentialAssertionResponse{
		PublicKeyCredential: credential(a.CredentialID),
		AssertionResponse: protocol.AuthenticatorAssertionResponse{
			AuthenticatorResponse: protocol.AuthenticatorResponse{ClientDataJSON: a.ClientData},
			AuthenticatorData:     a.AuthenticatorData, Signature: a.Signature,
		},
	}.Parse()
	if err == nil {
		const crossOrigin, userVerified, userPresent = false, true, true
		err = parsed.Verify(base64.RawURLEncoding.EncodeToString(challenge), RelyingParty(origin), "", []string{origin}, nil, nil,
			protocol.TopOriginExplicitVerificationMode, crossOrigin, userVerified, userPresent, key.PublicKey, protocol.SignaturePolicy{})
	}
	if err != nil {
		return fmt.Errorf("the passkey's signature does not verify: %w", err)
	}
	if key.DeviceBound && parsed.Response.AuthenticatorData.Flags.HasBackupEligible() {
		return errors.New("the passkey was enrolled as bound to one device, and now says that it is not")
	}
	return nil
}

// Verify checks that a passkey was made for challenge on exactly this origin, and returns its public half.
func (r *Registration) Verify(origin string, challenge []byte) (*op.Passkey, error) {
	parsed, err := protocol.CredentialCreationResponse{
		PublicKeyCredential: credential(r.CredentialID),
		AttestationResponse: protocol.AuthenticatorAttestationResponse{
			AuthenticatorResponse: protocol.AuthenticatorResponse{ClientDataJSON: r.ClientData},
			AttestationObject:     r.Attestation,
		},
	}.Parse()
	if err == nil {
		var accepted []protocol.CredentialParameter
		for _, algorithm := range Algorithms {
			accepted = append(accepted, protocol.CredentialParameter{Type: protocol.PublicKeyCredentialType, Algorithm: algorithm})
		}
		const crossOrigin, userVerified, userPresent = false, true, true
		_, err = parsed.Verify(base64.RawURLEncoding.EncodeToString(challenge), RelyingParty(origin), []string{origin}, nil, nil,
			protocol.TopOriginExplicitVerificationMode, crossOrigin, userVerified, userPresent, nil, accepted, protocol.AttestationPolicy{}, protocol.SignaturePolicy{})
	}
	if err != nil {
		return nil, fmt.Errorf("the new passkey cannot be accepted: %w", err)
	}
	data := parsed.Response.AttestationObject.AuthData
	if _, err := webauthncose.ParsePublicKey(data.AttData.CredentialPublicKey); err != nil {
		return nil, fmt.Errorf("the new passkey cannot be accepted: %w", err)
	}
	return &op.Passkey{ID: data.AttData.CredentialID, PublicKey: data.AttData.CredentialPublicKey, DeviceBound: !data.Flags.HasBackupEligible()}, nil
}

func credential(id []byte) protocol.PublicKeyCredential {
	return protocol.PublicKeyCredential{
		Credential: protocol.Credential{ID: base64.RawURLEncoding.EncodeToString(id), Type: string(protocol.PublicKeyCredentialType)},
		RawID:      id,
	}
}
