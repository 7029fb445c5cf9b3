package ingest_test

import (
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/ingest"
)

func start(t *testing.T, now func() time.Time) (*azuretest.Cloud, *ingest.Rule) {
	t.Helper()
	cloud, err := azuretest.Start()
	gatetest.Check(t, err)
	t.Cleanup(cloud.Close)
	for name, value := range cloud.Environment() {
		t.Setenv(name, value)
	}
	return cloud, ingest.New(config.SentinelSpec{Endpoint: cloud.Endpoint(azuretest.Ingest), Rule: azuretest.Rule}, now)
}

func TestCallsStayWithinTheLimits(t *testing.T) {
	cloud, rule := start(t, time.Now)
	events := make([]event.Event, 40)
	for i := range events {
		events[i] = event.Event{Index: int64(i), Actions: slices.Repeat([]string{action.ID{}.String()}, 3000)}
	}
	for left := events; len(left) > 0; {
		taken, err := rule.SendEvents(t.Context(), left)
		gatetest.Check(t, err)
		left = left[taken:]
	}
	got, err := azuretest.Ingested[event.Event](cloud, ingest.EventStream)
	gatetest.Check(t, err)
	if calls := len(cloud.Requests(azuretest.Ingest)); calls != 3 || !slices.EqualFunc(got, events, func(a, b event.Event) bool { return a.Index == b.Index }) {
		t.Errorf("%d calls brought %d events", calls, len(got))
	}
}

func TestRetryAfterIsHeeded(t *testing.T) {
	now := time.Now()
	cloud, rule := start(t, func() time.Time { return now })
	cloud.Script(http.MethodPost, "/streams/", azuretest.Reply{Status: 429, Header: http.Header{"Retry-After": {"90"}}})
	if taken, err := rule.SendEvents(t.Context(), make([]event.Event, 1)); taken != 0 || err == nil {
		t.Fatalf("%d taken, %v", taken, err)
	}
	for _, want := range []bool{true, false} {
		if now = now.Add(time.Minute); rule.Throttled() != want {
			t.Errorf("throttled is not %t", want)
		}
	}
}

// Azure drops a field that the stream does not declare, and says nothing.
func TestTheDeploymentDeclaresEveryField(t *testing.T) {
	type column struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	var declared map[string][]column
	content, err := os.ReadFile("../../deploy/azure/streams.json")
	gatetest.Check(t, err)
	gatetest.Check(t, json.Unmarshal(content, &declared))
	types := map[string]string{"string": "string", "int": "long", "int64": "long", "bool": "boolean", "time.Time": "datetime", "[]string": "dynamic"}
	for stream, row := range map[string]any{ingest.EventStream: event.Event{}, ingest.CheckpointStream: event.Checkpoint{}} {
		var want []column
		for _, field := range reflect.VisibleFields(reflect.TypeOf(row)) {
			want = append(want, column{field.Name, types[field.Type.String()]})
		}
		if got := declared[strings.TrimPrefix(stream, "Custom-")]; !slices.Equal(got, want) {
			t.Errorf("%s declares\n%v\nand the gate sends\n%v", stream, got, want)
		}
	}
}
