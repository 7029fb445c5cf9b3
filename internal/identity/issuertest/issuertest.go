// Package issuertest stands in on loopback for Entra ID and for any other OpenID Connect issuer.
package issuertest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
)

// The ids of one managed identity, and of the gate's app registration.
const (
	Tenant   = "11111111-1111-4111-8111-111111111111"
	GateApp  = "22222222-2222-4222-8222-222222222222"
	ClientID = "33333333-3333-4333-8333-333333333333"
	ObjectID = "44444444-4444-4444-8444-444444444444"
)

// v1Host issues v1 tokens. As in every real cloud it is not the authority, and nobody should dial it.
const v1Host = "https://sts.invalid"

// An Issuer serves any tenant's discovery documents, and a plain one at its root.
type Issuer struct {
	*httptest.Server
	// Requests counts all that it was asked.
	Requests atomic.Int64
	// Down makes it answer 503.
	Down atomic.Bool
	// KeysAt, if set, is the jwks_uri that discovery gives.
	KeysAt atomic.Pointer[string]

	keys atomic.Pointer[[]*Key]
}

// A Key signs tokens.
type Key struct {
	ID      string
	Private *rsa.PrivateKey
	// Tenant, if set, is the only one that the v2 key set lets it sign for.
	Tenant string
}

// NewKey returns a key that no issuer has published yet.
func NewKey() *Key {
	private, _ := rsa.GenerateKey(nil, 2048) // the system's randomness does not fail
	return &Key{ID: rand.Text(), Private: private}
}

// FirstKey is what every Issuer publishes at first. They share it because RSA keys are slow to make.
var FirstKey = sync.OnceValue(NewKey)

// Start returns a running Issuer. Close it.
func Start() *Issuer {
	i := new(Issuer)
	i.Publish(FirstKey())
	mux := http.NewServeMux()
	const discovery = "/.well-known/openid-configuration"
	mux.HandleFunc("GET "+discovery, func(w http.ResponseWriter, _ *http.Request) { i.describe(w, i.URL, "/keys") })
	mux.HandleFunc("GET /{tenant}"+discovery, func(w http.ResponseWriter, r *http.Request) {
		i.describe(w, v1Host+"/"+r.PathValue("tenant")+"/", "/keys")
	})
	mux.HandleFunc("GET /{tenant}/v2.0"+discovery, func(w http.ResponseWriter, r *http.Request) {
		i.describe(w, i.URL+"/"+r.PathValue("tenant")+"/v2.0", "/v2.0/keys")
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) { i.listKeys(w, false) })
	mux.HandleFunc("GET /v2.0/keys", func(w http.ResponseWriter, _ *http.Request) { i.listKeys(w, true) })
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i.Requests.Add(1); i.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	return i
}

// Publish replaces the key set.
func (i *Issuer) Publish(keys ...*Key) { i.keys.Store(new(slices.Clone(keys))) }

func (i *Issuer) describe(w http.ResponseWriter, issuer, keysPath string) {
	keys := i.URL + keysPath
	if at := i.KeysAt.Load(); at != nil {
		keys = *at
	}
	_ = json.MarshalWrite(w, map[string]string{"issuer": issuer, "jwks_uri": keys}) // the caller has hung up
}

// listKeys gives no alg, as Entra gives none, and begins with a kind of key that nobody knows.
func (i *Issuer) listKeys(w http.ResponseWriter, v2 bool) {
	listed := []map[string]string{{"kty": "future", "kid": "future"}}
	for _, key := range *i.keys.Load() {
		var members map[string]string
		encoded, _ := jose.JSONWebKey{Key: key.Private.Public(), KeyID: key.ID, Use: "sig"}.MarshalJSON() // an RSA key always encodes
		_ = json.Unmarshal(encoded, &members)
		if v2 {
			members["issuer"] = i.URL + "/" + cmp.Or(key.Tenant, "{tenantid}") + "/v2.0"
		}
		listed = append(listed, members)
	}
	_ = json.MarshalWrite(w, map[string][]map[string]string{"keys": listed}) // the caller has hung up
}

// Entra returns what a configuration says, under a workload's entra key, of the managed identity.
func (i *Issuer) Entra() string {
	return fmt.Sprintf(`{ tenant: %q, audience: "api://%s", client_id: %q, object_id: %q, authority: %q }`, Tenant, GateApp, ClientID, ObjectID, i.URL)
}

// Claims are a token's payload.
type Claims map[string]any

// With returns a copy in which one claim is changed, or removed if value is nil.
func (c Claims) With(name string, value any) Claims {
	c = maps.Clone(c)
	if c[name] = value; value == nil {
		delete(c, name)
	}
	return c
}

func managedIdentity(now time.Time, own Claims) Claims {
	const lifetime = 86700
	maps.Copy(own, Claims{"iat": now.Unix(), "nbf": now.Unix(), "exp": now.Unix() + lifetime, "tid": Tenant, "oid": ObjectID, "sub": ObjectID})
	return own
}

// V1 returns the claims of the managed identity's v1 token.
func (i *Issuer) V1(now time.Time) Claims {
	return managedIdentity(now, Claims{"ver": "1.0", "iss": v1Host + "/" + Tenant + "/", "aud": "api://" + GateApp, "appid": ClientID, "appidacr": "2"})
}

// V2 returns the claims of its v2 token.
func (i *Issuer) V2(now time.Time) Claims {
	return managedIdentity(now, Claims{"ver": "2.0", "iss": i.URL + "/" + Tenant + "/v2.0", "aud": GateApp, "azp": ClientID, "azpacr": "2"})
}

// Token returns the claims signed by FirstKey.
func (c Claims) Token() string { return FirstKey().Sign(c) }

// Sign returns an RS256 token.
func (k *Key) Sign(c Claims) string {
	return Sign(jose.SigningKey{Algorithm: jose.RS256, Key: k.Private}, new(jose.SignerOptions).WithHeader("kid", k.ID), c)
}

// Sign returns a token with any key and header. It panics if they do not go together.
func Sign(key jose.SigningKey, header *jose.SignerOptions, c Claims) string {
	signer, err := jose.NewSigner(key, header.WithType("JWT"))
	if err != nil {
		panic(err)
	}
	token, err := jwt.Signed(signer).Claims(map[string]any(c)).Serialize()
	if err != nil {
		panic(err)
	}
	return token
}

// Principal returns the header by which EasyAuth would pass on claims, which come as names and values.
func Principal(claims ...string) string {
	var listed []map[string]string
	for i := 0; i < len(claims); i += 2 {
		listed = append(listed, map[string]string{"typ": claims[i], "val": claims[i+1]})
	}
	encoded, _ := json.Marshal(map[string]any{"auth_typ": "aad", "claims": listed}) // text always encodes
	return base64.StdEncoding.EncodeToString(encoded)
}
