// Package ingest sends events and checkpoints to Azure Monitor's Logs Ingestion API, and so to Sentinel.
package ingest

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/azureid"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/wire"
)

// The streams that the data collection rule declares.
const (
	EventStream      = "Custom-CountersignEvents"
	CheckpointStream = "Custom-CountersignCheckpoints"
)

const (
	maxCallBytes = 1_000_000
	// maxActions keeps a list of ids within the 64 KB at which a field is cut.
	maxActions = 2000
	timeout    = 30 * time.Second
)

var transport = wire.New(64 << 10)

// A Rule is a data collection rule, to which one goroutine sends.
type Rule struct {
	spec     config.SentinelSpec
	now      func() time.Time
	identity *azureid.Source
	throttle wire.Throttle
}

// New connects to nothing.
func New(spec config.SentinelSpec, now func() time.Time) *Rule { return &Rule{spec: spec, now: now} }

// Throttled reports whether Azure has asked for a pause that is not over.
func (r *Rule) Throttled() bool { return r.throttle.Left(r.now()) > 0 }

// SendEvents sends as many of the first events as one call has room for, and returns how many were taken.
func (r *Rule) SendEvents(ctx context.Context, events []event.Event) (int, error) {
	var rows [][]byte
	size := len("[]")
	for _, e := range events {
		e.Actions = e.Actions[:min(len(e.Actions), maxActions)]
		row, err := json.Marshal(e)
		if err != nil {
			return 0, err
		}
		if size += len(row) + len(","); size > maxCallBytes && rows != nil {
			break
		}
		rows = append(rows, row)
	}
	if err := r.send(ctx, EventStream, bytes.Join(rows, []byte(","))); err != nil {
		return 0, err
	}
	return len(rows), nil
}

// SendCheckpoint sends one checkpoint.
func (r *Rule) SendCheckpoint(ctx context.Context, c event.Checkpoint) error {
	row, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return r.send(ctx, CheckpointStream, row)
}

func (r *Rule) send(ctx context.Context, stream string, rows []byte) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if r.identity == nil {
		if r.identity, err = azureid.FromEnvironment(r.spec.ClientID); err != nil {
			return err
		}
	}
	token, err := r.identity.Token(ctx, r.spec.Audience())
	if err != nil {
		return err
	}
	target := r.spec.Endpoint + "/dataCollectionRules/" + r.spec.Rule + "/streams/" + stream + "?api-version=2023-01-01"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(fmt.Appendf(nil, "[%s]", rows)))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, _, err := transport.Send(request, false)
	if err != nil {
		return fmt.Errorf("no answer from Azure Monitor: %s", wire.Cause(ctx, err, timeout))
	}
	defer response.Body.Close()
	advice := "it will be tried again"
	switch response.StatusCode {
	case http.StatusNoContent:
		return nil
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		r.throttle.Note(response.Header, r.now())
	case http.StatusUnauthorized, http.StatusForbidden:
		advice = "give the gate's identity the role Monitoring Metrics Publisher on the rule"
	case http.StatusBadRequest, http.StatusNotFound:
		advice = "check that audit.sentinel names a rule at this endpoint that declares " + stream
	}
	return fmt.Errorf("HTTP %d from Azure Monitor; %s", response.StatusCode, advice)
}
