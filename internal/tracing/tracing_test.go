package tracing_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/tracing"
)

const (
	trace  = "4bf92f3577b34da6a3ce929d0e0e4736"
	parent = "00f067aa0ba902b7"
)

func start(t *testing.T, o tracing.Options, collect http.HandlerFunc) *tracing.Tracer {
	t.Helper()
	collector := httptest.NewServer(collect)
	t.Cleanup(collector.Close)
	o.Collector, o.Version, o.Log = collector.URL+o.Collector, "v1.2.3", slog.New(slog.DiscardHandler)
	tracer, err := tracing.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return tracer
}

// exported returns what the collector is sent of one request.
func exported(t *testing.T, sample float64, traceparent string) (body string) {
	t.Helper()
	got := make(chan []byte, 1)
	tracer := start(t, tracing.Options{Sample: sample}, func(_ http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		got <- content
	})
	_, span := tracer.Start(t.Context(), traceparent)
	span.Set("http.route", "/mcp")
	span.SetNumber("http.response.status_code", 503)
	span.End("POST /mcp", true)
	tracer.Close()
	close(got)
	return string(<-got)
}

func TestTheExportIsOTLP(t *testing.T) {
	got := regexp.MustCompile(`("spanId":|"service.instance.id","value":\{"stringValue":)"[0-9a-f]{16}"|(UnixNano":)"\d{19}"`).
		ReplaceAllString(exported(t, 0, "00-"+trace+"-"+parent+"-01"), `$1$2"…"`)
	want := `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"countersign"}},` +
		`{"key":"service.version","value":{"stringValue":"v1.2.3"}},{"key":"service.instance.id","value":{"stringValue":"…"}}]},` +
		`"scopeSpans":[{"scope":{"name":"countersign"},"spans":[{"traceId":"` + trace + `","spanId":"…","parentSpanId":"` + parent + `",` +
		`"name":"POST /mcp","kind":2,"startTimeUnixNano":"…","endTimeUnixNano":"…","attributes":[{"key":"http.route","value":{"stringValue":"/mcp"}},` +
		`{"key":"http.response.status_code","value":{"intValue":"503"}}],"status":{"code":2}}]}]}]}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTraceparent(t *testing.T) {
	const ids = "-" + trace + "-" + parent
	for header, want := range map[string]string{
		"00" + ids + "-01":                  "continued",
		"00" + ids + "-03":                  "continued",
		"cc" + ids + "-01-later":            "continued",
		"00" + ids + "-00":                  "not sent",
		"":                                  "begun anew",
		"00" + ids + "-01-later":            "begun anew",
		"cc" + ids + "-01later":             "begun anew",
		"ff" + ids + "-01":                  "begun anew",
		"00" + ids:                          "begun anew",
		"00" + strings.ToUpper(ids) + "-01": "begun anew",
		"00-" + strings.Repeat("0", 32) + "-" + parent + "-01": "begun anew",
		"00-" + trace + "-" + strings.Repeat("0", 16) + "-01":  "begun anew",
	} {
		got := "begun anew"
		if body := exported(t, 1, header); body == "" {
			got = "not sent"
		} else if strings.Contains(body, "parentSpanId") || strings.Contains(body, trace) {
			got = "continued"
		}
		if got != want {
			t.Errorf("%q: %s; want %s", header, got, want)
		}
	}
	if body := exported(t, 0, ""); body != "" {
		t.Errorf("with a share of 0 it sent %s", body)
	}
}

func TestTheCollectorsAddressAndHeaders(t *testing.T) {
	for _, path := range []string{"/otlp", "/otlp/", "/otlp/v1/traces"} {
		tracer := start(t, tracing.Options{Collector: path, Sample: 1, Headers: "Authorization=Basic%20a+b==, x-team = soc,"}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/otlp/v1/traces" || r.Header.Get("Authorization") != "Basic a+b==" || r.Header.Get("X-Team") != "soc" || r.Header.Get("Content-Type") != "application/json" {
				http.NotFound(w, r)
			}
		})
		_, span := tracer.Start(t.Context(), "")
		span.End("GET /", false)
		tracer.Close()
		if sent, _ := tracer.Counts(); sent != 1 {
			t.Errorf("%s: the collector did not take the span", path)
		}
	}
	for _, o := range []tracing.Options{
		{Collector: "http://collector.example:4318"}, {Collector: "https://me:hunter2@collector.example"}, {Collector: "localhost:4318"},
		{Collector: "http://localhost", Headers: "Bearer hunter2"}, {Collector: "http://localhost", Headers: "a=hunter2%0d%0ab"},
	} {
		if _, err := tracing.New(o); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

func TestAHungCollectorHoldsUpNoRequest(t *testing.T) {
	const spans = 20_000
	hung := make(chan struct{})
	tracer := start(t, tracing.Options{Sample: 1}, func(w http.ResponseWriter, _ *http.Request) {
		<-hung
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	for range spans {
		_, span := tracer.Start(t.Context(), "")
		span.End("GET /", false)
	}
	if _, dropped := tracer.Counts(); dropped < spans/2 {
		t.Errorf("only %d spans were dropped, so the rest are in memory", dropped)
	}
	close(hung)
	tracer.Close()
	if sent, dropped := tracer.Counts(); sent != 0 || dropped != spans {
		t.Errorf("%d were sent and %d dropped", sent, dropped)
	}
}

func TestOffCostsNoAllocation(t *testing.T) {
	ctx := t.Context()
	if n := testing.AllocsPerRun(100, func() {
		span := tracing.From(ctx).Outgoing()
		span.Set("a", "b")
		span.End("upstream", false)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
