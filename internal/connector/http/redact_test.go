package http_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestEchoedSecretGoesNoFurther(t *testing.T) {
	// Both hold the marker, which no way of escaping but base64 changes.
	const marker, bearer, key = "hunter2hunter2", `hunter2hunter2/a+b=&"`, "Basic hunter2hunter2key"
	t.Setenv("API_TOKEN", bearer)
	keyFile := filepath.Join(t.TempDir(), "key")
	gatetest.Check(t, os.WriteFile(keyFile, []byte(key+"\n"), 0o600))

	inJSON, err := json.Marshal(bearer)
	gatetest.Check(t, err)
	echoes := map[string]string{
		"text":           "bad token Bearer " + bearer + " and key " + key,
		"without-scheme": strings.TrimPrefix(key, "Basic "),
		"json":           `{"headers":{"token":` + string(inJSON) + `}}`,
		"json-key":       `{` + string(inJSON) + `:1}`,
		"json-escaped":   `["\u0068` + string(inJSON[2:]) + `]`,
		"json-lines":     string(inJSON) + "\n" + string(inJSON),
		"html":           "<p>" + html.EscapeString(bearer),
		"query":          "/login?token=" + url.QueryEscape(bearer),
		"path":           "/login/" + url.PathEscape(bearer),
		"base64":         base64.StdEncoding.EncodeToString([]byte(bearer)),
	}
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+bearer || r.Header.Get("X-Key") != key {
			t.Errorf("the upstream got the headers %v", r.Header)
		}
		if echo, found := echoes[path.Base(r.URL.Path)]; found {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, echo)
		} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprintf(conn, r.URL.Query().Get("q"), bearer)
		}
	})
	f := start(t, api.URL, "bearer: { env: API_TOKEN }", fmt.Sprintf("headers: { X-Key: { file: %q } }", keyFile))
	for id := range echoes {
		for _, tool := range []string{"get", "signed"} {
			if got := string(f.run("failed upstream 401", tool, `{"id":"`+id+`"}`).Result); !strings.Contains(got, "[redacted]") || strings.Contains(got, marker) {
				t.Errorf("%s through %s: the result is %s", id, tool, got)
			}
		}
	}
	// A transport's errors quote what it could not parse.
	for _, head := range []string{`%s\r\n\r\n`, `HTTP/1.1 500 %s\r\n\r\n`, `HTTP/1.1 302 Found\r\nLocation: /%s\r\n\r\n`, `HTTP/1.1 200 OK\r\nContent-Length: %s\r\n\r\n`} {
		if got := f.run("failed upstream", "get", `{"id":"raw","q":"`+head+`"}`); strings.Contains(got.Reason.Message, marker) {
			t.Errorf("the reason is %q", got.Reason.Message)
		}
	}
	dir, _ := f.Export("alice")
	entries, err := os.ReadFile(filepath.Join(dir, audit.EntriesFile))
	gatetest.Check(t, err)
	if log := string(entries); strings.Contains(log, marker) || !strings.Contains(log, "[redacted]") {
		t.Error("the log has the secret, or has lost the replies")
	}
}
