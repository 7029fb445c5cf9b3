package azuretest

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	takeRows    = regexp.MustCompile(`\| take (\d+)$`)
	oneIncident = regexp.MustCompile(`(?m)^let param_incident = long\((\d+)\);$`)
)

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type table struct {
	Name    string   `json:"name"`
	Columns []column `json:"columns"`
	Rows    [][]any  `json:"rows"`
}

// Table returns an answer of Log Analytics. Columns are written like "Title:string, Count:long".
func Table(columns string, rows ...[]any) Reply {
	t := table{Name: "PrimaryResult", Rows: rows}
	for field := range strings.SplitSeq(columns, ", ") {
		name, kind, _ := strings.Cut(field, ":")
		t.Columns = append(t.Columns, column{name, kind})
	}
	return answer(http.StatusOK, map[string][]table{"tables": {t}})
}

// query runs no KQL. It knows the connector's own queries by their text, and gives any other no rows.
func (c *Cloud) query(r *http.Request) Reply {
	var body struct {
		Query string `json:"query"`
	}
	if !decode(r, &body) {
		return Reply{Status: http.StatusOK} // as the service does
	}
	columns, rows := c.rowsFor(body.Query)
	if take := takeRows.FindStringSubmatch(body.Query); take != nil {
		most, _ := strconv.Atoi(take[1]) // too many digits give the largest int
		rows = rows[:min(most, len(rows))]
	}
	return Table(columns, rows...)
}

func (c *Cloud) rowsFor(kql string) (columns string, rows [][]any) {
	switch {
	case strings.Contains(kql, "\nSentinelHealth\n"):
		return "Resource:string, ResourceType:string, LastStatus:string, LastReason:string, LastSeen:datetime, Failures:long, Events:long", [][]any{
			{"Firewall logs", "Data connector", "Failure", "The credentials have expired.", ago(20 * time.Minute), 6, 168},
			{"Password spray", "Analytics rule", "Success", "", ago(5 * time.Minute), 0, 2016},
			{"Sign-in logs", "Data connector", "Success", "", ago(40 * time.Minute), 0, 168},
		}
	case strings.Contains(kql, "\nSentinelAudit\n"):
		return "TimeGenerated:datetime, Operation:string, Rule:string, Status:string, Caller:string, Changed:dynamic", [][]any{
			{ago(26 * time.Hour), "Microsoft.SecurityInsights/alertRules/Write", "Password spray", "Success", "analyst@acme.example", `["TriggerThreshold"]`},
		}
	case strings.Contains(kql, "\nSecurityIncident\n"):
		return c.incidentRows(kql)
	}
	return "TimeGenerated:datetime", nil
}

func (c *Cloud) incidentRows(kql string) (columns string, rows [][]any) {
	const listed = "IncidentNumber:int, Title:string, Severity:string, Status:string, Classification:string, Owner:string, " +
		"CreatedTime:datetime, LastModifiedTime:datetime"
	only := oneIncident.FindStringSubmatch(kql)
	for _, i := range c.incidents {
		row := []any{i.Number, i.Title, i.Severity, i.Status, i.Classification, i.Owner.UserPrincipalName, ago(3 * time.Hour), ago(time.Hour)}
		switch {
		case only == nil:
			columns = listed
		case strings.Contains(kql, "ProviderIncidentId"):
			columns, row = "ProviderName:string, ProviderIncidentId:string", []any{i.provider, i.providerID}
		default:
			columns, row = listed+", Description:string, Labels:dynamic", append(row, i.Description, answer(http.StatusOK, i.Labels).Body)
		}
		if only == nil || only[1] == strconv.Itoa(i.Number) {
			rows = append(rows, row)
		}
	}
	return columns, rows
}
