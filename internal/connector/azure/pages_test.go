package azure_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
)

const graphList = "/security/incidents"

func graphPage(next string, ids ...string) azuretest.Reply {
	return ok(fmt.Sprintf(`{"@odata.nextLink":%q,"value":[{"id":"%s"}]}`, next, strings.Join(ids, `"},{"id":"`)))
}

func TestDefenderIncidents(t *testing.T) {
	f := start(t)
	r := f.report("defender", `{}`, 2, "")
	wantText(t, r.Rows[0], `"id":"900"`)
	wantText(t, r.Rows[1], "Phishing")
	f.report("newest", `{}`, 1, "more rows than the 1 shown")
	wantText(t, f.report("defender", `{"incident":41}`, 1, "").Rows[0], `"id":"900"`)
	f.run("failed upstream check its number", "defender", `{"incident":900}`)
}

func TestPagingSaysWhatItMissed(t *testing.T) {
	f := start(t)
	next := f.cloud.Endpoint(azuretest.Graph) + "/v1.0" + graphList
	script := func(replies ...azuretest.Reply) { f.cloud.Script(http.MethodGet, graphList, replies...) }

	script(graphPage(next, "1", "2"), graphPage("", "2", "3"))
	f.report("defender", `{}`, 3, "")

	script(graphPage(next, "1"), azuretest.Fault(http.StatusInternalServerError, "Oops", "later"))
	f.report("defender", `{}`, 1, "page 2 is missing")

	script(azuretest.Reply{Status: http.StatusPartialContent, Body: graphPage("", "1").Body})
	f.report("defender", `{}`, 1, "partial")

	script(slices.Repeat([]azuretest.Reply{graphPage(next, "1")}, 25)...)
	f.report("defender", `{}`, 1, "more pages than the 25")

	for _, reply := range []azuretest.Reply{ok(""), ok(`{}`), ok(`{"value":[{}]}`), {Status: http.StatusNoContent}} {
		script(reply)
		f.run("failed upstream not what it documents", "defender", `{}`)
	}
}

func TestATokenFollowsNoLinkElsewhere(t *testing.T) {
	f, other := start(t), startCloud(t)
	own := f.cloud.Endpoint(azuretest.Graph)
	links := []string{other.Endpoint(azuretest.Graph) + "/x", strings.Replace(own, "http:", "https:", 1), strings.Replace(own, "//", "//user@", 1), "/graph/x"}
	for _, link := range links {
		f.cloud.Script(http.MethodGet, graphList, graphPage(link, "1"))
		f.report("defender", `{}`, 1, "was not followed")
	}
	wantRequests(t, f.cloud.Requests(), len(links))
	wantRequests(t, other.Requests(), 0)
}

func TestAdvisories(t *testing.T) {
	f := start(t)
	first := fmt.Sprintf(`{"value":[{"name":"SECRET-1","properties":{"isEventSensitive":true}}],"nextLink":%q}`,
		f.cloud.Endpoint(azuretest.ARM)+"/subscriptions/"+azuretest.Subscription+"/providers/Microsoft.ResourceHealth/events?api-version=1&queryStartTime=1/2/2020")
	f.cloud.Script(http.MethodGet, "/events", ok(first))
	wantText(t, f.report("advisories", `{}`, 2, "withholds").Rows[1],
		`"trackingId":"DEMO-001"`, `"Move to the new agent & remove the old one."`, `{"Log Analytics":["West Europe"]}`)
}

func TestIncidentMachines(t *testing.T) {
	f := start(t)
	wantText(t, f.report("machines", `{"incident":41}`, 1, "").Rows[0], azuretest.Laptop, "laptop-17")
	f.cloud.Script(http.MethodPost, "/entities", ok(`{"entities":[{"kind":"Host"}],"metaData":[{"entityKind":"Host","count":2}]}`))
	f.report("machines", `{"incident":41}`, 1, "only some")
}
