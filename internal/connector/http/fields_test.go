package http_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestResultKeepsOnlyWhatIsConfigured(t *testing.T) {
	t.Parallel()
	const ticket = `{"id":9007199254740993,"@odata.next":"n","user":{"name":"Ann","Email":"a@x"},"notes":[{"text":"hi","by":{"email":"b@x"}},"loose",{"other":1.10}]}`
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("as") {
		case "list":
			fmt.Fprint(w, "\uFEFF["+ticket+"]")
		case "error":
			http.Error(w, ticket, http.StatusConflict)
		case "twice":
			fmt.Fprint(w, `{"email":"a@x","email":"b@x"}`)
		default:
			fmt.Fprint(w, ticket)
		}
	})
	for _, c := range []struct{ result, want string }{
		{`pick: [id, "@odata.next", missing]`, `{"id":9007199254740993,"@odata.next":"n"}`},
		{"pick: [user.name, notes.text, id.deeper]", `{"user":{"name":"Ann"},"notes":[{"text":"hi"},{}]}`},
		{`pick: "*.other"`, `{"user":{},"notes":[{},{"other":1.10}]}`},
		{"redact: email", strings.NewReplacer("a@x", "[redacted]", "b@x", "[redacted]").Replace(ticket)},
		{"pick: [user.name, notes], redact: [notes.by, user.email]", `{"user":{"name":"Ann"},"notes":[{"text":"hi","by":"[redacted]"},"loose",{"other":1.10}]}`},
	} {
		f := startTools(t, fmt.Sprintf("url: %q", api.URL),
			"get: { use: api.request, effect: read, with: { method: GET, path: /, result: { "+c.result+" } }, input: { type: object, properties: { as: {} } } }")
		for _, as := range []struct{ name, state, want string }{
			{"object", "succeeded", c.want}, {"list", "succeeded", "[" + c.want + "]"}, {"error", "failed upstream 409", c.want}, {"twice", "failed upstream not JSON", ""},
		} {
			if got := f.run(as.state, "get", `{"as":"`+as.name+`"}`); string(got.Result) != as.want {
				t.Errorf("%s, as %s: got %s; want %s", c.result, as.name, got.Result, as.want)
			}
		}
	}
}

func TestUpstreamsOwnCaveatsReachTheAgent(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/items/page":
			w.Header().Set("Link", `</items?page=9>; rel="last", </items?page=2>; rel="next"`)
		case "/items/last":
			w.Header().Set("Link", `</next>; rel="prev"`)
		case "/items/range":
			w.WriteHeader(http.StatusPartialContent)
		case "/items/busy":
			w.Header().Set("Retry-After", "120")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	f := start(t, api.URL)
	for id, partial := range map[string]bool{"page": true, "range": true, "last": false} {
		if got := f.run("succeeded", "get", `{"id":"`+id+`"}`); strings.Contains(fmt.Sprint(got.Warnings), "only a part") != partial {
			t.Errorf("%s: the warnings are %q", id, got.Warnings)
		}
	}
	f.run("failed upstream asks to wait 2m", "get", `{"id":"busy"}`)
}
