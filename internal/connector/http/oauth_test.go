package http_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

const clientSecret = "hunter2/client+secret"

func oauth(t *testing.T, tokenURL string) string {
	file := filepath.Join(t.TempDir(), "secret")
	gatetest.Check(t, os.WriteFile(file, []byte(clientSecret), 0o600))
	return fmt.Sprintf("oauth: { token_url: %q, client_id: gate, client_secret: { file: %q }, scopes: [a, b], parameters: { audience: api } }", tokenURL, file)
}

func TestTokenIsSharedRenewedAndRedacted(t *testing.T) {
	t.Parallel()
	var issued, revoked atomic.Int64
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "gate" || secret != "hunter2%2Fclient%2Bsecret" {
			t.Errorf("the issuer got %q and %q", id, secret)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"hunter2-%d","token_type":"bearer","expires_in":300}`, issued.Add(1))
	})
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var n int64
		if _, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer hunter2-%d", &n); err != nil || n <= revoked.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `["hunter2-1","hunter2-%d",%q]`, n, clientSecret)
	})
	f := start(t, api.URL, oauth(t, issuer.URL))
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if got, err := f.agent.Call(t.Context(), "get", []byte(`{"id":1}`)); err != nil || got.State != "succeeded" {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	calls.Wait()
	issuer.want(t, "POST / audience=api&grant_type=client_credentials&scope=a+b")

	step := func(want, tool string, requests int, tokens int64) {
		t.Helper()
		api.take()
		got := f.run(want, tool, fmt.Sprintf(`{"id":%d}`, tokens))
		if string(got.Result) != `["[redacted]","[redacted]","[redacted]"]` || len(api.take()) != requests || issued.Load() != tokens {
			t.Errorf("%s: the result is %s, after %d tokens", tool, got.Result, issued.Load())
		}
	}
	f.Advance(5 * time.Minute)
	step("succeeded", "get", 1, 2)
	revoked.Store(2)
	step("succeeded", "get", 2, 3)
	revoked.Store(3)
	step("failed upstream 401", "post", 1, 3) // a write is not repeated
	step("succeeded", "post", 1, 4)
}

func TestWithoutATokenNothingIsSent(t *testing.T) {
	t.Parallel()
	api, elsewhere := serve(t, nil), serve(t, nil)
	issuer := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case "/refuse":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":%q,"error_description":%[1]q}`, clientSecret)
		case "/mac":
			fmt.Fprint(w, `{"access_token":"hunter2","token_type":"mac"}`)
		case "/lines":
			fmt.Fprint(w, `{"access_token":"hunter2\r\nX: y"}`)
		default:
			fmt.Fprint(w, clientSecret)
		}
	})
	for path, want := range map[string]string{"/redirect": "307", "/refuse": "401", "/mac": "bearer", "/lines": "bearer", "/garbage": "not a token"} {
		f := start(t, api.URL, oauth(t, issuer.URL+path))
		for range 2 { // its business key is free again
			if got := f.run("failed upstream "+want, "post", `{"id":1}`); strings.Contains(got.Reason.Message, "hunter2") {
				t.Errorf("the reason is %q", got.Reason.Message)
			}
		}
	}
	api.want(t)
	elsewhere.want(t)
}
