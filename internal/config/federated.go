package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// An EntraSpec is one managed identity or application of one tenant.
type EntraSpec struct {
	Tenant string `json:"tenant"`
	// Audience has the names of the gate's own app registration.
	Audience  []string `json:"audience"`
	ClientID  string   `json:"client_id"`
	ObjectID  string   `json:"object_id"`
	Authority string   `json:"authority"`
}

// An OIDCSpec is one subject of another issuer, such as a Kubernetes service account or a GitHub workflow.
type OIDCSpec struct {
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"`
	Subject  string `json:"subject"`
	// Claims must be in the token too, with exactly these values.
	Claims map[string]string `json:"claims,omitempty"`
	// Keys is the URL of the issuer's key set, where that is not on the issuer's own host.
	Keys string `json:"keys,omitzero"`
}

// Fingerprint stands for the identity in the roster, so that it can be revoked like any key.
func (e *EntraSpec) Fingerprint() string { return "entra:" + e.ObjectID }

// Fingerprint stands for the identity in the roster, so that it can be revoked like any key.
func (o *OIDCSpec) Fingerprint() string {
	identity, _ := op.Encode([]any{o.Issuer, o.Subject, o.Claims}) // strings always encode
	return "oidc:" + action.Sum(identity).String()[:32]
}

// IsFederated reports whether a fingerprint is that of an identity which someone else vouches for.
func IsFederated(fingerprint string) bool {
	return strings.HasPrefix(fingerprint, "entra:") || strings.HasPrefix(fingerprint, "oidc:")
}

// Accepts reports whether a token's audience is the gate. A v2 token names it
// by its bare id, even where api://ID was asked for.
func (e *EntraSpec) Accepts(audience string) bool {
	return slices.ContainsFunc(e.Audience, func(own string) bool {
		return strings.EqualFold(strings.TrimPrefix(own, "api://"), strings.TrimPrefix(audience, "api://"))
	})
}

var entraID = regexp.MustCompile(`^[0-9a-z_-]{1,64}$`)

func (c *compiler) federate(at strict.Place, name string, w WorkloadSpec) {
	admit := func(at strict.Place, fingerprint string) {
		if other, taken := c.Roster[fingerprint]; taken && !at.Failed() {
			at.Errorf("this identity is listed for %s already; each has one holder", other.Name)
		}
		c.Roster[fingerprint] = Holder{Name: name}
	}
	checkURL := func(at strict.Place, text string) {
		if _, err := origin.Parse(text); err != nil {
			at.Errorf("%v", err)
		}
	}
	if e, at := w.Entra, at.At("entra"); e != nil {
		for key, id := range sorted(map[string]*string{"tenant": &e.Tenant, "client_id": &e.ClientID, "object_id": &e.ObjectID}) {
			if *id = strings.ToLower(*id); !entraID.MatchString(*id) || slices.Contains([]string{"common", "organizations", "consumers"}, *id) {
				at.At(key).Errorf("give the id as a GUID, not a name")
			}
		}
		if len(e.Audience) == 0 || slices.ContainsFunc(e.Audience, func(a string) bool { return strings.TrimPrefix(a, "api://") == "" }) {
			at.At("audience").Errorf("name the gate's own app registration, like api://GATE_APP_ID")
		}
		e.Authority = strings.TrimSuffix(cmp.Or(e.Authority, "https://login.microsoftonline.com"), "/")
		checkURL(at.At("authority"), e.Authority)
		admit(at, e.Fingerprint())
	}
	if o, at := w.OIDC, at.At("oidc"); o != nil {
		if checkURL(at.At("issuer"), o.Issuer); o.Keys != "" {
			checkURL(at.At("keys"), o.Keys)
		}
		if o.Audience == "" {
			at.At("audience").Errorf("name the audience that the workload asks for, such as the gate's url; a token made for anyone else must not work here")
		}
		if o.Subject == "" {
			at.At("subject").Errorf("give the token's exact sub; an issuer alone would admit all of its users")
		}
		admit(at, o.Fingerprint())
	}
}
