package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/countersign-gate/countersign/internal/agent/modeltest"
)

func init() { commands["model"], commands["identity"] = plain(model), plain(identity) }

// model KEY FILE serves a model that wants KEY, and sets MODEL to its URL. Each line of the file is a
// turn: a tool and its arguments, or a quoted answer with Go's escapes.
func model(ts *testscript.TestScript, args []string) {
	var turns []modeltest.Turn
	for line := range strings.Lines(ts.ReadFile(args[1])) {
		line = strings.TrimSpace(line)
		tool, arguments, _ := strings.Cut(line, " ")
		turn := modeltest.Call(tool, arguments)
		if answer, err := strconv.Unquote(line); err == nil {
			turn = modeltest.Say(answer)
		}
		turns = append(turns, func(w http.ResponseWriter, r modeltest.Request) {
			if r.Header.Get("Authorization") != "Bearer "+args[0] {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			turn(w, r)
		})
	}
	server := modeltest.Start(turns...)
	ts.Defer(server.Close)
	ts.Setenv("MODEL", server.URL+"/v1")
}

// identity plays the platform's identity endpoint. Its tokens name the resource that they are for.
func identity(ts *testscript.TestScript, _ []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resource := strings.TrimPrefix(r.URL.Query().Get("resource"), "https://")
		fmt.Fprintf(w, `{"access_token":"for-%s","token_type":"Bearer","expires_on":"%d"}`, resource, time.Now().Add(time.Hour).Unix())
	}))
	ts.Defer(server.Close)
	ts.Setenv("IDENTITY_ENDPOINT", server.URL)
	ts.Setenv("IDENTITY_HEADER", "from-the-platform")
}
