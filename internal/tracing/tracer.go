package tracing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/logs"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	queueSpans = 8192
	batchSpans = 512
	batchTime  = time.Second
	sendTime   = 5 * time.Second
	tracesPath = "/v1/traces"
)

// Options say where spans go.
type Options struct {
	// Collector is the base URL of an OTLP/HTTP receiver.
	Collector string
	// Headers go with each export. They are written as in OTEL_EXPORTER_OTLP_HEADERS: KEY=VALUE,KEY=VALUE.
	Headers string
	// Sample is the share that is traced of the requests that bring no trace.
	Sample  float64
	Version string
	Log     *slog.Logger
}

// A Tracer sends spans in the background. When the collector is slow or down it drops them, and no request waits.
type Tracer struct {
	options Options
	url     string
	header  http.Header
	wire    *wire.Wire
	// instance tells replicas apart.
	instance string

	queue         chan record
	stop, stopped chan struct{}
	sent, dropped atomic.Uint64
}

// New starts a tracer.
func New(o Options) (*Tracer, error) {
	base, err := origin.Parse(o.Collector)
	if err != nil {
		return nil, fmt.Errorf("the collector's URL: %w", err)
	}
	header, err := parseHeaders(o.Headers)
	if err != nil {
		return nil, err
	}
	o.Log = logs.Sparing(o.Log)
	t := &Tracer{
		options: o, url: strings.TrimSuffix(strings.TrimSuffix(base.String(), "/"), tracesPath) + tracesPath, header: header, wire: wire.New(64 << 10),
		instance: newID(8), queue: make(chan record, queueSpans), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	go t.keepSending()
	return t, nil
}

func parseHeaders(list string) (http.Header, error) {
	header := http.Header{}
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, escaped, ok := strings.Cut(pair, "=")
		text, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !ok || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS: write KEY=VALUE,KEY=VALUE, with %2C for a comma and %25 for a percent sign in a value")
		}
		header.Set(name, text)
	}
	header.Set("Content-Type", "application/json")
	return header, nil
}

func (t *Tracer) samples() bool { return rand.Float64() < t.options.Sample }

func (t *Tracer) add(r record) {
	select {
	case t.queue <- r:
	default:
		t.dropped.Add(1)
	}
}

// Counts returns how many spans the collector has taken, and how many were dropped.
func (t *Tracer) Counts() (sent, dropped uint64) { return t.sent.Load(), t.dropped.Load() }

// Close sends what is queued, for as long as the collector takes it.
func (t *Tracer) Close() {
	if t != nil {
		close(t.stop)
		<-t.stopped
	}
}

func (t *Tracer) keepSending() {
	defer close(t.stopped)
	ticker := time.NewTicker(batchTime)
	defer ticker.Stop()
	var batch []record
	for {
		select {
		case r := <-t.queue:
			if batch = append(batch, r); len(batch) < batchSpans {
				continue
			}
		case <-ticker.C:
		case <-t.stop:
			for len(t.queue) > 0 {
				batch = append(batch, <-t.queue)
			}
			t.send(batch)
			return
		}
		t.send(batch)
		batch = batch[:0]
	}
}

func (t *Tracer) send(batch []record) {
	if len(batch) == 0 {
		return
	}
	if err := t.post(t.encode(batch)); err != nil {
		t.dropped.Add(uint64(len(batch)))
		t.options.Log.Warn("spans were dropped, because the collector did not take them", "spans", len(batch), "cause", err)
		return
	}
	t.sent.Add(uint64(len(batch)))
}

func (t *Tracer) encode(batch []record) []byte {
	type scopeSpans struct {
		Scope struct {
			Name string `json:"name"`
		} `json:"scope"`
		Spans []record `json:"spans"`
	}
	var export struct {
		All [1]struct {
			Resource struct {
				Attributes []attribute `json:"attributes"`
			} `json:"resource"`
			Scopes [1]scopeSpans `json:"scopeSpans"`
		} `json:"resourceSpans"`
	}
	own := &export.All[0]
	own.Resource.Attributes = []attribute{
		{"service.name", value{Text: "countersign"}}, {"service.version", value{Text: t.options.Version}}, {"service.instance.id", value{Text: t.instance}},
	}
	own.Scopes[0].Scope.Name, own.Scopes[0].Spans = "countersign", batch
	body, _ := json.Marshal(export) // all of its text is our own
	return body
}

func (t *Tracer) post(body []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), sendTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = t.header
	response, _, err := t.wire.Send(request, false) //nolint:bodyclose // wire.Read closes it
	if err != nil {
		return errors.New(wire.Cause(ctx, err, sendTime))
	}
	_, _ = wire.Read(ctx, response.Body, 64<<10) // only so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered HTTP %d", response.StatusCode)
	}
	return nil
}
