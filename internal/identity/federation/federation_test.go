package federation_test

import (
	"crypto/x509"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

func TestEntraClaims(t *testing.T) {
	t.Parallel()
	f := start(t)
	for _, version := range []struct {
		claims, other       issuertest.Claims
		client, otherClient string
	}{{f.V1(f.now), f.V2(f.now), "appid", "azp"}, {f.V2(f.now), f.V1(f.now), "azp", "appid"}} {
		c := version.claims
		issuer := c["iss"].(string)
		for name, test := range map[string]struct {
			claims issuertest.Claims
			want   string
		}{
			"as issued":                   {c, "app"},
			"audience as a URI":           {c.With("aud", "api://"+issuertest.GateApp), "app"},
			"audience as an id":           {c.With("aud", issuertest.GateApp), "app"},
			"marked as an application's":  {c.With("idtyp", "app").With("roles", []string{"Read"}), "app"},
			"expired within the skew":     {c.With("exp", f.now.Unix()-30), "app"},
			"the other version's issuer":  {c.With("iss", version.other["iss"]), "token issuer mismatch"},
			"another tenant's issuer":     {c.With("iss", strings.ReplaceAll(issuer, issuertest.Tenant, otherID)), "token issuer mismatch"},
			"a longer issuer":             {c.With("iss", issuer+"/"), "token issuer mismatch"},
			"no issuer":                   {c.With("iss", nil), "token issuer mismatch"},
			"another audience":            {c.With("aud", "api://"+otherID), "token audience mismatch"},
			"two audiences":               {c.With("aud", []string{issuertest.GateApp, otherID}), "token audience mismatch"},
			"no audience":                 {c.With("aud", nil), "token audience mismatch"},
			"another tenant":              {c.With("tid", otherID), "tenantId mismatch"},
			"no tenant":                   {c.With("tid", nil), "foreign"},
			"another client":              {c.With(version.client, otherID), "appId mismatch"},
			"the other version's client":  {c.With(version.client, nil).With(version.otherClient, issuertest.ClientID), "appId mismatch"},
			"another object":              {c.With("oid", otherID), "objectId mismatch"},
			"an object in the wrong case": {c.With("oid", nil).With("OID", issuertest.ObjectID), "objectId mismatch"},
			"a user's scope":              {c.With("scp", "user_impersonation"), "a user's"},
			"a list of scopes":            {c.With("scp", []string{"read"}), "a user's"},
			"marked as a user's":          {c.With("idtyp", "user"), "a user's"},
			"expired":                     {c.With("exp", f.now.Unix()-61), "expired"},
			"no expiry":                   {c.With("exp", nil), "expired"},
			"not valid yet":               {c.With("nbf", f.now.Unix()+61), "not valid yet"},
			"an unknown version":          {c.With("ver", "3.0"), "its ver"},
		} {
			t.Run(version.client+"/"+name, func(t *testing.T) { f.want(t, test.claims.Token(), test.want) })
		}
	}
	f.wantRequests(t, 4)
}

func TestOIDCClaims(t *testing.T) {
	t.Parallel()
	f := start(t, `, claims: { repository_id: "74", protected: "true" }`)
	c := f.pod().With("repository_id", "74").With("protected", true)
	f.want(t, c.Token(), "pod")
	f.want(t, c.With("aud", []string{"cluster", "gate"}).Token(), "pod")
	for name, value := range map[string]any{"aud": "cluster", "sub": "triage2", "repository_id": "75", "protected": nil} {
		f.want(t, c.With(name, value).Token(), "no workload has")
	}
	f.want(t, c.With("iss", f.URL+"/").Token(), "foreign")
	f.want(t, c.With("exp", nil).Token(), "expired")
}

func TestOnlyTheIssuersKeysSign(t *testing.T) {
	t.Parallel()
	f := start(t)
	own, other := issuertest.FirstKey(), issuertest.NewKey()
	header := func() *jose.SignerOptions { return new(jose.SignerOptions).WithHeader("kid", own.ID) }
	public := x509.MarshalPKCS1PublicKey(&own.Private.PublicKey)
	embedded := header()
	embedded.EmbedJWK = true
	for _, c := range []issuertest.Claims{f.V1(f.now), f.V2(f.now), f.pod()} {
		parts := strings.Split(c.Token(), ".")
		none := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","kid":"` + own.ID + `"}`))
		f.want(t, none+"."+parts[1]+".", "foreign")
		f.want(t, issuertest.Sign(jose.SigningKey{Algorithm: jose.HS256, Key: public}, header(), c), "foreign")
		f.want(t, issuertest.Sign(jose.SigningKey{Algorithm: jose.RS256, Key: other.Private}, header(), c), "does not verify")
		f.want(t, issuertest.Sign(jose.SigningKey{Algorithm: jose.RS256, Key: other.Private}, embedded, c), "does not verify")
		f.want(t, other.Sign(c), "not one of the issuer's")
		f.want(t, parts[0]+"."+strings.Split(c.With("uti", "x").Token(), ".")[1]+"."+parts[2], "does not verify")
	}
	f.want(t, issuertest.Sign(jose.SigningKey{Algorithm: jose.PS256, Key: own.Private}, header(), f.V2(f.now)), "foreign")
}

func TestAKeyForAnotherTenantSignsNothingHere(t *testing.T) {
	t.Parallel()
	f := start(t)
	private := issuertest.FirstKey().Private
	ours, theirs := &issuertest.Key{ID: "ours", Private: private, Tenant: issuertest.Tenant}, &issuertest.Key{ID: "theirs", Private: private, Tenant: otherID}
	f.Publish(ours, theirs)
	f.want(t, ours.Sign(f.V2(f.now)), "app")
	f.want(t, theirs.Sign(f.V2(f.now)), "token issuer mismatch")
}

func TestARememberedTokenStillEnds(t *testing.T) {
	t.Parallel()
	f := start(t)
	token := f.V2(f.now).With("exp", f.now.Unix()+10).Token()
	f.want(t, token, "app")
	f.now = f.now.Add(2 * time.Minute)
	f.want(t, token, "expired")

	token = f.pod().Token()
	f.want(t, token, "pod")
	f.config = start(t).config
	f.want(t, token, "foreign")
}

func TestOnlyConfiguredAddressesAreDialled(t *testing.T) {
	t.Parallel()
	f, foreign := start(t), start(t)
	key := issuertest.NewKey()
	foreign.Publish(key)
	header := new(jose.SignerOptions).WithHeader("kid", key.ID).WithHeader("jku", foreign.URL+"/keys").WithHeader("x5u", foreign.URL+"/keys")
	for _, c := range []issuertest.Claims{f.V2(f.now), foreign.V2(f.now), foreign.pod()} {
		if caller, err := f.verifier.Verify(f.config, issuertest.Sign(jose.SigningKey{Algorithm: jose.RS256, Key: key.Private}, header, c), f.now); err == nil {
			t.Errorf("%v passes for %s", c, caller.Name)
		}
	}
	f.KeysAt.Store(new(foreign.URL + "/keys"))
	f.want(t, key.Sign(f.V1(f.now)), "points to another host")
	f.want(t, key.Sign(f.pod()), "points to another host")
	foreign.wantRequests(t, 0)

	named := start(t, `, keys: "`+foreign.URL+`/keys"`)
	_, err := named.verifier.Verify(named.config, key.Sign(named.pod()), named.now)
	gatetest.Check(t, err)
	named.wantRequests(t, 0)
}
