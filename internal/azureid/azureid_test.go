package azureid

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const secret = "s3cret-value"

func environment(t *testing.T, values map[string]string) {
	t.Helper()
	for _, name := range strings.Fields("IDENTITY_ENDPOINT IDENTITY_HEADER AZURE_FEDERATED_TOKEN_FILE AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_AUTHORITY_HOST") {
		t.Setenv(name, values[name])
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, clientID string) *Source {
	t.Helper()
	s, err := FromEnvironment(clientID)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func managed(t *testing.T, handler http.HandlerFunc) *Source {
	t.Helper()
	environment(t, map[string]string{"IDENTITY_ENDPOINT": serve(t, handler), "IDENTITY_HEADER": secret})
	return open(t, "chosen")
}

// wantToken also waits out a refresh that the call began.
func wantToken(t *testing.T, s *Source, resource, want string) {
	t.Helper()
	if got, err := s.Token(t.Context(), resource); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	s.mu.Lock()
	running := s.slots[resource].running
	s.mu.Unlock()
	if running != nil {
		<-running.done
	}
}

func TestAnIncompleteEnvironmentIsAnError(t *testing.T) {
	for want, values := range map[string]map[string]string{
		"AZURE_FEDERATED_TOKEN_FILE":            nil,
		"IDENTITY_ENDPOINT and IDENTITY_HEADER": {"IDENTITY_ENDPOINT": "http://localhost"},
		"IDENTITY_ENDPOINT is not a URL":        {"IDENTITY_ENDPOINT": "localhost", "IDENTITY_HEADER": secret},
		"set AZURE_TENANT_ID":                   {"AZURE_FEDERATED_TOKEN_FILE": "file"},
		"AZURE_AUTHORITY_HOST: not a URL":       {"AZURE_FEDERATED_TOKEN_FILE": "file", "AZURE_TENANT_ID": "t", "AZURE_CLIENT_ID": "c"},
	} {
		environment(t, values)
		if _, err := FromEnvironment(""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestCallersShareOneRequestForEachResource(t *testing.T) {
	var requests atomic.Int64
	release := make(chan struct{})
	s := managed(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		<-release
		if r.Header.Get("X-Identity-Header") == secret && r.FormValue("client_id") == "chosen" && r.FormValue("api-version") == "2019-08-01" {
			fmt.Fprintf(w, `{"access_token":%q,"expires_on":"%d"}`, r.FormValue("resource"), time.Now().Add(time.Hour).Unix())
		}
	})
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Token(gone, "logs"); !errors.Is(err, context.Canceled) {
		t.Errorf("a caller who gave up got %v", err)
	}
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() { wantToken(t, s, "logs", "logs") })
		callers.Go(func() { wantToken(t, s, "graph", "graph") })
	}
	close(release)
	callers.Wait()
	if requests.Load() != 2 {
		t.Errorf("there were %d requests; want 2", requests.Load())
	}
}

func TestATokenIsReplacedEarlyAndNeverUsedLate(t *testing.T) {
	var requests atomic.Int64
	s := managed(t, func(w http.ResponseWriter, _ *http.Request) {
		if n := requests.Add(1); n == 1 || n == 3 {
			fmt.Fprintf(w, `{"access_token":"t%d","expires_in":3600}`, n)
		}
	})
	now := time.Now()
	s.now = func() time.Time { return now }
	for _, step := range []struct {
		after    time.Duration
		token    string
		requests int64
	}{{0, "t1", 1}, {50 * time.Minute, "t1", 1}, {6 * time.Minute, "t1", 2}, {time.Second, "t1", 2}, {time.Minute, "t1", 3}, {0, "t3", 3}} {
		now = now.Add(step.after)
		if wantToken(t, s, "logs", step.token); requests.Load() != step.requests {
			t.Fatalf("there were %d requests at %+v", requests.Load(), step)
		}
	}
	now = now.Add(time.Hour)
	if got, err := s.Token(t.Context(), "logs"); err == nil {
		t.Errorf("got %q after its end", got)
	}
}

func TestBadRepliesAreErrorsWithoutSecrets(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusTemporaryRedirect, "", "answered 307"},
		{http.StatusBadRequest, "AADSTS700016: " + secret, "answered 400 AADSTS700016"},
		{http.StatusOK, secret, "holds no token"},
		{http.StatusOK, `{"access_token":"` + secret + `\n"}`, "holds no token"},
		{http.StatusOK, `{"access_token":"` + secret + `","expires_on":1}`, "no time left"},
	} {
		s := managed(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		if _, err := s.Token(t.Context(), "logs"); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), secret) {
			t.Errorf("got %v; want %s", err, c.want)
		}
	}
}

func TestAFederatedTokenIsReadAfreshEachTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	authority := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tenant/oauth2/v2.0/token" && r.PostFormValue("grant_type") == "client_credentials" {
			fmt.Fprintf(w, `{"access_token":"%s+%s+%s","expires_in":3599}`, r.PostFormValue("client_id"), r.PostFormValue("client_assertion"), r.PostFormValue("scope"))
		}
	})
	environment(t, map[string]string{
		"AZURE_FEDERATED_TOKEN_FILE": file, "AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "app", "AZURE_AUTHORITY_HOST": authority + "/",
	})
	s := open(t, "")
	for resource, assertion := range map[string]string{"logs": "first", "graph": "second"} {
		if err := os.WriteFile(file, []byte(assertion+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		wantToken(t, s, resource, "app+"+assertion+"+"+resource+"/.default")
	}
}
