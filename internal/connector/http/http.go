// Package http calls a REST API. The configuration fixes the host, the method
// and the shape of the path; an agent's arguments only ever fill in values.
package http

import (
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Settings configures an upstream.
type Settings struct {
	URL    string     `json:"url"`
	Bearer *op.Secret `json:"bearer,omitzero"`
	// Headers carry other credentials, such as an API key.
	Headers map[string]*op.Secret `json:"headers,omitempty"`
	OAuth   *credentials.OAuth    `json:"oauth,omitzero"`
	Timeout op.Duration           `json:"timeout"`
}

// New returns the default settings.
func New() op.Settings { return &Settings{Timeout: op.Duration(30 * time.Second)} }

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, dir string) {
	s.URL = strings.TrimSuffix(s.URL, "/")
	if base, err := origin.Parse(s.URL); err != nil {
		at.At("url").Errorf("%v", err)
	} else {
		s.URL = base.String() // net/http escapes a path anew if any of it is unescaped, which turns %2F into a slash
	}
	s.credentials().Resolve(at, dir)
	if s.Timeout <= 0 || time.Duration(s.Timeout) > 10*time.Minute {
		at.At("timeout").Errorf("must be above zero and at most 10m")
	}
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return []string{"request"} }

func (s *Settings) credentials() credentials.Settings {
	return credentials.Settings{Bearer: s.Bearer, Headers: s.Headers, OAuth: s.OAuth}
}
