package events_test

import (
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/ingest"
)

func startCloud(t *testing.T) *azuretest.Cloud {
	t.Helper()
	cloud, err := azuretest.Start()
	gatetest.Check(t, err)
	t.Cleanup(cloud.Close)
	for name, value := range cloud.Environment() {
		t.Setenv(name, value)
	}
	return cloud
}

func shippingTo(t *testing.T, cloud *azuretest.Cloud) *gatetest.Gate {
	t.Helper()
	return gatetest.StartPayables(t, "lists:", "audit: { sentinel: "+cloud.Sentinel()+" }\nlists:")
}

// await moves the gate's clock on by a step until something is true.
func await(t *testing.T, g *gatetest.Gate, step time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if g.Advance(step); time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func ingested[Row any](t *testing.T, cloud *azuretest.Cloud, stream string) []Row {
	t.Helper()
	rows, err := azuretest.Ingested[Row](cloud, stream)
	gatetest.Check(t, err)
	return rows
}

// awaitShipped returns the checkpoint that says that all has been shipped, once the cloud has every event, in order and once.
func awaitShipped(t *testing.T, g *gatetest.Gate, cloud *azuretest.Cloud) (last event.Checkpoint) {
	t.Helper()
	await(t, g, 5*time.Second, "all shipped", func() bool {
		for _, c := range ingested[event.Checkpoint](t, cloud, ingest.CheckpointStream) {
			last = c
		}
		return last.Shipped == g.Core().View().Size
	})
	var got []client.LogEvent
	for _, e := range ingested[event.Event](t, cloud, ingest.EventStream) {
		if len(e.Actions) == 0 {
			e.Actions = nil
		}
		got = append(got, client.LogEvent(e))
	}
	if want := read(t, g.As("dave"), client.EventQuery{}).Events; !reflect.DeepEqual(got, want) {
		t.Fatalf("shipped\n%v\nand the log has\n%v", got, want)
	}
	return last
}

func TestShippingGoesOnWhereItStopped(t *testing.T) {
	cloud := startCloud(t)
	g := shippingTo(t, cloud)
	awaitShipped(t, g, cloud)
	g.Restart()
	g.Agent("payables").Expect("denied", "no_such_tool", `{}`)
	last := awaitShipped(t, g, cloud)
	head, err := audit.Open([]byte(last.Note), g.LogKey)
	if err != nil || head.Size != last.Size || head.Root.String() != last.Root || last.Size != last.Shipped {
		t.Errorf("the checkpoint is %+v (%v)", last, err)
	}
	await(t, g, 5*time.Second, "a checkpoint of the quiet log", func() bool {
		return slices.ContainsFunc(ingested[event.Checkpoint](t, cloud, ingest.CheckpointStream), func(c event.Checkpoint) bool {
			return c.Time.After(last.Time) && c.Root == last.Root && c.Protected == g.Core().Protection().Protected
		})
	})
}

func TestAnOutageIsReportedAndLosesNothing(t *testing.T) {
	cloud := startCloud(t)
	g := shippingTo(t, cloud)
	awaitShipped(t, g, cloud)
	said, err := os.Create(g.Path("said"))
	gatetest.Check(t, err)
	defer said.Close()
	g.Options.Log = slog.New(slog.NewTextHandler(said, nil))
	g.Restart()
	cloud.Script(http.MethodPost, ingest.EventStream, azuretest.Fault(403, "OperationFailed", ""), azuretest.Fault(500, "InternalError", ""),
		azuretest.Reply{Status: 429, Header: http.Header{"Retry-After": {"30"}}}, azuretest.Reply{Status: 200})
	g.Agent("payables")
	awaitShipped(t, g, cloud)
	report, err := os.ReadFile(said.Name())
	gatetest.Check(t, err)
	for _, want := range []string{"events are not reaching Sentinel", "Monitoring Metrics Publisher", "HTTP 429", "works again"} {
		if !strings.Contains(string(report), want) {
			t.Errorf("no %q in\n%s", want, report)
		}
	}
	if slices.ContainsFunc(cloud.Secrets(), func(secret string) bool { return strings.Contains(string(report), secret) }) {
		t.Errorf("a secret is in\n%s", report)
	}
}

func TestTheGateActsWhileSentinelHangs(t *testing.T) {
	cloud := startCloud(t)
	cloud.Script(http.MethodPost, "/streams/", slices.Repeat([]azuretest.Reply{{Stall: true}}, 100)...)
	g := shippingTo(t, cloud)
	await(t, g, 0, "a request", func() bool { return len(cloud.Requests(azuretest.Ingest)) > 0 })
	g.Sign("submitted", "alice", g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A-1")).ID)
	g.Stop()
}
