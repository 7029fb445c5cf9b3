// Package credentials puts an upstream's secrets into requests, and takes them out of replies.
package credentials

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Settings gathers a connector's keys bearer, headers and oauth.
type Settings struct {
	Bearer  *op.Secret
	Headers map[string]*op.Secret
	OAuth   *OAuth
}

// Resolve checks the settings, which stand at the connector's place. Paths are relative to dir.
func (s Settings) Resolve(at strict.Place, dir string) {
	taken := map[string]bool{}
	claim := func(at strict.Place, header string) {
		if header = http.CanonicalHeaderKey(header); taken[header] {
			at.Errorf("another credential is sent as %s already; keep one of them", header)
		}
		taken[header] = true
	}
	if s.Bearer != nil {
		s.Bearer.Resolve(at.At("bearer"), dir)
		claim(at.At("bearer"), "Authorization")
	}
	if s.OAuth != nil {
		s.OAuth.resolve(at.At("oauth"), dir)
		claim(at.At("oauth"), "Authorization")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		CheckHeaderName(at.At("headers", name), name)
		if s.Headers[name] == nil {
			s.Headers[name] = new(op.Secret)
		}
		s.Headers[name].Resolve(at.At("headers", name), dir)
		claim(at.At("headers", name), name)
	}
}

// CheckHeaderName reports a name that is no header's, or that belongs to the transport.
func CheckHeaderName(at strict.Place, name string) {
	reserved := []string{"host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"}
	if !httpguts.ValidHeaderFieldName(name) || slices.Contains(reserved, strings.ToLower(name)) {
		at.Errorf("this is not a header that can be set")
	}
}

// A Set is the revealed credentials for one upstream. Its Redactor knows them all, tokens included.
type Set struct {
	Redactor
	header http.Header
	oauth  *tokenSource
	holder func() string
}

func newSet(upstream string) *Set {
	c := &Set{header: http.Header{}}
	c.holder = sync.OnceValue(func() string { return c.fingerprint(upstream) })
	return c
}

// Open reveals the secrets for the upstream at a URL. It makes no request.
func (s Settings) Open(upstream string, now func() time.Time) (*Set, error) {
	c := newSet(upstream)
	add := func(header, prefix string, secret *op.Secret) error {
		value, err := connector.Reveal(*secret)
		if err == nil && !httpguts.ValidHeaderFieldValue(value) {
			err = fmt.Errorf("the secret for %s has a line break or control character in it", header)
		}
		c.header.Set(header, prefix+value)
		c.Add(value)
		return err
	}
	var err error
	if s.OAuth != nil {
		c.oauth, err = s.OAuth.open(&c.Redactor, now)
	}
	if s.Bearer != nil {
		err = errors.Join(err, add("Authorization", "Bearer ", s.Bearer))
	}
	for name, secret := range s.Headers {
		err = errors.Join(err, add(name, "", secret))
	}
	return c, err
}

// Basic reveals a password for HTTP basic authentication.
func Basic(upstream, user string, password op.Secret) (*Set, error) {
	value, err := connector.Reveal(password)
	c := newSet(upstream)
	c.header.Set("Authorization", basic(user, value))
	c.Add(basic(user, value))
	return c, err
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// Authorize puts the credentials into a request's header, and fetches a token if one is due. Its error holds no secret.
func (c *Set) Authorize(ctx context.Context, header http.Header) error {
	maps.Copy(header, c.header.Clone())
	if c.oauth == nil {
		return nil
	}
	token, err := c.oauth.token(ctx)
	if err == nil {
		header.Set("Authorization", "Bearer "+token)
	}
	return err
}

// Refused is told the header of a request that was answered with 401.
// It drops that token, and reports whether Authorize may now give another.
func (c *Set) Refused(header http.Header) bool {
	if c.oauth != nil {
		c.oauth.drop(strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
	}
	return c.oauth != nil
}
