package gatetest

import (
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/softkey"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Passkey stands in for a browser and its authenticator.
type Passkey = softkey.Passkey

// NewPasskey returns a passkey that is bound to its device.
func NewPasskey(origin string) *Passkey { return softkey.NewPasskey(origin) }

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
	token, err := g.Core().SignInWithPasskey(challenge, p.Assert([]byte(challenge)), nil)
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
