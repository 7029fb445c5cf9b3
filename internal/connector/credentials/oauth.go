package credentials

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	tokenTimeout = 30 * time.Second
	// A token that does not say how long it lasts is used for this long.
	assumedLifetime = 5 * time.Minute
)

// OAuth configures the client credentials grant.
type OAuth struct {
	TokenURL     string    `json:"token_url"`
	ClientID     string    `json:"client_id"`
	ClientSecret op.Secret `json:"client_secret"`
	Scopes       []string  `json:"scopes,omitempty"`
	// Parameters go to the token endpoint too, such as audience or resource.
	Parameters map[string]string `json:"parameters,omitempty"`
}

func (o *OAuth) resolve(at strict.Place, dir string) {
	if _, err := origin.Parse(o.TokenURL); err != nil {
		at.At("token_url").Errorf("%v", err)
	}
	if o.ClientID == "" {
		at.At("client_id").Errorf("the client's id is required")
	}
	o.ClientSecret.Resolve(at.At("client_secret"), dir)
	for name := range o.Parameters {
		if slices.Contains([]string{"grant_type", "scope", "client_id", "client_secret", "client_assertion", "password"}, strings.ToLower(name)) {
			at.At("parameters", name).Errorf("this is not a parameter that can be set")
		}
	}
}

type tokenSource struct {
	client   *clientcredentials.Config
	http     *http.Client
	redactor *Redactor
	now      func() time.Time
	// fetching has one place, so that many calls at once ask for one token.
	fetching chan struct{}
	current  atomic.Pointer[token]
}

type token struct {
	value   string
	renewAt time.Time
}

func (o *OAuth) open(redactor *Redactor, now func() time.Time) (*tokenSource, error) {
	secret, err := connector.Reveal(o.ClientSecret)
	redactor.Add(secret)
	redactor.Add(basic(url.QueryEscape(o.ClientID), url.QueryEscape(secret)))
	client := &clientcredentials.Config{ClientID: o.ClientID, ClientSecret: secret, TokenURL: o.TokenURL, Scopes: o.Scopes, EndpointParams: url.Values{}}
	for name, value := range o.Parameters {
		client.EndpointParams.Set(name, value)
	}
	return &tokenSource{client: client, http: wire.New(64 << 10).Client(), redactor: redactor, now: now, fetching: make(chan struct{}, 1)}, err
}

func (s *tokenSource) token(ctx context.Context) (string, error) {
	select {
	case s.fetching <- struct{}{}:
		defer func() { <-s.fetching }()
	case <-ctx.Done():
		return "", errors.New("the token endpoint gave no token in time")
	}
	asked := s.now()
	if current := s.current.Load(); current != nil && asked.Before(current.renewAt) {
		return current.value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	fetched, err := s.client.Token(context.WithValue(ctx, oauth2.HTTPClient, s.http))
	switch refusal, refused := errors.AsType[*oauth2.RetrieveError](err); {
	case refused:
		return "", fmt.Errorf("the token endpoint answered %d %.40q; check the connector's oauth settings", refusal.Response.StatusCode, s.redactor.Text(refusal.ErrorCode))
	case err != nil && ctx.Err() != nil:
		return "", errors.New("the token endpoint gave no token in time")
	case err != nil: // its text can quote the reply
		return "", errors.New("the token endpoint could not be reached, or its answer is not a token; check token_url")
	case fetched.Type() != "Bearer" || !httpguts.ValidHeaderFieldValue(fetched.AccessToken):
		return "", errors.New("the token endpoint gave something other than a bearer token")
	}
	lifetime := assumedLifetime
	if !fetched.Expiry.IsZero() {
		lifetime = time.Until(fetched.Expiry)
	}
	s.redactor.addToken(fetched.AccessToken)
	s.current.Store(&token{fetched.AccessToken, asked.Add(lifetime - min(lifetime/2, time.Minute))})
	return fetched.AccessToken, nil
}

func (s *tokenSource) drop(value string) {
	if current := s.current.Load(); current != nil && current.value == value {
		s.current.CompareAndSwap(current, nil)
	}
}
