package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/countersign-gate/countersign/internal/contract"
)

const (
	sentinelVersion = "?api-version=2025-09-01"
	// incidentProperty has one name and one meaning in every tool, so that one binding narrows them all.
	incidentProperty = `"incident":{"type":"integer","minimum":1,"maximum":2147483647,"description":"The incident's number in Sentinel."}`
)

// An incidentNumber is what people call a Sentinel incident by.
type incidentNumber int64

// UnmarshalJSON takes every spelling that JSON Schema counts as an integer, such as 7.0.
func (n *incidentNumber) UnmarshalJSON(text []byte) error {
	whole, ok := contract.DecimalOf(string(text)).Int64()
	if !ok {
		return errors.New("an incident's number is a whole number")
	}
	*n = incidentNumber(whole)
	return nil
}

type incidentArgs struct {
	Incident incidentNumber `json:"incident,omitzero"`
}

// An incidentRef says which incident, of which workspace.
type incidentRef struct {
	Number    incidentNumber `json:"incident"`
	Workspace string         `json:"workspace"`
}

func (s *Settings) incidentRef(number incidentNumber) incidentRef {
	return incidentRef{number, fmt.Sprintf("%s/subscriptions/%s/resourceGroups/%s/providers/Microsoft.OperationalInsights/workspaces/%s",
		s.Endpoints.ARM, s.Subscription, url.PathEscape(s.ResourceGroup), url.PathEscape(s.WorkspaceName))}
}

type listedIncident struct {
	Name       string `json:"name"`
	Properties struct {
		Number incidentNumber `json:"incidentNumber"`
	} `json:"properties"`
}

func (i listedIncident) identity() string { return i.Name }

// locate returns an incident's URL, without a query. Resource Manager knows it by a GUID, not by its number.
func (s *session) locate(ctx context.Context, ref incidentRef) (string, error) {
	incidents := ref.Workspace + "/providers/Microsoft.SecurityInsights/incidents"
	filter := fmt.Sprintf("&$filter=properties/incidentNumber%%20eq%%20%d", ref.Number)
	var name string
	var search report
	err := readPages(ctx, s, call{to: s.arm(), method: http.MethodGet, url: incidents + sentinelVersion + filter}, &search, func(i listedIncident) bool {
		if i.Properties.Number == ref.Number && resourceName.MatchString(i.Name) {
			name = i.Name
		}
		return name == ""
	})
	switch {
	case err != nil:
		return "", err
	case name != "":
		return incidents + "/" + url.PathEscape(name), nil
	case len(search.Gaps) > 0:
		return "", fmt.Errorf("the search for incident %d did not finish: %s", ref.Number, search.Gaps[0])
	}
	return "", fmt.Errorf("the workspace has no incident %d; check its number", ref.Number)
}
