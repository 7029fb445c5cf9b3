// Package origin holds the one rule for where credentials may travel: over
// HTTPS, or over HTTP on loopback.
package origin

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// Parse reads the base URL of a gate or an upstream. Its errors never repeat
// the URL, which could hold a password.
func Parse(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("not a URL; write it like https://host.example")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return nil, errors.New("plain HTTP is only for localhost; use https")
	case u.User != nil || strings.ContainsAny(text, "?#"):
		return nil, errors.New("a base URL has no user, password, query or fragment; remove it")
	}
	return u, nil
}

// IsLoopback reports whether a host, without its port, names this machine alone.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.ToLower(host) == "localhost" || err == nil && addr.IsLoopback()
}
