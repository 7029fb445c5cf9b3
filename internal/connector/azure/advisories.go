package azure

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

type advisoryListing struct {
	URL    string `json:"url"`
	Extent extent `json:"extent"`
}

// A healthEvent is an advisory as Service Health gives it.
type healthEvent struct {
	Name       string `json:"name"`
	Properties struct {
		Text      advisoryText `json:",embed"`
		Sensitive bool         `json:"isEventSensitive"`
		Impact    []struct {
			Service string `json:"impactedService"`
			Regions []struct {
				Name string `json:"impactedRegion"`
			} `json:"impactedRegions"`
		} `json:"impact"`
	} `json:"properties"`
}

func (e healthEvent) identity() string { return e.Name }

type advisoryText struct {
	Type    string `json:"eventType"`
	SubType string `json:"eventSubType,omitzero"`
	Status  string `json:"status"`
	Level   string `json:"eventLevel"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Starts  string `json:"impactStartTime,omitzero"`
	Ends    string `json:"impactMitigationTime,omitzero"`
	Updated string `json:"lastUpdateTime"`
}

type advisoryRow struct {
	TrackingID string       `json:"trackingId"`
	Text       advisoryText `json:",embed"`
	// Impact maps services to regions.
	Impact map[string][]string `json:"impact"`
}

func (s *Settings) bindAdvisories(at strict.Place, tool op.Tool) *op.Operation {
	e := extentOf(at, tool, 30*day)
	return &op.Operation{
		Description: "Report Azure's health and security advisories, service issues and planned maintenance for the subscription." + untrusted,
		Effect:      action.Read, Input: jsontext.Value(noArguments),
		Prepare: preparing(func(_ *struct{}, in op.Inputs) (advisoryListing, error) {
			since := in.Proposed().Add(-time.Duration(e.Timespan)).UTC()
			query := url.Values{"api-version": {"2025-05-01"}, "queryStartTime": {since.Format("1/2/2006")}}
			return advisoryListing{s.Endpoints.ARM + "/subscriptions/" + s.Subscription + "/providers/Microsoft.ResourceHealth/events?" + query.Encode(), e}, nil
		}),
	}
}

func (s *session) reportAdvisories(ctx context.Context, d advisoryListing) op.Outcome {
	r := newReport(d.Extent, "An event that Azure did not update within the timespan is not listed, even if it is active.")
	err := readPages(ctx, s, call{to: s.arm(), method: http.MethodGet, url: d.URL}, r, func(event healthEvent) bool {
		if event.Properties.Sensitive {
			r.lacks("Azure withholds the text of sensitive advisories; a person can read them in the portal")
		}
		return r.addStruct(event.row())
	})
	if err != nil {
		return failed(err)
	}
	return r.outcome()
}

func (e healthEvent) row() advisoryRow {
	row := advisoryRow{e.Name, e.Properties.Text, map[string][]string{}}
	row.Text.Summary = plainText(row.Text.Summary)
	for _, impact := range e.Properties.Impact {
		regions := row.Impact[impact.Service]
		for _, region := range impact.Regions {
			regions = append(regions, region.Name)
		}
		row.Impact[impact.Service] = regions
	}
	return row
}

// plainText drops the markup, which would take up most of a cell.
func plainText(markup string) string {
	var words []string
	for tokens := html.NewTokenizer(strings.NewReader(markup)); ; {
		switch tokens.Next() {
		case html.ErrorToken:
			return strings.Join(words, " ")
		case html.TextToken:
			words = append(words, strings.Fields(string(tokens.Text()))...)
		}
	}
}
