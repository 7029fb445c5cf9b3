//go:build e2e

package faults

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// A balancer hands each request to the next replica that is up, and keeps no client with any.
type balancer struct {
	rig       *rig
	transport *http.Transport
	turn      atomic.Int64
	// cut counts the requests that were sent and never answered, and unavailable the answers of 503.
	cut, unavailable atomic.Int64
}

func newBalancer(r *rig) *balancer {
	b := &balancer{rig: r, transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	r.t.Cleanup(b.transport.CloseIdleConnections)
	return b
}

type pin struct{}

// through returns a context whose requests all go to this replica.
func (p *replica) through() context.Context { return context.WithValue(p.rig.t.Context(), pin{}, p) }

func (b *balancer) pick(ctx context.Context) *string {
	if p, pinned := ctx.Value(pin{}).(*replica); pinned {
		return p.address.Load()
	}
	for range b.rig.replicas {
		if address := b.rig.replicas[int(b.turn.Add(1))%len(b.rig.replicas)].address.Load(); address != nil {
			return address
		}
	}
	return nil
}

func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	address := b.pick(request.Context())
	if address == nil {
		return nil, errors.New("no process is up")
	}
	var sent atomic.Bool
	request = request.Clone(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}))
	request.URL.Host = *address
	request.GetBody = nil // or the transport could repeat a request unseen
	response, err := b.transport.RoundTrip(request)
	if err != nil && sent.Load() {
		b.cut.Add(1)
	} else if err == nil && response.StatusCode == http.StatusServiceUnavailable {
		b.unavailable.Add(1)
	}
	return response, err
}
