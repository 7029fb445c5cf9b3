// Package azureid gets access tokens for the identity that Azure gave this process.
// It asks only the endpoint that the platform's environment names, and has no fallback.
package azureid

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

const (
	// refreshMargin is how long before its end a token is replaced.
	refreshMargin = 5 * time.Minute
	// refreshPause spaces out early refreshes: the platform may fail, or answer from its own cache.
	refreshPause = 30 * time.Second
)

// A Source hands out tokens. It is safe for concurrent use.
type Source struct {
	issuer issuer
	now    func() time.Time

	mu    sync.Mutex
	slots map[string]*slot
}

// A slot is what is known for one resource. Source.mu guards it.
type slot struct {
	token     token
	refreshAt time.Time
	running   *refresh
}

type token struct {
	value   string
	expires time.Time
}

// A refresh is shared by all who wait for it. Its result is set before done closes.
type refresh struct {
	done  chan struct{}
	token token
	err   error
}

// FromEnvironment returns the source that the environment describes, without connecting to it.
// clientID picks a user-assigned identity, and may be empty.
func FromEnvironment(clientID string) (*Source, error) {
	var from issuer
	var err error
	switch {
	case os.Getenv("IDENTITY_ENDPOINT") != "" && os.Getenv("IDENTITY_HEADER") != "":
		from, err = managedIdentity(clientID)
	case os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "":
		from, err = federatedIdentity(clientID)
	default:
		err = errors.New("this process has no Azure identity; run it where the platform sets IDENTITY_ENDPOINT and IDENTITY_HEADER, " +
			"or AZURE_FEDERATED_TOKEN_FILE with AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_AUTHORITY_HOST; `az login` and client secrets are not used")
	}
	if err != nil {
		return nil, err
	}
	return &Source{issuer: from, now: time.Now, slots: map[string]*slot{}}, nil
}

// Token returns a bearer token for a resource, which is a scope without its "/.default".
func (s *Source) Token(ctx context.Context, resource string) (string, error) {
	value, awaited := s.cached(ctx, resource)
	if awaited == nil {
		return value, nil
	}
	select {
	case <-awaited.done:
		return awaited.token.value, awaited.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// cached returns a token that is still good, or else the refresh to wait for. It starts one when one is due.
func (s *Source) cached(ctx context.Context, resource string) (string, *refresh) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held, now := s.slots[resource], s.now()
	if held == nil {
		held = new(slot)
		s.slots[resource] = held
	}
	good := now.Before(held.token.expires)
	if held.running == nil && (!good || !now.Before(held.refreshAt)) {
		held.running = &refresh{done: make(chan struct{})}
		// One caller who gives up must not fail the others.
		go s.refresh(context.WithoutCancel(ctx), resource, held, held.running)
	}
	if good {
		return held.token.value, nil
	}
	return "", held.running
}

func (s *Source) refresh(ctx context.Context, resource string, held *slot, r *refresh) {
	r.token, r.err = s.issuer.fetch(ctx, resource, s.now())
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.err == nil {
		held.token = r.token
	}
	held.refreshAt = held.token.expires.Add(-refreshMargin)
	if soonest := s.now().Add(refreshPause); held.refreshAt.Before(soonest) {
		held.refreshAt = soonest
	}
	held.running = nil
	close(r.done)
}
