package azure

import (
	_ "embed" // for the queries
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

var (
	//go:embed queries/sentinel_health.kql
	healthKQL string
	//go:embed queries/sentinel_audit.kql
	auditKQL string
	//go:embed queries/sentinel_incidents.kql
	incidentsKQL string
	//go:embed queries/sentinel_incident.kql
	incidentKQL string
	//go:embed queries/incident_provider.kql
	providerKQL string
)

// oneIncident reaches back as far as Sentinel keeps data by default, since an incident has a row only for each change.
var oneIncident = extent{Timespan: 90 * day, Rows: 1}

const (
	noArguments = `{"type":"object"}`
	// Reports declare incident so that a task which is bound to one cannot list the others.
	optionalIncident = `{"type":"object","properties":{` + incidentProperty + `}}`
)

func (s *Settings) bindHealth(at strict.Place, tool op.Tool) *op.Operation {
	return fixedReport("Report the health of Sentinel's data connectors, rules and playbooks, troubled ones first.",
		s.logQuery(healthKQL, extentOf(at, tool, 7*day),
			"Only some connectors report their health, and only once monitoring is on. Nothing is known of a resource that is not listed."))
}

func (s *Settings) bindAudit(at strict.Place, tool op.Tool) *op.Operation {
	return fixedReport("Report who changed or deleted Sentinel's analytics rules, newest first.",
		s.logQuery(auditKQL, extentOf(at, tool, 7*day), "Sentinel audits only analytics rules, and only once auditing is on."))
}

func fixedReport(description string, q logQuery) *op.Operation {
	return &op.Operation{
		Description: description + untrusted, Effect: action.Read, Input: jsontext.Value(noArguments),
		Prepare: preparing(func(*struct{}, op.Inputs) (logQuery, error) { return q, nil }),
	}
}

func (s *Settings) bindIncidents(at strict.Place, tool op.Tool) *op.Operation {
	e := extentOf(at, tool, 7*day)
	return &op.Operation{
		Description: "Report the Sentinel incidents that changed lately, open ones first, or one incident in more detail." + untrusted,
		Effect:      action.Read, Input: jsontext.Value(optionalIncident),
		Prepare: preparing(func(args *incidentArgs, _ op.Inputs) (logQuery, error) {
			const note = "An incident that did not change within the timespan is not listed, even if it is open."
			if args.Incident == 0 {
				return s.logQuery(incidentsKQL, e, note), nil
			}
			return s.incidentQuery(incidentKQL, args.Incident, note), nil
		}),
	}
}

func (s *Settings) incidentQuery(kql string, number incidentNumber, note string) logQuery {
	return s.logQuery(let("incident", fmt.Sprintf("long(%d)", number))+kql, oneIncident, note)
}
