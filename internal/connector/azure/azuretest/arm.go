package azuretest

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

const eventsPath = "/subscriptions/" + Subscription + "/providers/Microsoft.ResourceHealth/events"

type resource[P any] struct {
	Name       string `json:"name"`
	ETag       string `json:"etag,omitzero"`
	Properties P      `json:"properties"`
}

type commentProperties struct {
	Message string `json:"message"`
}

func (i *Incident) resource() resource[Properties] {
	return resource[Properties]{i.name, fmt.Sprintf(`"%d"`, i.version), i.Properties}
}

func (c *Cloud) listIncidents(r *http.Request) Reply {
	var found []resource[Properties]
	for _, i := range c.incidents {
		if filter := r.FormValue("$filter"); filter == "" || filter == fmt.Sprint("properties/incidentNumber eq ", i.Number) {
			found = append(found, i.resource())
		}
	}
	return answer(http.StatusOK, map[string][]resource[Properties]{"value": found})
}

func (c *Cloud) onIncident(h func(*Incident, *http.Request) Reply) handler {
	return versioned(func(r *http.Request) Reply {
		for _, i := range c.incidents {
			if i.name == r.PathValue("name") {
				return h(i, r)
			}
		}
		return Fault(http.StatusNotFound, "NotFound", "The incident does not exist.")
	})
}

func getIncident(i *Incident, _ *http.Request) Reply { return answer(http.StatusOK, i.resource()) }

// putIncident clears whatever the request leaves out, and without an etag overwrites blindly.
func putIncident(i *Incident, r *http.Request) Reply {
	var sent resource[Properties]
	switch p := &sent.Properties; {
	case !decode(r, &sent) || p.Title == "" || p.Severity == "" || p.Status == "":
		return Fault(http.StatusBadRequest, "BadRequest", "title, severity and status are required.")
	case sent.ETag != "" && sent.ETag != i.resource().ETag:
		return Fault(http.StatusConflict, "Conflict", "A newer version of the incident exists.")
	}
	sent.Properties.Number = i.Number
	i.Properties = sent.Properties
	i.version++
	return answer(http.StatusOK, i.resource())
}

func putComment(i *Incident, r *http.Request) Reply {
	var sent resource[commentProperties]
	if !decode(r, &sent) || sent.Properties.Message == "" {
		return Fault(http.StatusBadRequest, "BadRequest", "message is required.")
	}
	sent.Name = r.PathValue("comment")
	i.version++
	if at := slices.IndexFunc(i.Comments, func(c Comment) bool { return c.ID == sent.Name }); at >= 0 {
		i.Comments[at].Message = sent.Properties.Message
		return answer(http.StatusOK, sent)
	}
	i.Comments = append(i.Comments, Comment{sent.Name, sent.Properties.Message})
	return answer(http.StatusCreated, sent)
}

func listEntities(i *Incident, _ *http.Request) Reply {
	return Reply{Status: http.StatusOK, Body: fmt.Sprintf(`{"entities":[
		{"kind":"Account","properties":{"accountName":"j.doe"}},
		{"kind":"Host","properties":{"hostName":%q,"dnsDomain":"acme.example","additionalData":{"MdatpDeviceId":%q}}}],
		"metaData":[{"entityKind":"Account","count":1},{"entityKind":"Host","count":1}]}`, hostNames[i.machine], i.machine)}
}

func listEvents(r *http.Request) Reply {
	if _, err := time.Parse("1/2/2006", r.FormValue("queryStartTime")); err != nil {
		return Fault(http.StatusBadRequest, "BadRequest", "queryStartTime is written like 7/24/2020.")
	}
	return Reply{Status: http.StatusOK, Body: fmt.Sprintf(`{"value":[{"name":"DEMO-001","properties":{
		"eventType":"HealthAdvisory","status":"Active","eventLevel":"Warning","title":"An old log agent is being retired",
		"summary":"<p>Move to the new agent &amp; remove the old one.</p>","lastUpdateTime":%q,
		"impact":[{"impactedService":"Log Analytics","impactedRegions":[{"impactedRegion":"West Europe"}]}]}}]}`, ago(48*time.Hour))}
}
