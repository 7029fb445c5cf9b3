// Package http calls a REST API. The configuration fixes the host, the method
// and the shape of the path; an agent's arguments only ever fill in values.
package http

import (
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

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
	if s.Bearer != nil {
		s.Bearer.Resolve(at.At("bearer"), dir)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		checkHeaderName(at.At("headers", name), name)
		if s.Headers[name] == nil {
			s.Headers[name] = new(op.Secret)
		}
		s.Headers[name].Resolve(at.At("headers", name), dir)
	}
	if s.Timeout <= 0 || time.Duration(s.Timeout) > 10*time.Minute {
		at.At("timeout").Errorf("must be above zero and at most 10m")
	}
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return []string{"request"} }

func checkHeaderName(at strict.Place, name string) {
	reserved := []string{"host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"}
	if !httpguts.ValidHeaderFieldName(name) || slices.Contains(reserved, strings.ToLower(name)) {
		at.Errorf("this is not a header that can be set")
	}
}
