package azure_test

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTheSameCommentLandsOnce(t *testing.T) {
	f := start(t)
	f.run("succeeded", "comment", remark)
	f.run("succeeded", "comment", remark)
	f.run("succeeded", "comment", `{"incident":41,"message":"![x](//a.example) <img src=b>"}`)
	got := f.cloud.Incident(azuretest.Ransomware).Comments
	if len(got) != 2 || got[0].Message != "Looked at it." || strings.ContainsAny(got[1].Message, "[<") {
		t.Errorf("the comments are %q", got)
	}
}

func TestClosingChangesOnlyTheVerdict(t *testing.T) {
	f := start(t)
	want := f.cloud.Incident(azuretest.Ransomware).Properties
	want.Status, want.Classification, want.ClassificationReason = "Closed", "TruePositive", "SuspiciousActivity"
	f.run("succeeded", "close", verdict)
	if got := f.cloud.Incident(azuretest.Ransomware).Properties; !reflect.DeepEqual(got, want) {
		t.Errorf("the incident is %+v; want %+v", got, want)
	}
	f.run("failed upstream closed already", "close", verdict)
	f.run("failed upstream no incident 7", "close", `{"incident":7,"classification":"Undetermined"}`)
	wantRequests(t, f.writes(), 1)
}

func TestClosingNeverOverwritesBlindly(t *testing.T) {
	f := start(t)
	const properties = `"properties":{"title":"t","severity":"High","status":"New","future":{"n":9007199254740993}}`
	f.cloud.Script(http.MethodGet, "/incidents/", ok(`{`+properties+`}`), ok(`{"etag":"stale",`+properties+`}`))
	f.run("failed upstream nothing was changed", "close", verdict)
	wantRequests(t, f.writes(), 0)
	f.run("failed upstream someone changed it", "close", verdict)
	wantRequests(t, f.writes(), 1)
	wantText(t, f.writes()[0].Body, `"future":{"n":9007199254740993}`)
}

func TestAnIgnoredFilterPicksNoOtherIncident(t *testing.T) {
	f := start(t)
	f.cloud.Script(http.MethodGet, "/incidents", ok(`{"value":[{"name":"other","properties":{"incidentNumber":42}}]}`))
	f.run("failed upstream no incident 41", "comment", remark)
	wantRequests(t, f.writes(), 0)
}

func TestAWriteIsSentAtMostOnce(t *testing.T) {
	for _, w := range [][4]string{
		{"comment", remark, http.MethodPut, "/comments/"}, {"close", verdict, http.MethodPut, "/incidents/"},
		{"isolate", laptop, http.MethodPost, "/isolate"}, {"release", laptop, http.MethodPost, "/unisolate"},
	} {
		for want, reply := range map[string]azuretest.Reply{
			"unknown upstream no answer came": {},
			"unknown upstream 503":            {Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"0"}}},
			"unknown upstream must check":     ok(""),
			"failed upstream 429":             throttled("0"),
		} {
			f := start(t)
			f.cloud.Script(w[2], w[3], reply)
			f.run(want, w[0], w[1])
			wantRequests(t, f.writes(), 1)
			wantText(t, f.writes()[0].Header.Get("Connection"), "close")
		}
	}
}

func TestIsolateAndRelease(t *testing.T) {
	f := start(t)
	held := f.agent.Expect("held", "isolate", `{"incident":41,"host_name":"LAPTOP-17","machine":"`+strings.ToUpper(azuretest.Laptop)+`"}`)
	details, err := f.As("alice").Details(t.Context(), []string{held.ID})
	gatetest.Check(t, err)
	wantText(t, fmt.Sprint(details[0].Lines), "{do isolate}", "{isolation Full}", "{host_name laptop-17}", "{machine "+azuretest.Laptop+"}", "{incident 41}")
	_, err = f.TrySign("alice", held.ID)
	gatetest.Check(t, err)
	wantText(t, f.Await("succeeded", "alice", held.ID).Result, `"status":"Succeeded"`)
	wantText(t, f.writes()[0].Body, "decisionId="+held.ID)
	if !f.cloud.Isolated(azuretest.Laptop) {
		t.Error("the laptop is not isolated")
	}
	f.run("succeeded", "release", laptop)
	if f.cloud.Isolated(azuretest.Laptop) {
		t.Error("the laptop is still isolated")
	}
}

func TestOnlyTheIncidentsOwnMachineIsTouched(t *testing.T) {
	f := start(t)
	for _, tool := range []string{"isolate", "release"} {
		f.run("failed upstream does not name that machine", tool, `{"incident":41,"host_name":"server-02","machine":"`+azuretest.Server+`"}`)
		f.run(`failed upstream is "server-02", not "laptop-17"`, tool, `{"incident":42,"host_name":"laptop-17","machine":"`+azuretest.Server+`"}`)
		f.cloud.Script(http.MethodPost, "/entities", ok(""))
		f.run("failed upstream nothing was changed", tool, laptop)
	}
	wantRequests(t, f.cloud.Requests(azuretest.Defender), 0)
}

func TestQueuedIsNotDone(t *testing.T) {
	f := start(t)
	f.cloud.EndMachineActionsAs("Failed")
	f.run("failed upstream ended as Failed", "isolate", laptop)

	f.cloud.EndMachineActionsAs("Pending")
	wantText(t, f.run("submitted upstream has not said that it is done", "isolate", laptop).Result, `"id":"44444444-`, "Pending")

	f.cloud.EndMachineActionsAs("Succeeded")
	f.cloud.Script(http.MethodGet, "/machineactions/", azuretest.Fault(http.StatusForbidden, "Forbidden", "no"))
	wantText(t, strings.Join(f.run("submitted", "release", laptop).Warnings, "\n"), "could not be read")
	wantRequests(t, f.writes(), 3)
}

// A settlement's request has the title in it, so other words would keep earlier logs from verifying.
func TestATitleNamesItsToolButNotInASettlement(t *testing.T) {
	f := start(t)
	f.cloud.Script(http.MethodPut, "/comments/", azuretest.Reply{})
	lost := f.run("unknown", "comment", remark)
	settlement, err := f.As("alice").Call(t.Context(), "gate.settle", []byte(`{"actions":["`+lost.ID+`"],"outcome":"failed"}`))
	gatetest.Check(t, err)
	details, err := f.As("alice").Details(t.Context(), []string{lost.ID, settlement.ID})
	gatetest.Check(t, err)
	wantText(t, details[0].Title, "Call comment with "+remark)
	wantText(t, details[1].Request, `"comment: Call with {`)
}

func TestAnUnreachableCloudChangesNothing(t *testing.T) {
	f := start(t)
	f.run("succeeded", "machines", `{"incident":41}`)
	f.cloud.Close()
	f.run("failed upstream nothing was changed", "close", verdict)
}

func TestPartOfTheHostsDoesNotClearAMachine(t *testing.T) {
	f := start(t)
	f.cloud.Script(http.MethodPost, "/entities", ok(`{"entities":[],"metaData":[{"entityKind":"Host","count":1}]}`))
	f.run("failed upstream only some of the hosts", "isolate", laptop)
	wantRequests(t, f.writes(), 0)
}
