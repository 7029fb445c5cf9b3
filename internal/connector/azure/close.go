package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

const closed = "Closed"

// closingReasons lists the reasons that go with each classification.
var closingReasons = map[string][]string{
	"TruePositive":   {"SuspiciousActivity"},
	"BenignPositive": {"SuspiciousButExpected"},
	"FalsePositive":  {"IncorrectAlertLogic", "InaccurateData"},
	"Undetermined":   {""},
}

// readOnlyProperties are set by Sentinel alone.
var readOnlyProperties = []string{
	"additionalData", "createdTimeUtc", "incidentNumber", "incidentUrl", "lastModifiedTimeUtc",
	"providerIncidentId", "providerName", "relatedAnalyticRuleIds",
}

type closeArgs struct {
	Incident       incidentNumber `json:"incident"`
	Classification string         `json:"classification"`
	Reason         string         `json:"reason,omitzero"`
	Comment        string         `json:"comment,omitzero"`
}

// A verdict is the part of an incident that closing sets.
type verdict struct {
	Status         string `json:"status"`
	Classification string `json:"classification,omitzero"`
	Reason         string `json:"classificationReason,omitzero"`
	Comment        string `json:"classificationComment,omitzero"`
}

type closeDetails struct {
	Of      incidentRef `json:",embed"`
	Verdict verdict     `json:",embed"`
}

type incidentResource struct {
	ETag       string `json:"etag"`
	Properties struct {
		Verdict verdict `json:",embed"`
		// Rest goes back as it came, since a PUT clears what it leaves out.
		Rest map[string]jsontext.Value `json:",embed"`
	} `json:"properties"`
}

type closedIncident struct {
	Incident incidentNumber `json:"incident"`
	Verdict  verdict        `json:",embed"`
}

func (s *Settings) bindClose(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return &op.Operation{
		Description: "Close a Sentinel incident with a classification.",
		Effect:      action.Irreversible,
		Input: jsontext.Value(`{"type":"object","required":["incident","classification"],"properties":{` + incidentProperty + `,
			"classification":{"type":"string","enum":["TruePositive","BenignPositive","FalsePositive","Undetermined"]},
			"reason":{"type":"string","enum":["SuspiciousActivity","SuspiciousButExpected","IncorrectAlertLogic","InaccurateData"],
				"description":"Needed only for FalsePositive: IncorrectAlertLogic or InaccurateData."},
			"comment":{"type":"string","minLength":1,"maxLength":1000,"description":"Kept with the classification."}}}`),
		Prepare: preparing(s.prepareClose),
	}
}

func (s *Settings) prepareClose(args *closeArgs, _ op.Inputs) (closeDetails, error) {
	reasons := closingReasons[args.Classification]
	if args.Reason == "" && len(reasons) == 1 {
		args.Reason = reasons[0]
	}
	if !slices.Contains(reasons, args.Reason) {
		advice := "leave it out"
		if len(reasons) > 1 {
			advice = "give " + strings.Join(reasons, " or ")
		}
		return closeDetails{}, op.Invalid("reason", fmt.Errorf("for %s, %s", args.Classification, advice))
	}
	return closeDetails{s.incidentRef(args.Incident), verdict{closed, args.Classification, args.Reason, args.Comment}}, nil
}

func (s *session) closeIncident(ctx context.Context, d closeDetails) op.Outcome {
	link, err := s.locate(ctx, d.Of)
	if err != nil {
		return unchanged(err)
	}
	link += sentinelVersion
	incident, err := s.readOpenIncident(ctx, link)
	if err != nil {
		return unchanged(err)
	}
	incident.Properties.Verdict = d.Verdict
	for _, name := range readOnlyProperties {
		delete(incident.Properties.Rest, name)
	}
	return s.write(ctx, call{to: s.arm(), method: http.MethodPut, url: link, body: incident}, func(r *reply) op.Outcome {
		var stored incidentResource
		switch {
		case r.status == http.StatusCreated:
			return unknown(errors.New("the incident was deleted meanwhile, and Sentinel made a new one in spite of the etag"))
		case r.decode(&stored) != nil || stored.Properties.Verdict.Status != closed:
			return unknown(errors.New("the answer does not show the incident as closed"))
		}
		return connector.Succeeded(closedIncident{d.Of.Number, stored.Properties.Verdict})
	})
}

func (s *session) readOpenIncident(ctx context.Context, link string) (*incidentResource, error) {
	r, err := s.read(ctx, call{to: s.arm(), method: http.MethodGet, url: link})
	if err != nil {
		return nil, err
	}
	var incident incidentResource
	// Without its etag a PUT would overwrite blindly, or create.
	if r.decode(&incident) != nil || r.status != http.StatusOK || incident.ETag == "" || incident.Properties.Verdict.Status == "" {
		return nil, r.unreadable()
	}
	if current := incident.Properties.Verdict; strings.EqualFold(current.Status, closed) {
		return nil, fmt.Errorf("the incident is closed already, as %.40s", current.Classification)
	}
	return &incident, nil
}
