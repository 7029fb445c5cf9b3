// Package federation checks the tokens by which Entra ID and other OpenID
// Connect issuers vouch for a workload. It dials only issuers that the
// configuration names, never one that a token names.
package federation

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
)

// ErrForeign means that a token is of no issuer that the configuration could name.
var ErrForeign = errors.New("not a federated token")

const (
	skew = time.Minute
	// rememberFor is how long a token can outlive the news that its key is withdrawn.
	rememberFor = 5 * time.Minute
)

var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.PS256, jose.ES256, jose.ES384}

// A Verifier remembers issuers' keys, and the tokens that it has just checked.
type Verifier struct {
	sets     sync.Map // by source
	verified *lru.Cache[action.Hash, verified]
}

type verified struct {
	under  *config.Config
	caller entry.Caller
	until  time.Time
}

// New returns a Verifier that has dialled nobody yet.
func New() *Verifier {
	cache, _ := lru.New[action.Hash, verified](1 << 10) // fails only for a size below one
	return &Verifier{verified: cache}
}

type claims struct {
	jwt.Claims `json:",embed"`
	Rest       map[string]jsontext.Value `json:",embed"`
}

// text returns a claim as the configuration would write it, or "".
func (c *claims) text(name string) (text string) {
	if raw := c.Rest[name]; json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

// An expectation is what a token must be, to be the workload's that its claims point to.
type expectation struct {
	caller entry.Caller
	from   source
	// issuer returns the exact iss, given the one that discovery names.
	issuer func(discovered string) string
	tenant string
}

func refuse(why string) error { return &action.Reason{Code: action.Unauthenticated, Message: why} }

// Verify returns the workload that a token speaks for.
func (v *Verifier) Verify(c *config.Config, token string, now time.Time) (entry.Caller, error) {
	digest := action.Sum([]byte(token))
	if known, ok := v.verified.Get(digest); ok && known.under == c && now.Before(known.until) {
		return known.caller, nil
	}
	signed, err := jose.ParseSignedCompact(token, algorithms)
	var said claims
	if err != nil || json.Unmarshal(signed.UnsafePayloadWithoutVerification(), &said) != nil {
		return entry.Caller{}, ErrForeign
	}
	header := signed.Signatures[0].Header
	// The claims only choose whose keys to try. They are believed once one of those keys has signed them.
	want, err := expect(c, &said, header.Algorithm)
	if err != nil {
		return entry.Caller{}, err
	}
	set, _ := v.sets.LoadOrStore(want.from, new(keySet))
	key, discovered, err := set.(*keySet).key(want.from, header.KeyID, now)
	if errors.Is(err, errUnknownKey) {
		return entry.Caller{}, refuse("invalid token: " + err.Error())
	} else if err != nil {
		return entry.Caller{}, action.Because(action.Unavailable, "the token's issuer could not be asked for its keys: %v", err)
	}
	_, err = signed.Verify(key.Key)
	switch issuer := want.issuer(discovered); {
	case err != nil:
		return entry.Caller{}, refuse("invalid token: its signature does not verify")
	case issuer == "" || said.Issuer != issuer || key.issuer != "" && strings.ReplaceAll(key.issuer, "{tenantid}", want.tenant) != issuer:
		return entry.Caller{}, refuse("token issuer mismatch")
	case said.Expiry == nil || said.ValidateWithLeeway(jwt.Expected{Time: now}, skew) != nil:
		return entry.Caller{}, refuse("invalid token: it has expired, or is not valid yet")
	}
	until := now.Add(min(rememberFor, said.Expiry.Time().Sub(now)))
	v.verified.Add(digest, verified{c, want.caller, until})
	return want.caller, nil
}

func expect(c *config.Config, said *claims, algorithm string) (expectation, error) {
	workloads := c.Document.Workloads
	var mismatch error
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		o := workloads[name].OIDC
		if o == nil || o.Issuer != said.Issuer {
			continue
		}
		mismatch = refuse("no workload has this token's subject, audience and claims")
		differs := func(claim string) bool { return said.Rest[claim] == nil || said.text(claim) != o.Claims[claim] }
		if o.Subject == said.Subject && said.Audience.Contains(o.Audience) && !slices.ContainsFunc(slices.Collect(maps.Keys(o.Claims)), differs) {
			return expectation{
				caller: entry.Caller{Name: name, Key: o.Fingerprint()},
				from:   source{strings.TrimSuffix(o.Issuer, "/") + "/.well-known/openid-configuration", o.Keys},
				issuer: func(discovered string) string {
					if o.Keys == "" && discovered != o.Issuer {
						return ""
					}
					return o.Issuer
				},
			}, nil
		}
	}
	if said.Rest["tid"] != nil && algorithm == string(jose.RS256) {
		return expectEntra(c, said)
	}
	if mismatch == nil {
		mismatch = ErrForeign
	}
	return expectation{}, mismatch
}
