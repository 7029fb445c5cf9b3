package azure

import (
	"net/url"
	"strings"

	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Endpoints are the base URLs of one cloud.
type Endpoints struct {
	Logs     string `json:"logs,omitzero"`
	Graph    string `json:"graph,omitzero"`
	ARM      string `json:"arm,omitzero"`
	Defender string `json:"defender,omitzero"`
}

var publicCloud = Endpoints{
	Logs:     "https://api.loganalytics.azure.com",
	Graph:    "https://graph.microsoft.com",
	ARM:      "https://management.azure.com",
	Defender: "https://api.security.microsoft.com",
}

// resolve takes the public cloud whole or not at all, so that one left out cannot send another cloud's token there.
func (e *Endpoints) resolve(at strict.Place) {
	if *e == (Endpoints{}) {
		*e = publicCloud
	}
	for key, base := range map[string]*string{"logs": &e.Logs, "graph": &e.Graph, "arm": &e.ARM, "defender": &e.Defender} {
		if *base == "" {
			continue
		}
		if parsed, err := origin.Parse(*base); err != nil {
			at.At(key).Errorf("%v", err)
		} else {
			*base = strings.TrimRight(parsed.String(), "/")
		}
	}
}

// A service is one API, ready to be called.
type service struct {
	name string
	base string
}

func (e Endpoints) logs() service     { return service{"Log Analytics", e.Logs} }
func (e Endpoints) graph() service    { return service{"Microsoft Graph", e.Graph} }
func (e Endpoints) arm() service      { return service{"Resource Manager", e.ARM} }
func (e Endpoints) defender() service { return service{"Defender for Endpoint", e.Defender} }

// resource is what a token is asked for: the endpoint itself, except where a service has moved and kept its old name.
func (s service) resource() string {
	host := strings.ToLower(strings.TrimPrefix(authority(s.base), "https://"))
	switch {
	case host == "api.loganalytics.azure.com":
		return "https://api.loganalytics.io"
	case strings.HasSuffix("."+host, ".api.security.microsoft.com"), strings.HasSuffix(host, ".securitycenter.microsoft.com"):
		return "https://api.securitycenter.microsoft.com"
	}
	return s.base
}

// serves reports whether this service's token may travel to a URL.
func (s service) serves(link string) bool {
	return authority(link) != "" && strings.EqualFold(authority(link), authority(s.base))
}

// authority returns a URL's scheme and host, or "". Resource Manager spells out port 443 in its links.
func authority(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.User != nil || u.Host == "" {
		return ""
	}
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u.Scheme + "://" + u.Host
}
