package port_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// certificate returns a file with a certificate for loopback and its key, and a client that trusts it.
func certificate(t *testing.T) (string, *http.Client) {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	gatetest.Check(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	gatetest.Check(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	return file, lender.Client()
}

func TestServeFinishesWhatIsUnderWay(t *testing.T) {
	file, client := certificate(t)
	for scheme, file := range map[string]string{"http": "", "https": file} {
		t.Run(scheme, func(t *testing.T) {
			listener, err := port.Listen("127.0.0.1:0", file, file)
			gatetest.Check(t, err)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			served := make(chan error, 1)
			go func() {
				served <- port.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					stop()
					<-r.Context().Done() // as a long poll does
					_, _ = io.WriteString(w, "finished")
				}))
			}()
			response, err := client.Get(scheme + "://" + listener.Addr().String())
			gatetest.Check(t, err)
			defer response.Body.Close()
			if body, err := io.ReadAll(response.Body); err != nil || string(body) != "finished" {
				t.Errorf("got %q, %v", body, err)
			}
			gatetest.Check(t, <-served)
		})
	}
}
