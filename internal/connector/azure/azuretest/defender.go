package azuretest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

type defenderIncident struct {
	ID         string `json:"id"`
	Name       string `json:"displayName"`
	Severity   string `json:"severity"`
	Status     string `json:"status"`
	Created    string `json:"createdDateTime"`
	Updated    string `json:"lastUpdateDateTime"`
	MergedInto string `json:"redirectIncidentId,omitzero"`
}

// defenderIncidents has one whose id is another incident's number in Sentinel, as happens.
func defenderIncidents() []defenderIncident {
	created, updated := ago(3*time.Hour), ago(time.Hour)
	return []defenderIncident{
		{"900", "Ransomware behaviour on laptop-17", "high", "active", created, updated, ""},
		{"899", "Suspicious script on laptop-17", "medium", "redirected", created, updated, "900"},
		{strconv.Itoa(PasswordSpray), "Phishing mail was removed after delivery", "low", "resolved", created, updated, ""},
	}
}

// listDefenderIncidents gives short pages, so that every caller has to follow a link.
func (c *Cloud) listDefenderIncidents(r *http.Request) Reply {
	const pageSize, mostAsked = 2, 50
	top, _ := strconv.Atoi(r.FormValue("$top")) // both may be absent
	skip, _ := strconv.Atoi(r.FormValue("$skip"))
	all := defenderIncidents()
	if top > mostAsked || skip < 0 || skip > len(all) {
		return Fault(http.StatusBadRequest, "BadRequest", "$top or $skip is out of range.")
	}
	page := struct {
		Value []defenderIncident `json:"value"`
		Next  string             `json:"@odata.nextLink,omitzero"`
	}{Value: all[skip:min(skip+pageSize, len(all))]}
	if skip+pageSize < len(all) {
		page.Next = fmt.Sprintf("%s%s?$skip=%d", c.URL, r.URL.Path, skip+pageSize)
	}
	return answer(http.StatusOK, page)
}

func (*Cloud) getDefenderIncident(r *http.Request) Reply {
	for _, i := range defenderIncidents() {
		if i.ID == r.PathValue("id") {
			return answer(http.StatusOK, i)
		}
	}
	return Fault(http.StatusNotFound, "NotFound", "The incident does not exist.")
}

type machineAction struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Status   string `json:"status"`
	Machine  string `json:"machineId"`
	Computer string `json:"computerDnsName"`
}

// EndMachineActionsAs sets the status that later machine actions reach once they are queued. It starts as Succeeded.
func (c *Cloud) EndMachineActionsAs(status string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.machineStatus = status
}

// Isolated reports whether a machine is cut off.
func (c *Cloud) Isolated(machine string) (isolated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.machineActions {
		if m.Machine == machine && m.Status == "Succeeded" {
			isolated = m.Type == "Isolate"
		}
	}
	return isolated
}

func (c *Cloud) queue(kind string) handler {
	return func(r *http.Request) Reply {
		var body struct{ Comment, IsolationType string }
		machine := r.PathValue("id")
		pending := func(m machineAction) bool { return m.Machine == machine && m.Type == kind && m.Status == "Pending" }
		switch {
		case hostNames[machine] == "":
			return Fault(http.StatusNotFound, "ResourceNotFound", "Machine "+machine+" was not found")
		case !decode(r, &body, json.RejectUnknownMembers(true)) || body.Comment == "" || (kind == "Isolate") != (body.IsolationType != ""):
			return Fault(http.StatusBadRequest, "InvalidRequestBody", "Request body is incorrect")
		case slices.ContainsFunc(c.machineActions, pending):
			return Fault(http.StatusBadRequest, "ActiveRequestAlreadyExists", "The action is already in progress.")
		}
		m := machineAction{fmt.Sprintf("44444444-4444-4444-8444-%012d", len(c.machineActions)), kind, c.machineStatus, machine, hostNames[machine] + ".acme.example"}
		c.machineActions = append(c.machineActions, m)
		m.Status = "Pending"
		return answer(http.StatusCreated, m)
	}
}

func (c *Cloud) getMachineAction(r *http.Request) Reply {
	for _, m := range c.machineActions {
		if m.ID == r.PathValue("id") {
			return answer(http.StatusOK, m)
		}
	}
	return Fault(http.StatusNotFound, "ResourceNotFound", "The machine action was not found")
}
