package azure

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// graphPageSize is the most that Graph accepts for incidents.
const graphPageSize = 50

var (
	// defenderProviders are the names that Sentinel has had for Defender XDR.
	defenderProviders = []string{"Microsoft XDR", "Microsoft Defender XDR", "Microsoft 365 Defender"}
	defenderID        = regexp.MustCompile(`^[0-9]{1,19}$`)
)

type defenderListing struct {
	URL    string `json:"url"`
	Extent extent `json:"extent"`
	// Provider is set for one incident. Defender numbers incidents its own way, so Sentinel is asked which one is meant.
	Provider *logQuery `json:"provider,omitzero"`
}

type defenderIncident struct {
	ID             string `json:"id"`
	Name           string `json:"displayName"`
	Severity       string `json:"severity"`
	Status         string `json:"status"`
	Classification string `json:"classification,omitzero"`
	Determination  string `json:"determination,omitzero"`
	AssignedTo     string `json:"assignedTo,omitzero"`
	Created        string `json:"createdDateTime"`
	Updated        string `json:"lastUpdateDateTime"`
	MergedInto     string `json:"redirectIncidentId,omitzero"`
}

func (i defenderIncident) identity() string { return i.ID }

func (s *Settings) bindDefenderIncidents(at strict.Place, tool op.Tool) *op.Operation {
	e, incidents := extentOf(at, tool, 7*day), s.Endpoints.Graph+"/v1.0/security/incidents"
	return &op.Operation{
		Description: "Report the Defender XDR incidents that changed lately, or the one behind a Sentinel incident." + untrusted,
		Effect:      action.Read, Input: jsontext.Value(optionalIncident),
		Prepare: preparing(func(args *incidentArgs, in op.Inputs) (defenderListing, error) {
			if args.Incident != 0 {
				return defenderListing{incidents, oneIncident, new(s.incidentQuery(providerKQL, args.Incident, ""))}, nil
			}
			since := in.Proposed().Add(-time.Duration(e.Timespan)).UTC().Format(time.RFC3339)
			return defenderListing{URL: fmt.Sprintf("%s?$top=%d&$filter=lastUpdateDateTime%%20ge%%20%s", incidents, graphPageSize, since), Extent: e}, nil
		}),
	}
}

func (s *session) reportDefenderIncidents(ctx context.Context, d defenderListing) op.Outcome {
	r := newReport(d.Extent, "An id here is Defender's, not a Sentinel incident number. Only incidents that changed within the timespan are listed.")
	c := call{to: s.graph(), method: http.MethodGet, url: d.URL, prefer: "include-unknown-enum-members"}
	var err error
	if d.Provider != nil {
		err = s.readDefenderIncident(ctx, c, *d.Provider, r)
	} else {
		err = readPages(ctx, s, c, r, func(i defenderIncident) bool {
			merged := strings.EqualFold(i.Status, "redirected") // it is listed under the one that took it in
			return merged || r.addStruct(i)
		})
	}
	if err != nil {
		return failed(err)
	}
	return r.outcome()
}

func (s *session) readDefenderIncident(ctx context.Context, c call, provider logQuery, into *report) error {
	t, err := s.query(ctx, provider)
	if err != nil {
		return err
	}
	if len(t.Rows) != 1 || len(t.Columns) != 2 {
		return fmt.Errorf("the workspace has no change to that incident in the last %s; check its number", provider.Extent.Timespan)
	}
	name, id := textOf(t.Rows[0][0]), textOf(t.Rows[0][1])
	if !slices.Contains(defenderProviders, name) || !defenderID.MatchString(id) {
		return fmt.Errorf("that incident comes from %.64q and has none in Defender XDR; read it in Sentinel", name)
	}
	c.url += "/" + id
	r, err := s.read(ctx, c)
	if err != nil {
		return err
	}
	var incident defenderIncident
	if r.decode(&incident) != nil || r.status != http.StatusOK || incident.ID != id {
		return r.unreadable()
	}
	into.addStruct(incident)
	return nil
}
