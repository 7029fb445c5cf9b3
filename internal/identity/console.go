package identity

import (
	"cmp"
	"crypto/hmac"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/signature"
)

const (
	// InvitationLifetime leaves a weekend to open a link.
	InvitationLifetime = 72 * time.Hour
	// longestSession bounds how long a browser can keep renewing its token without its passkey.
	longestSession = 12 * time.Hour
	// ticketLifetime is how long a statement may wait for its passkey.
	ticketLifetime = 5 * time.Minute
)

// PasskeySignIn spends a challenge, and returns whose passkey answered it.
func (i *Issuer) PasskeySignIn(roster config.Roster, origin, challenge string, assertion *signature.Assertion, admit Admission, now time.Time) (entry.Caller, error) {
	return i.signIns.spend(challenge, admit, now, func() (entry.Caller, error) {
		key, holder, enrolled := roster.Passkey(assertion.CredentialID)
		if !enrolled {
			return entry.Caller{}, action.Because(action.Unauthenticated, "this passkey is not enrolled; a new one works once a governance signer has signed its fingerprint")
		}
		// A challenge is text, and longer than a statement's hash, so a sign-in can never pass as an approval.
		if err := assertion.Verify(holder.Passkey, origin, []byte(challenge)); err != nil {
			return entry.Caller{}, action.Because(action.Unauthenticated, "%.200s", err)
		}
		return entry.Caller{Name: holder.Name, Key: key}, nil
	})
}

// Session returns a browser's token, for a sign-in at the given time. It opens no route of the API.
func (i *Issuer) Session(caller entry.Caller, signedIn, now time.Time) (token string, expires time.Time, err error) {
	if expires = now.Add(TokenLifetime); expires.After(signedIn.Add(longestSession)) {
		expires = signedIn.Add(longestSession)
	}
	token, err = i.sign(forConsole, caller, signedIn, expires)
	return token, expires, err
}

// VerifySession returns whose browser a token is from, and when they signed in.
func (i *Issuer) VerifySession(token string, now time.Time) (entry.Caller, time.Time, error) {
	errSignIn := action.Because(action.Unauthenticated, "sign in with your passkey")
	g, ok := i.open(forConsole, token)
	if !ok || !now.Before(g.expires) {
		return entry.Caller{}, time.Time{}, errSignIn
	}
	if ended, err := i.signIns.memory.Has(endOfSession(g.caller, g.issued)); ended || err != nil {
		return entry.Caller{}, time.Time{}, cmp.Or(err, error(errSignIn))
	}
	return g.caller, g.issued, nil
}

// A session is known by its passkey and the second of its sign-in.
func endOfSession(caller entry.Caller, signedIn time.Time) string {
	return fmt.Sprint("signed out ", action.Sum([]byte(caller.Key)), " ", signedIn.Unix())
}

// BeginSession returns the time by which a new session is known, which no ended one has.
func (i *Issuer) BeginSession(caller entry.Caller, now time.Time) (time.Time, error) {
	for ; ; now = now.Add(time.Second) {
		if ended, err := i.signIns.memory.Has(endOfSession(caller, now)); !ended {
			return now, err
		}
	}
}

// EndSession refuses a session's tokens from now on.
func (i *Issuer) EndSession(caller entry.Caller, signedIn time.Time) error {
	_, err := i.signIns.memory.Once(endOfSession(caller, signedIn), longestSession+time.Hour)
	return err
}

// Invitation returns the secret of an enrolment link.
func (i *Issuer) Invitation(person string, invitation action.ID, now time.Time) (string, error) {
	return i.sign(forEnrolment, entry.Caller{Name: person, Invitation: invitation}, now, now.Add(InvitationLifetime))
}

// VerifyInvitation returns whom a link invites. Whether it has been used is for the log to say.
func (i *Issuer) VerifyInvitation(token string, now time.Time) (entry.Caller, error) {
	g, ok := i.open(forEnrolment, token)
	if !ok || !now.Before(g.expires) {
		return entry.Caller{}, action.Because(action.Unauthenticated, "this link has expired or is incomplete; ask a governance signer for a new one")
	}
	return g.caller, nil
}

// Ticket vouches for a short while that the gate itself drew up a statement, and so that its nonce is fresh.
func (i *Issuer) Ticket(statement []byte, now time.Time) string {
	return i.ticket(statement, now.Add(ticketLifetime).Unix())
}

func (i *Issuer) ticket(statement []byte, expires int64) string {
	return i.signIns.seal(fmt.Sprintf("%d.%s", expires, base64.RawURLEncoding.EncodeToString(signature.Challenge(statement))))
}

// CheckTicket refuses a statement that the gate did not draw up in the last few minutes.
func (i *Issuer) CheckTicket(ticket string, statement []byte, now time.Time) error {
	if expires := expiryOf(ticket); now.Unix() >= expires || !hmac.Equal([]byte(ticket), []byte(i.ticket(statement, expires))) {
		return action.Because(action.BadSignature, "the signature came too late, and was not used; sign again")
	}
	return nil
}
