// Package metrics shows a gate or a rail to Prometheus. No label has a value that a caller can choose.
package metrics

import (
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/tracing"
	"github.com/countersign-gate/countersign/internal/version"
)

const prefix = "countersign_"

// Sources are read at each scrape, and none of them asks the database. Tracer may be nil.
type Sources struct {
	Gate     *gate.Gate
	Desk     *admission.Desk
	Listener *port.Listener
	Tracer   *tracing.Tracer
}

// Metrics are those of one process.
type Metrics struct {
	gate      *gate.Gate
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

// New starts counting.
func New(from Sources) *Metrics {
	m := &Metrics{
		gate: from.Gate, registry: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "http_requests_total", Help: "Requests answered, by route and status.",
		}, []string{"route", "code"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "http_request_duration_seconds", Help: "Time to answer, with that of upstreams and long polls.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 2.5, 10, 60},
		}, []string{"route"}),
	}
	m.registry.MustRegister(m.requests, m.durations, prometheus.CollectorFunc(from.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// codes spares each request the making of a string.
var codes = func() (all [1000]string) {
	for status := range all {
		all[status] = strconv.Itoa(status)
	}
	return all
}()

// Observe counts one request.
func (m *Metrics) Observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, codes[status]).Inc()
	m.durations.WithLabelValues(route).Observe(took.Seconds())
}

// A scrape takes readings. Each comes with its labels, as names and values in turn.
type scrape chan<- prometheus.Metric

func (s scrape) add(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	constant := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		constant[labels[i]] = labels[i+1]
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, constant), kind, value)
}

func (s scrape) gauge(name, help string, value float64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func (s scrape) flag(name, help string, set bool) {
	s.gauge(name, help, map[bool]float64{true: 1}[set])
}

func (s scrape) counter(name, help string, value uint64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, float64(value), labels)
}

func (from Sources) collect(readings chan<- prometheus.Metric) {
	s, v := scrape(readings), from.Gate.Vitals()
	s.gauge("build_info", "The release of this process.", 1, "version", version.String(), "goversion", runtime.Version())
	for _, state := range action.States {
		s.counter("actions_total", "Times that this process brought an action to a state.", v.Reached[state], "state", string(state))
	}
	s.gauge("log_entries", "The size of the log.", float64(v.Entries))
	s.gauge("log_protected_entries", "How much of the log a checkpoint kept elsewhere covers.", float64(v.Protected))
	s.gauge("failing_keepers", "Witnesses and anchors whose last attempt failed.", float64(v.FailingKeepers))
	s.flag("frozen", "Whether the gate is frozen.", v.Frozen)
	s.flag("leader", "Whether this replica does the background work.", v.Leader)

	s.gauge("writer_queued", "Commands that wait for the writer.", float64(v.Queued))
	s.counter("writer_entries_total", "Entries that this process wrote.", v.Written)
	s.counter("writer_failures_total", "Batches that could not be decided or committed.", v.Failures)
	s <- prometheus.MustNewConstSummary(prometheus.NewDesc(prefix+"writer_commit_seconds", "Time in commits that succeeded.", nil, nil), v.Commits, v.CommitTime.Seconds(), nil)

	for cause := range admission.Causes {
		s.counter("turned_away_total", "Requests refused for load, by cause.", from.Desk.TurnedAway(cause), "cause", cause.String())
	}
	s.gauge("places_taken", "Places that the requests of tasks and workloads hold.", float64(from.Desk.PlacesTaken()))
	open, shed := from.Listener.Connections()
	s.gauge("connections", "Open connections.", float64(open))
	s.counter("connections_shed_total", "Connections closed to make room for others.", shed)
	if expiry := from.Listener.CertificateExpiry(); !expiry.IsZero() {
		s.gauge("certificate_expiry_timestamp_seconds", "When the TLS certificate in use expires.", float64(expiry.Unix()))
	}
	if from.Tracer != nil {
		sent, dropped := from.Tracer.Counts()
		s.counter("spans_sent_total", "Spans that the collector took.", sent)
		s.counter("spans_dropped_total", "Spans that were lost to a slow or failing collector.", dropped)
	}
}
