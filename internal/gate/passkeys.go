package gate

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/identity"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// SignInWithPasskey trades an assertion over the bytes of a Challenge for a browser's session.
func (g *Gate) SignInWithPasskey(challenge string, assertion *signature.Assertion, admit identity.Admission) (Token, error) {
	if err := g.refresh(); err != nil {
		return Token{}, err
	}
	view := g.View()
	caller, err := g.issuer().PasskeySignIn(view.Roster, view.Config.Document.URL, challenge, assertion, admit, g.Now())
	if err != nil {
		return Token{}, err
	}
	began, err := g.issuer().BeginSession(caller, g.Now())
	if err != nil {
		return Token{}, err
	}
	return g.session(caller, began)
}

// A Session is a person who is signed in to the console. It can read, propose and tighten, but not sign.
type Session struct {
	state.Principal
	signedIn time.Time
}

// Session returns whose browser a token is from, if their passkey is still good.
func (g *Gate) Session(ctx context.Context, token string) (Session, error) {
	issuer, err := g.verifier()
	if err != nil {
		return Session{}, err
	}
	caller, signedIn, err := issuer.VerifySession(token, g.Now())
	if err != nil && token != "" {
		err = g.Confirm(err)
	}
	if err != nil {
		return Session{}, err
	}
	who, err := g.Admit(ctx, caller)
	return Session{who, signedIn}, err
}

// SignOut ends a session, and so every copy of its cookie.
func (g *Gate) SignOut(s Session) error { return g.issuer().EndSession(s.Caller, s.signedIn) }

// CommandLineToken returns a token of the API for someone who is signed in to the console.
func (g *Gate) CommandLineToken(who state.Principal) (Token, error) {
	return g.issue(who.Caller, g.Now().Add(identity.TokenLifetime))
}

// Renew returns a fresh token for a session that is in use.
func (g *Gate) Renew(s Session) (Token, error) { return g.session(s.Caller, s.signedIn) }

func (g *Gate) session(caller entry.Caller, signedIn time.Time) (token Token, err error) {
	token.Value, token.Expires, err = g.issuer().Session(caller, signedIn, g.Now())
	return token, g.unavailable(err)
}

// A Draft is a statement that waits for a passkey.
type Draft struct {
	Statement []byte
	// Challenge is what the passkey signs, and Credentials are the ids of the person's passkeys that would do.
	Challenge   []byte
	Credentials [][]byte
	// Ticket goes back to SignWithPasskey.
	Ticket string
}

// Draft draws up a person's statement on these actions. It records and keeps nothing.
func (g *Gate) Draft(ctx context.Context, who state.Principal, decision signature.Decision, ids []action.ID) (*Draft, error) {
	if len(ids) == 0 || len(ids) > signature.MaxLines {
		return nil, action.Because(action.InvalidArgument, "one signature covers 1 to %d actions", signature.MaxLines)
	}
	actions, err := g.Review(ctx, who, ids...)
	if err != nil {
		return nil, err
	}
	view := g.View()
	statement := &signature.Statement{Decision: decision, Gate: view.Identity, Signer: action.Sum([]byte(who.Name)), LogSize: view.Size}
	rand.Read(statement.Nonce[:])
	if statement.LogRoot, err = view.Tree.Root(); err != nil {
		return nil, g.unavailable(err)
	}
	deviceBound := false
	lines := make([]signature.Line, len(actions))
	for i, a := range actions {
		hold := a.Proposed.Hold
		if hold == nil {
			return nil, action.Because(action.WrongState, "action %s is %s, and was never held for a signature", a.ID, a.State)
		}
		lines[i], deviceBound = hold.Line, deviceBound || hold.DeviceBound && decision == signature.Approve
		statement.LastUntil(hold.Deadline)
	}
	statement.Cover(lines)
	draft := &Draft{Statement: statement.Bytes()}
	lacking := action.Because(action.NotPermitted, "this needs a key that is bound to one device, such as a security key, and you have enrolled none")
	draft.Challenge, draft.Ticket = signature.Challenge(draft.Statement), g.issuer().Ticket(draft.Statement, g.Now())
	for key, holder := range view.Roster {
		refused := func(a *state.Action) bool { return decision == signature.Approve && !a.Proposed.Hold.Takes(key) }
		if holder.Name != who.Name || holder.Passkey == nil || !holder.DeviceBound && deviceBound {
			continue
		}
		if slices.ContainsFunc(actions, refused) {
			lacking = action.Because(action.NotPermitted, "the vault had none of your passkeys when this was proposed; its signers must update it first, and the agent then propose this again")
		} else {
			draft.Credentials = append(draft.Credentials, holder.Passkey.ID)
		}
	}
	if draft.Credentials == nil {
		return nil, lacking
	}
	return draft, nil
}

// SignWithPasskey is Sign for a Draft, with signing.Passkey set.
func (g *Gate) SignWithPasskey(ctx context.Context, ticket string, signing state.Signing) ([]*state.Action, error) {
	if err := g.issuer().CheckTicket(ticket, signing.Statement, g.Now()); err != nil {
		signing.Fault = action.ReasonFor(err, action.BadSignature)
	}
	return g.Sign(ctx, signing)
}
