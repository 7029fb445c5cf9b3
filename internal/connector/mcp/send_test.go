package mcp_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestEverythingPassesUnharmed(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		var calls sync.WaitGroup
		for i := range 8 {
			calls.Go(func() {
				arguments := fmt.Sprintf(`{"id":9007199254740993,"region":" Zürich","size":%d.10}`, i)
				got, err := f.agent.Call(t.Context(), "echo", []byte(arguments))
				if want := `{"content":` + everyContent + `,"structuredContent":` + arguments + `}`; err != nil || string(got.Result) != want {
					t.Errorf("got %+v, %v; want the result %s", got, err, want)
				}
			})
		}
		calls.Wait()
		f.agent.Expect("denied invalid_argument 9007199254740993", "echo", `{"id":9007199254740994}`)
		f.agent.Expect("denied unexpected_field", "echo", `{"other":1}`)
		f.wantRuns("echo", 8)
		wantText(t, f.overMCP(f.agent.Grant.Token, "tools/call", "echo"), `"content":`+everyContent, `"structuredContent":{}`)
		f.Verify("alice")
	})
}

func TestHintsAreNotBelieved(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		held := f.agent.Expect("held", "write", `{"agent_note":"please"}`)
		f.wantRuns("write", 0)
		_, err := f.TrySign("alice", held.ID)
		gatetest.Check(t, err)
		f.Await("succeeded", "alice", held.ID)
		f.wantRuns("write", 1)
	})
}

func TestFailuresHoldNoSecretAndSpoilNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		wantText(t, string(f.agent.Expect("failed upstream 409 for [redacted]", "fail", `{}`).Result), `"isError":true`, "!"+secret)
		wantText(t, string(f.agent.Expect("unknown upstream broke with [redacted]", "crash", `{}`).Result), "-32603", "!"+secret)
		f.agent.Expect("failed upstream 4 MiB", "big", `{}`)
		f.wantRuns("big", 1)
		f.agent.Expect("succeeded", "echo", `{}`)
	})
}

func TestRequestsToTheClientAreRefused(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		want := "ping: <nil>; roots: "
		if f.kind.version == "2026-07-28" {
			want = "asks for input"
		}
		got := f.agent.Expect("failed upstream "+want, "ask", `{}`)
		wantText(t, got.Reason.Message+string(got.Result), "!"+poison)
	})
}

func TestAnEffectIsNeverRepeated(t *testing.T) {
	eachKind(t, func(_ *testing.T, f *fixture) {
		f.agent.Expect("succeeded", "echo", `{}`)
		f.agent.Expect("unknown upstream the call was sent", "die", `{}`)
		f.agent.Expect("succeeded", "echo", `{}`)
		f.wantRuns("die", 1)
	})
}

func TestABrokenReadIsMadeAgain(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		wantText(t, string(f.agent.Expect("succeeded", "die_read", `{}`).Result), "survived")
		f.wantRuns("die", 2)
	})
}

func TestALateAnswerIsUnknown(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"old child", "new HTTP"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, kinds[name], "timeout: 1m", "timeout: 1s")
			defer f.note("release")
			gatetest.Eventually(t, "the call left within its second", func() bool {
				got, err := f.agent.Call(t.Context(), "hang", nil)
				gatetest.Check(t, err)
				if strings.Contains(got.Reason.Message, "nothing was sent") {
					return false
				}
				gatetest.Want(t, got, "unknown upstream timeout")
				return true
			})
		})
	}
}

func TestALostSessionHeals(t *testing.T) {
	t.Parallel()
	// The specification says 404, and the TypeScript examples say 400.
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			f := start(t, kinds["old stream"])
			f.agent.Expect("succeeded", "echo", `{}`)
			f.forget()
			next := *f.handler.Load()
			f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
				next.ServeHTTP(restated{w, status}, r)
				return true
			})
			f.agent.Expect("failed upstream 409", "fail", `{}`)
			f.wantRuns("fail", 1)
		})
	}
}

type restated struct {
	http.ResponseWriter
	notFound int
}

func (w restated) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w restated) WriteHeader(status int) {
	if status == http.StatusNotFound {
		status = w.notFound
	}
	w.ResponseWriter.WriteHeader(status)
}

// callID returns the id of a tools/call, and nil for any other request.
func callID(r *http.Request) jsontext.Value {
	body, _ := io.ReadAll(r.Body) // then it is no call
	r.Body = io.NopCloser(bytes.NewReader(body))
	var m struct {
		ID     jsontext.Value `json:"id"`
		Method string         `json:"method"`
	}
	if json.Unmarshal(body, &m) != nil || m.Method != "tools/call" {
		return nil
	}
	return m.ID
}

func TestOddAnswersToAWrite(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{400, `no`, "failed upstream 400"},
		{403, secret, "failed upstream credentials"},
		{307, ``, "unknown upstream 307"},
		{502, secret, "unknown upstream 502"},
		{202, ``, "unknown upstream not MCP"},
		{200, `{"jsonrpc":"2.0","id":0,"result":{"content":[]}}`, "unknown upstream not MCP"},
		{200, `{"jsonrpc":"2.0","id":ID,"result":{"content":[],"isError":true,"isError":false}}`, "unknown upstream not MCP"},
		{200, `{"jsonrpc":"2.0","id":ID,"result":{"resultType":"task","taskId":"a"}}`, "unknown upstream not a tool's result"},
		{200, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32602,"message":"no"}}`, "failed upstream -32602"},
		{200, `{"jsonrpc":"2.0","id":ID,"result":{"isError":true,"content":[{"type":"text","text":"cut \ud83d"}]}}`, "failed upstream cut \uFFFD"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			f := start(t, kinds["old JSON"])
			var calls atomic.Int64
			f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
				id := callID(r)
				if id != nil {
					calls.Add(1)
					w.Header().Set("Location", f.upstream.URL)
					w.WriteHeader(c.status)
					fmt.Fprint(w, strings.Replace(c.body, "ID", string(id), 1))
				}
				return id != nil
			})
			if wantText(t, f.agent.Expect(c.want, "hang", `{}`).Reason.Message, "!"+secret); calls.Load() != 1 {
				t.Errorf("it was sent %d times", calls.Load())
			}
		})
	}
}

func TestAStreamIsTakenUpWhereItEnded(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["old stream"])
	var pending atomic.Pointer[jsontext.Value]
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		var events string
		if id := callID(r); id != nil && pending.CompareAndSwap(nil, &id) {
			events = "id: 7\r\nretry: 1\r\ndata:\r\n\r\n"
		} else if r.Header.Get("Last-Event-Id") == "7" {
			events = fmt.Sprintf(": comment\ndata: {\"id\":%s,\ndata: \"result\":{\"content\":[]}}\n\n", *pending.Load())
		} else {
			return false
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, events)
		return true
	})
	f.agent.Expect("succeeded", "change", `{}`)
	f.wantRuns("change", 0)
}

func TestAnUpstreamThatIsDownGetsNothing(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["new HTTP"])
	f.agent.Expect("succeeded", "echo", `{}`)
	f.Stop()
	f.upstream.Close()
	f.Restart()
	f.agent.Expect("failed upstream nothing was sent", "change", `{}`)
	f.Verify("alice")
}
