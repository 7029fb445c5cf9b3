package azure_test

import (
	"net/http"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
)

var silence = azuretest.Reply{Stall: true}

func TestAReadThatRunsOutOfTimeGivesNoRows(t *testing.T) {
	f := start(t, "timeout: 1s")
	unfinished := azuretest.Table("Name:string", []any{"a"})
	unfinished.Stall = true
	f.cloud.Script(http.MethodPost, "/query", silence, unfinished)
	for range 2 {
		if made := f.run("failed upstream the time limit of 1s passed", "health", `{}`); made.Result != nil {
			t.Errorf("a read that ran out of time gave %s", made.Result)
		}
	}
	queries := f.cloud.Requests()
	wantRequests(t, queries, 2)
	wantText(t, queries[0].Header.Get("Prefer"), "wait=1")
}

func TestAPageThatRunsOutOfTimeIsAGap(t *testing.T) {
	f := start(t, "timeout: 1s")
	first := ok(`{"value":[{"id":"1"}],"@odata.nextLink":"` + f.cloud.Endpoint(azuretest.Graph) + `/v1.0/security/incidents?$skip=1"}`)
	f.cloud.Script(http.MethodGet, "/security/incidents", first, silence)
	f.report("defender", `{}`, 1, "the time limit of 1s passed")
}

func TestTimeRunningOutNeverRepeatsAWrite(t *testing.T) {
	f := start(t, "timeout: 1s")
	f.cloud.Script(http.MethodPost, "/entities", silence)
	f.run("failed upstream nothing was changed", "isolate", laptop)
	wantRequests(t, f.writes(), 0)

	f.cloud.Script(http.MethodPost, "/isolate", silence)
	made := f.run("unknown upstream the time limit of 1s passed", "isolate", laptop)
	if again := f.agent.Expect("unknown", "isolate", laptop); again.ID != made.ID {
		t.Errorf("asking again made the action %s; want %s", again.ID, made.ID)
	}
	wantRequests(t, f.writes(), 1)
}
