package mcp

import (
	"net/http"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/server/door"
)

const (
	path         = "/mcp"
	metadataPath = "/.well-known/oauth-protected-resource"
)

// metadata is that of RFC 9728. The gate is no authorization server, so it names only its workloads' issuers.
func (s *server) metadata(w http.ResponseWriter, r *http.Request) {
	doc := &s.gate.View().Config.Document
	var issuers []string
	for _, workload := range doc.Workloads {
		if entra := workload.Entra; entra != nil {
			issuers = append(issuers, entra.Authority+"/"+entra.Tenant+"/v2.0")
		}
		if workload.OIDC != nil {
			issuers = append(issuers, workload.OIDC.Issuer)
		}
	}
	slices.Sort(issuers)
	door.Reply(w, http.StatusOK, struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Issuers  []string `json:"authorization_servers,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{doc.URL + r.URL.Path[len(metadataPath):], "Countersign", slices.Compact(issuers), []string{"header"}})
}

// turnAway is door.Refuse, and points a caller without a good token to the metadata.
func (s *server) turnAway(w http.ResponseWriter, err error) {
	if action.ReasonFor(err, action.Unavailable).Code == action.Unauthenticated {
		w.Header().Set("WWW-Authenticate", `Bearer realm="countersign", resource_metadata="`+s.gate.View().Config.Document.URL+metadataPath+path+`"`)
	}
	door.Refuse(w, err)
}
