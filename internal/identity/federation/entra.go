package federation

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
)

// An entraCaller is what a token or EasyAuth says of an application.
type entraCaller struct {
	client, tenant, object, audience string
	// user is set for a token that acts for a person.
	user bool
}

// find returns the workload, or the first check that no workload passes. The
// order and the words are those of the Logic Apps contract.
func (e entraCaller) find(c *config.Config) (entry.Caller, *config.EntraSpec, error) {
	workloads := c.Document.Workloads
	names := slices.Sorted(maps.Keys(workloads))
	for _, check := range []struct {
		passes   func(*config.EntraSpec) bool
		mismatch string
	}{
		{func(s *config.EntraSpec) bool { return s != nil && strings.EqualFold(s.ClientID, e.client) }, "caller managed identity appId mismatch"},
		{func(s *config.EntraSpec) bool { return strings.EqualFold(s.Tenant, e.tenant) }, "tenantId mismatch"},
		{func(s *config.EntraSpec) bool { return s.Accepts(e.audience) }, "token audience mismatch"},
		{func(s *config.EntraSpec) bool { return strings.EqualFold(s.ObjectID, e.object) }, "caller managed identity objectId mismatch"},
		{func(*config.EntraSpec) bool { return !e.user }, "the token is a user's, not an application's"},
	} {
		if names = slices.DeleteFunc(names, func(name string) bool { return !check.passes(workloads[name].Entra) }); len(names) == 0 {
			return entry.Caller{}, nil, refuse(check.mismatch)
		}
	}
	spec := workloads[names[0]].Entra
	return entry.Caller{Name: names[0], Key: spec.Fingerprint()}, spec, nil
}

func isUser(scope, kind string) bool { return scope != "" || kind != "" && kind != "app" }

// expectEntra takes the exact issuer from the tenant's own discovery document
// for the token's version, since a v1 issuer is on another host in every cloud.
func expectEntra(c *config.Config, said *claims) (expectation, error) {
	e := entraCaller{tenant: said.text("tid"), object: said.text("oid"), user: isUser(said.text("scp"), said.text("idtyp"))}
	if len(said.Audience) == 1 {
		e.audience = said.Audience[0]
	}
	var version string
	switch said.text("ver") {
	case "1.0":
		e.client = said.text("appid")
	case "2.0":
		e.client, version = said.text("azp"), "/v2.0"
	default:
		return expectation{}, refuse("invalid token: its ver is neither 1.0 nor 2.0")
	}
	caller, spec, err := e.find(c)
	if err != nil {
		return expectation{}, err
	}
	return expectation{
		caller: caller, tenant: spec.Tenant,
		from:   source{discovery: spec.Authority + "/" + spec.Tenant + version + "/.well-known/openid-configuration"},
		issuer: func(discovered string) string { return strings.ReplaceAll(discovered, "{tenantid}", spec.Tenant) },
	}, nil
}

// ErrNoPrincipal is the contract's answer to a caller who brings no identity at all.
var ErrNoPrincipal = refuse("missing EasyAuth principal")

// longClaims are the names to which App Service may remap claims.
var longClaims = map[string]string{
	"http://schemas.microsoft.com/identity/claims/tenantid":         "tid",
	"http://schemas.microsoft.com/identity/claims/objectidentifier": "oid",
	"http://schemas.microsoft.com/identity/claims/scope":            "scp",
	"tenantid": "tid",
}

// FromEasyAuth returns the workload that App Service's principal header names.
// The header is unsigned: believe it only where the platform alone can reach the gate.
func FromEasyAuth(c *config.Config, header string) (entry.Caller, error) {
	var principal struct {
		Claims []struct {
			Type  string `json:"typ"`
			Value string `json:"val"`
		} `json:"claims"`
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(header, "="))
	if err != nil || json.Unmarshal(decoded, &principal) != nil || len(principal.Claims) == 0 {
		return entry.Caller{}, ErrNoPrincipal
	}
	said := map[string]string{}
	for _, claim := range principal.Claims {
		name := strings.ToLower(claim.Type)
		name = cmp.Or(longClaims[name], name)
		if earlier, twice := said[name]; twice && earlier != claim.Value && slices.Contains([]string{"appid", "azp", "client_id", "tid", "oid", "aud", "scp", "idtyp"}, name) {
			return entry.Caller{}, refuse("the EasyAuth principal states " + name + " twice")
		}
		said[name] = claim.Value
	}
	caller, _, err := entraCaller{
		client: cmp.Or(said["appid"], said["azp"], said["client_id"]), tenant: said["tid"], object: said["oid"], audience: said["aud"],
		user: isUser(said["scp"], said["idtyp"]),
	}.find(c)
	return caller, err
}
