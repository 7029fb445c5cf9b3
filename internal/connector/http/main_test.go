//go:debug x509usefallbackroots=1

package http_test

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
)

// proxied counts the requests to the proxy that the environment names.
var proxied atomic.Int64

// TestMain sets what a process reads only once: its proxy, and the certificates that it trusts.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxied.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	lender, roots := httptest.NewTLSServer(nil), x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	lender.Close()
	x509.SetFallbackRoots(roots)
	m.Run()
}
