// Package identity issues and checks the gate's short-lived tokens, and lets
// people and workloads prove an SSH key to get one. A token only says who is
// calling: whether they still may is decided from the log, on every request.
package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// TokenLifetime is the longest that any token lasts.
const TokenLifetime = 15 * time.Minute

// An Issuer makes and checks the tokens of one gate.
type Issuer struct {
	name     string
	audience string
	key      ed25519.PrivateKey
	signer   jose.Signer
	// verified spares an Ed25519 check on every call. Only good tokens enter it.
	verified *lru.Cache[action.Hash, grant]
	signIns  signIns
}

// A Memory is shared by all of a gate's replicas, and outlasts them.
type Memory interface {
	// Once remembers a name for at least so long, and reports whether it is new.
	Once(name string, keep time.Duration) (first bool, err error)
	Has(name string) (bool, error)
}

type grant struct {
	caller          entry.Caller
	issued, expires time.Time
}

// What a token is for. Each is an audience of its own, so none passes for another.
const (
	forAPI       = ""
	forConsole   = ":console"
	forEnrolment = ":enrolment"
)

type claims struct {
	jwt.Claims
	Task       string `json:"task,omitempty"`
	Key        string `json:"key,omitempty"`
	Invitation string `json:"invitation,omitempty"`
}

// NewIssuer returns the issuer for the gate of this name and identity.
func NewIssuer(name string, gate action.Hash, key ed25519.PrivateKey, memory Memory) (*Issuer, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, new(jose.SignerOptions).WithType("at+jwt"))
	if err != nil {
		return nil, err
	}
	verified, err := lru.New[action.Hash, grant](1 << 14)
	return &Issuer{
		name: name, audience: "urn:countersign:" + gate.String(), key: key, signer: signer, verified: verified,
		signIns: signIns{action.SaltedSum(action.Hash(key.Seed()), []byte("sign-in")), memory},
	}, err
}

// Issue returns a token that lasts until the given time, or for TokenLifetime if that is sooner.
func (i *Issuer) Issue(caller entry.Caller, now, until time.Time) (token string, expires time.Time, err error) {
	// Rounded up, so that a task's last token covers its last second. The task's own end is checked apart.
	if expires = until.Add(time.Second - 1).Truncate(time.Second); expires.After(now.Add(TokenLifetime)) {
		expires = now.Add(TokenLifetime).Truncate(time.Second)
	}
	token, err = i.sign(forAPI, caller, now, expires)
	return token, expires, err
}

func (i *Issuer) sign(purpose string, caller entry.Caller, issued, expires time.Time) (string, error) {
	c := claims{Key: caller.Key, Claims: jwt.Claims{
		Issuer: i.name, Subject: caller.Name, Audience: jwt.Audience{i.audience + purpose}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(issued), Expiry: jwt.NewNumericDate(expires),
	}}
	if caller.IsAgent() {
		c.Task = caller.Task.String()
		c.Subject = c.Task
	}
	if !caller.Invitation.IsZero() {
		c.Invitation = caller.Invitation.String()
	}
	return jwt.Signed(i.signer).Claims(c).Serialize()
}

// Verify returns who a token speaks for.
func (i *Issuer) Verify(token string, now time.Time) (entry.Caller, error) {
	digest := action.Sum([]byte(token))
	g, known := i.verified.Get(digest)
	if !known {
		if g, known = i.open(forAPI, token); !known {
			return entry.Caller{}, action.Because(action.Unauthenticated, "this is not a token of this gate; send one as `Authorization: Bearer TOKEN`")
		}
		i.verified.Add(digest, g)
	}
	if !now.Before(g.expires) {
		// The log does not see this refusal, so remember it in case the clock steps back.
		i.verified.Add(digest, grant{})
		return entry.Caller{}, action.Because(action.Unauthenticated, "the token has expired; whoever started the task can run `countersign task renew`")
	}
	return g.caller, nil
}

func (i *Issuer) open(purpose, token string) (grant, bool) {
	var c claims
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil || parsed.Claims(i.key.Public(), &c) != nil || !c.Audience.Contains(i.audience+purpose) {
		return grant{}, false
	}
	g := grant{entry.Caller{Name: c.Subject, Key: c.Key}, c.IssuedAt.Time(), c.Expiry.Time()}
	if c.Task != "" {
		g.caller.Name = ""
		g.caller.Task, err = action.ParseID(c.Task)
	} else if c.Invitation != "" {
		g.caller.Invitation, err = action.ParseID(c.Invitation)
	}
	return g, err == nil
}
