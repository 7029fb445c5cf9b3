package gatetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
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

// Core returns the running gate, for what only the console would otherwise reach.
func (g *Gate) Core() *gate.Gate { return g.app.Load().Gate }

// Invite has the holder of a key invite a person, and returns the link's secret.
func (g *Gate) Invite(key, person string) (token string) {
	g.t.Helper()
	invitation, err := g.As(key).Invite(g.t.Context(), person)
	Check(g.t, err)
	_, token, _ = strings.Cut(invitation.URL, "#")
	return token
}

// Propose spends a link on a passkey, and returns the id of the held enrolment.
func (g *Gate) Propose(token string, p *Passkey) string {
	g.t.Helper()
	enrolled, err := g.Core().Enrol(g.t.Context(), token, "test", p.Register(gate.Invitation{}.Challenge(token)))
	Check(g.t, err)
	return enrolled.Action.String()
}

// Enrol gives a person a passkey: the first of the signers invites, and all of them sign.
func (g *Gate) Enrol(person string, p *Passkey, signers ...string) *Passkey {
	g.t.Helper()
	id := g.Propose(g.Invite(signers[0], person), p)
	for _, signer := range signers {
		_, err := g.TrySign(signer, id)
		Check(g.t, err)
	}
	g.Await("succeeded", signers[0], id)
	return p
}

// SessionToken signs in with a passkey.
func (g *Gate) SessionToken(p *Passkey) (string, error) {
	challenge := g.Core().Challenge()
	token, err := g.Core().SignInWithPasskey(challenge, p.Assert([]byte(challenge)))
	return token.Value, err
}

// Decide signs in with a passkey, and approves or refuses actions with one touch.
func (g *Gate) Decide(p *Passkey, decision signature.Decision, texts ...string) ([]*state.Action, error) {
	token, err := g.SessionToken(p)
	if err != nil {
		return nil, err
	}
	session, err := g.Core().Session(g.t.Context(), token)
	Check(g.t, err)
	ids := make([]action.ID, len(texts))
	for i, text := range texts {
		ids[i], err = action.ParseID(text)
		Check(g.t, err)
	}
	draft, err := g.Core().Draft(g.t.Context(), session.Principal, decision, ids)
	if err != nil {
		return nil, err
	}
	return g.Core().SignWithPasskey(g.t.Context(), draft.Ticket, state.Signing{Caller: session.Caller, Statement: draft.Statement, Passkey: p.Assert(draft.Challenge), Actions: ids})
}
