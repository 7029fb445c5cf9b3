package rest_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestBadInputIsDeniedOnTheRecord(t *testing.T) {
	t.Parallel()
	f := start(t)
	token, alice := f.Agent("payables").Grant.Token, f.As("alice")
	text := func(size int) string { return `{"text":"` + strings.Repeat("a", size-len(`{"text":""}`)) + `"}` }
	cases := []struct {
		name, tool, body string
		chunked          bool
		status           int
		want             string
	}{
		{"too large", "post", text(1<<20 + 1), false, 413, "too_large 1 MiB"},
		{"too large, with no length", "post", text(1<<20 + 1), true, 413, "too_large 1 MiB"},
		{"nested too deep", "post", `{"text":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`, false, 403, "malformed_request 64"},
		{"nested without end", "post", strings.Repeat("[", 1<<20), false, 403, "malformed_request 64"},
		{"absurd exponent", "post", `{"size":1e9999999}`, false, 403, "malformed_request 308"},
		{"absurd digits", "post", `{"size":` + strings.Repeat("9", 100_000) + `}`, false, 403, "malformed_request 100"},
		{"duplicate key", "post", `{"text":"a","text":"b"}`, false, 403, `malformed_request duplicate key "text"`},
		{"duplicate key, escaped", "post", `{"text":"a","\u0074ext":"b"}`, false, 403, `malformed_request duplicate key "text"`},
		{"wrong case", "post", `{"Text":"a"}`, false, 403, "unexpected_field Text"},
		{"wrong type", "post", `{"text":1}`, false, 403, "invalid_argument text"},
		{"trailing data", "post", `{"text":"a"} {"text":"b"}`, false, 403, "malformed_request trailing"},
		{"not an object", "post", "[\n1\n]", false, 403, "malformed_request object"},
		{"cut short", "post", `{"text":`, false, 403, "malformed_request ends too early"},
		{"invalid UTF-8", "post", "{\"text\":\"\xff\xc0\"}", false, 403, "malformed_request UTF-8"},
		{"half a surrogate pair", "post", `{"text":"\ud800"}`, false, 403, "malformed_request surrogate"},
		{"NUL byte", "post", "{\"text\":\"\x00\"}", false, 403, "malformed_request byte 9"},
		{"NUL in a key", "post", `{"\u0000":1}`, false, 403, "unexpected_field"},
		{"byte order mark", "post", "\ufeff{}", false, 403, "malformed_request byte 0"},
		{"name in the wrong case", "Post", `{}`, false, 403, "not_permitted Post"},
		{"name with a NUL", "post\x00", `{}`, false, 403, `not_permitted post\x00`},
		{"name that is not UTF-8", "post\xff", `{}`, false, 403, `not_permitted post\xff`},
		{"name with a line break", "post\n{\"index\":0}", `{}`, false, 403, `not_permitted post\n`},
		{"name with a path", "../tools/post", `{}`, false, 403, "not_permitted ../tools/post"},
		{"very long name", strings.Repeat("é", 5000), `{}`, false, 403, "not_permitted éé"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			got := f.send(t, token, "POST /v1/tools/"+url.PathEscape(c.tool), c.body, func(r *http.Request) {
				if c.chunked {
					r.ContentLength = -1
				}
			}).want(t, c.status, "denied "+c.want)
			if len(got.body) > 1<<10 {
				t.Errorf("the refusal has %d bytes", len(got.body))
			}
			recorded, err := alice.Detail(t.Context(), got.ID)
			gatetest.Check(t, err)
			gatetest.Want(t, &recorded.Action, "denied "+c.want)
		})
	}
	if n := f.posts.Load(); n != 0 {
		t.Errorf("the upstream had %d requests", n)
	}
	f.Restart()
	f.send(t, token, "POST /v1/tools/post", text(1<<20)).want(t, 200, "succeeded")
	if denied := f.Verify("alice").Actions[action.Denied]; denied != len(cases) {
		t.Errorf("the log has %d denials; want %d", denied, len(cases))
	}
}

func TestBodyThatNeverComes(t *testing.T) {
	t.Parallel()
	f := start(t)
	agent := f.Agent("payables")
	for length, want := range map[int64]string{1 << 40: "denied too_large", 100: "denied malformed_request broke off"} {
		conn, err := net.Dial("tcp", f.host())
		gatetest.Check(t, err)
		t.Cleanup(func() { conn.Close() })
		// What does arrive would be a good call by itself.
		fmt.Fprintf(conn, "POST /v1/tools/post HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n{}", agent.Grant.Token, length)
		gatetest.Check(t, conn.(*net.TCPConn).CloseWrite())
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		gatetest.Check(t, err)
		response.Body.Close()
		latest, err := f.As("alice").Actions(t.Context(), client.Filter{Limit: 1})
		gatetest.Check(t, err)
		gatetest.Want(t, &latest[0].Action, want)
	}
	if n := f.posts.Load(); n != 0 {
		t.Errorf("the upstream had %d requests", n)
	}
}
