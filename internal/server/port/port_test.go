package port_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/server/port"
)

func TestListenRefuses(t *testing.T) {
	for address, want := range map[string]string{
		":0":          "--tls-cert",
		"0.0.0.0:0":   "--tls-cert",
		"[::]:0":      "--tls-cert",
		"192.0.2.1:0": "--tls-cert",
		"8470":        "127.0.0.1:8470",
		"":            "127.0.0.1:8470",
	} {
		listener, err := port.Listen(address, "", "")
		if err == nil {
			listener.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want a refusal that mentions %s", address, err, want)
		}
	}
}

func TestListenNeverFallsBackToPlainText(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.pem")
	for _, files := range [][2]string{{missing, missing}, {missing, ""}, {"", missing}} {
		if listener, err := port.Listen("127.0.0.1:0", files[0], files[1]); err == nil {
			listener.Close()
			t.Errorf("it listens with the certificate %q and the key %q", files[0], files[1])
		}
	}
}

func TestTheCertificateFollowsItsFiles(t *testing.T) {
	t.Parallel()
	certFile, keyFile, trusted := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem"), x509.NewCertPool()
	write := func(file string, content []byte) { gatetest.Check(t, os.WriteFile(file, content, 0o600)) }
	first, second := time.Now().Add(time.Hour).Truncate(time.Second), time.Now().Add(2*time.Hour).Truncate(time.Second)
	cert, key := gatetest.Certificate(t, first)
	trusted.AppendCertsFromPEM(cert)
	write(certFile, cert)
	write(keyFile, key)
	listener, err := port.Listen("127.0.0.1:0", certFile, keyFile)
	gatetest.Check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- port.Serve(ctx, listener, http.NotFoundHandler()) }()

	client := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true, ForceAttemptHTTP2: true}
	wantServed := func(when string, expiry time.Time) {
		t.Helper()
		time.Sleep(time.Second) // between two looks at the files
		response, err := (&http.Client{Transport: client}).Get("https://" + listener.Addr().String())
		gatetest.Check(t, err)
		defer response.Body.Close()
		if got := response.TLS.PeerCertificates[0].NotAfter; !got.Equal(expiry) || !listener.CertificateExpiry().Equal(expiry) || response.ProtoMajor != 1 {
			t.Errorf("%s: it serves %s with a certificate until %s; want %s", when, response.Proto, got, expiry)
		}
	}
	cert, key = gatetest.Certificate(t, second)
	trusted.AppendCertsFromPEM(cert)
	write(certFile, cert)
	wantServed("with the new certificate and the old key", first)
	write(keyFile, key)
	wantServed("with both new", second)
	gatetest.Check(t, os.Remove(certFile))
	wantServed("with a file gone", second)
	stop()
	gatetest.Check(t, <-served)
}
