package federation_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

const long = "http://schemas.microsoft.com/identity/claims/"

func principal(client, tenant, object string, more ...string) string {
	return issuertest.Principal(slices.Concat([]string{client, issuertest.ClientID, tenant, issuertest.Tenant, object, issuertest.ObjectID, "aud", issuertest.GateApp}, more)...)
}

func short(more ...string) string { return principal("appid", "tid", "oid", more...) }

var principals = map[string]struct{ header, want string }{
	"short names":              {short(), "app"},
	"long names":               {principal("azp", long+"tenantid", long+"objectidentifier"), "app"},
	"the contract's spellings": {principal("Client_ID", "tenantId", "oid"), "app"},
	"no padding":               {strings.TrimRight(short("uti", "a"), "="), "app"},
	"both names, agreeing":     {short(long+"tenantid", issuertest.Tenant), "app"},
	"several roles":            {short("roles", "a", "roles", "b"), "app"},
	"both names, at odds":      {short(long+"tenantid", otherID), "unauthenticated: the EasyAuth principal states tid twice"},
	"two clients":              {short("APPID", otherID), "unauthenticated: the EasyAuth principal states appid twice"},
	"a scope taken back":       {short("scp", "read", "scp", ""), "unauthenticated: the EasyAuth principal states scp twice"},
	"a name that ends alike":   {principal("https://other.example/appid", "tid", "oid"), "unauthenticated: caller managed identity appId mismatch"},
	"no object":                {principal("appid", "tid", "sub"), "unauthenticated: caller managed identity objectId mismatch"},
	"a user":                   {short(long+"scope", "read"), "unauthenticated: the token is a user's, not an application's"},
	"empty":                    {"", "unauthenticated: missing EasyAuth principal"},
	"not base64":               {"{}", "unauthenticated: missing EasyAuth principal"},
	"not an object":            {base64.StdEncoding.EncodeToString([]byte("[1]")), "unauthenticated: missing EasyAuth principal"},
}

func TestEasyAuthPrincipals(t *testing.T) {
	t.Parallel()
	f := start(t)
	for name, test := range principals {
		if got := verdict(federation.FromEasyAuth(f.config, test.header)); got != test.want {
			t.Errorf("%s: got %q; want %q", name, got, test.want)
		}
	}
}

func FuzzEasyAuth(f *testing.F) {
	c := start(f).config
	for _, seed := range principals {
		decoded, _ := base64.StdEncoding.DecodeString(seed.header)
		f.Add(string(decoded))
		f.Add(seed.header)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, header := range []string{text, base64.StdEncoding.EncodeToString([]byte(text))} {
			got := verdict(federation.FromEasyAuth(c, header))
			decoded, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(header, "="))
			holds := func(id string) bool { return strings.Contains(string(decoded), id) }
			named := holds(issuertest.ClientID) && holds(issuertest.Tenant) && holds(issuertest.ObjectID) && holds(issuertest.GateApp)
			if !strings.HasPrefix(got, "unauthenticated: ") && (got != "app" || !named && !holds(`\u`)) {
				t.Errorf("%q gives %q", decoded, got)
			}
		}
	})
}
