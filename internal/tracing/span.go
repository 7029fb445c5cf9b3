// Package tracing makes OpenTelemetry spans, and sends them to a collector as OTLP over HTTP in JSON.
//
// Of a caller's trace context it reads only the ids and the sampled flag, and it passes nothing on
// to an upstream: whatever an agent may put in a header would be a channel round its contract.
package tracing

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The kinds of span and the status of one that failed, as OTLP numbers them.
const (
	kindServer  = 2
	kindClient  = 3
	statusError = 2
)

// A Span is a piece of work. Every method does nothing on a nil one, which is all there is while tracing is off.
type Span struct {
	tracer *Tracer
	began  time.Time

	mu      sync.Mutex
	sampled bool
	record  record
}

// A record is a span in OTLP's JSON, which has ids in hex and 64-bit numbers as text.
type record struct {
	TraceID    string      `json:"traceId"`
	ID         string      `json:"spanId"`
	ParentID   string      `json:"parentSpanId,omitzero"`
	Name       string      `json:"name"`
	Kind       int         `json:"kind"`
	Start      int64       `json:"startTimeUnixNano,string"`
	End        int64       `json:"endTimeUnixNano,string"`
	Attributes []attribute `json:"attributes,omitempty"`
	Status     struct {
		Code int `json:"code,omitzero"`
	} `json:"status,omitzero"`
}

type attribute struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

type value struct {
	Text   string `json:"stringValue,omitzero"`
	Number string `json:"intValue,omitzero"`
}

type spanKey struct{}

// From returns the span that ctx is within, or nil.
func From(ctx context.Context) *Span {
	s, _ := ctx.Value(spanKey{}).(*Span)
	return s
}

// Start begins the span of a request, in the caller's trace if its traceparent header names one.
func (t *Tracer) Start(ctx context.Context, traceparent string) (context.Context, *Span) {
	s := &Span{tracer: t, began: time.Now(), sampled: t.samples(), record: record{TraceID: newID(16), ID: newID(8), Kind: kindServer}}
	s.Continue(traceparent)
	return context.WithValue(ctx, spanKey{}, s), s
}

func newID(bytes int) string {
	id := make([]byte, bytes)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// A later version of W3C Trace Context may add fields.
var traceparentForm = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-|$)`)

// Continue moves a span that has no child yet into the trace that a traceparent names. One that is malformed is ignored.
func (s *Span) Continue(traceparent string) {
	if s == nil {
		return
	}
	parts := traceparentForm.FindStringSubmatch(traceparent)
	if parts == nil {
		return
	}
	version, trace, parent, more := parts[1], parts[2], parts[3], parts[5] != ""
	if version == "ff" || version == "00" && more || strings.Trim(trace, "0") == "" || strings.Trim(parent, "0") == "" {
		return
	}
	flags, _ := strconv.ParseUint(parts[4], 16, 8) // the pattern has checked it
	s.mu.Lock()
	defer s.mu.Unlock()
	// Copies, so that a queued span does not keep a long header alive.
	s.record.TraceID, s.record.ParentID, s.sampled = strings.Clone(trace), strings.Clone(parent), flags&1 == 1
}

// Outgoing begins the span of a request that is made for this one.
func (s *Span) Outgoing() *Span {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Span{tracer: s.tracer, began: time.Now(), sampled: s.sampled, record: record{TraceID: s.record.TraceID, ID: newID(8), ParentID: s.record.ID, Kind: kindClient}}
}

// Set adds an attribute, unless text is empty. It must never be text that a caller or an upstream chose.
func (s *Span) Set(key, text string) {
	if text != "" {
		s.add(attribute{key, value{Text: text}})
	}
}

// SetNumber adds an attribute that is a number.
func (s *Span) SetNumber(key string, n int) { s.add(attribute{key, value{Number: strconv.Itoa(n)}}) }

func (s *Span) add(a attribute) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.record.Attributes = append(s.record.Attributes, a)
	}
}

// End names the span and queues it for the collector. It never waits. A span that is not ended is not sent.
func (s *Span) End(name string, failed bool) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sampled {
		return
	}
	s.record.Name, s.record.Start, s.record.End = name, s.began.UnixNano(), s.began.UnixNano()+int64(time.Since(s.began))
	if failed {
		s.record.Status.Code = statusError
	}
	s.tracer.add(s.record)
}
