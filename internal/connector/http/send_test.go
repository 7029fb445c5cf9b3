package http_test

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestOutcomeFollowsTheStatus(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, nil)
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(path.Base(r.URL.Path))
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(status)
	})
	f := start(t, api.URL)
	for _, c := range []struct{ status, read, write string }{
		{"200", "succeeded", "succeeded"},
		{"204", "succeeded", "succeeded"},
		{"302", "failed upstream never followed", "unknown upstream never followed"},
		{"307", "failed upstream never followed", "unknown upstream never followed"},
		{"404", "failed upstream 404", "failed upstream 404"},
		{"408", "failed upstream 408", "unknown upstream 408"},
		{"500", "failed upstream 500", "unknown upstream 500"},
		{"503", "failed upstream 503", "unknown upstream 503"},
	} {
		f.run(c.read, "get", `{"id":`+c.status+`}`)
		f.run(c.write, "post", `{"id":`+c.status+`}`)
		// It has reached the upstream, so its business key stays taken.
		f.run("denied duplicate", "post", `{"id":`+c.status+`}`)
		api.want(t, "GET /items/"+c.status, "POST /items/"+c.status+" {}")
	}
	elsewhere.want(t)
}

func TestProxyIsIgnored(t *testing.T) {
	t.Parallel()
	api := serve(t, nil)
	// net/http exempts "localhost" from the proxy only as it is spelt in lower case.
	url := strings.Replace(api.URL, "127.0.0.1", "LOCALHOST", 1)
	if proxy, err := http.ProxyFromEnvironment(httptest.NewRequest(http.MethodGet, url, nil)); proxy == nil {
		t.Fatalf("the environment's proxy would not apply, so this proves nothing: %v", err)
	}
	f := start(t, url)
	f.run("succeeded", "get", `{"id":1}`)
	f.run("succeeded", "signed", `{"id":2}`)
	if api.want(t, "GET /items/1", "GET /items/2"); proxied.Load() != 0 {
		t.Errorf("the proxy had %d requests", proxied.Load())
	}
}

func TestDroppedConnection(t *testing.T) {
	t.Parallel()
	api := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/items/drop" {
			panic(http.ErrAbortHandler)
		}
	})
	f := start(t, api.URL)
	for _, tool := range writes {
		f.run("succeeded", "get", `{"id":"warm"}`)
		f.run("succeeded", tool, `{"id":"warm"}`) // leaves a connection to be used again
		api.take()
		f.run("unknown upstream no answer came", tool, `{"id":"drop"}`)
		f.run("denied duplicate", tool, `{"id":"drop","q":"again"}`)
		if got := api.take(); len(got) != 1 {
			t.Errorf("%s: the upstream got %q; want one request", tool, got)
		}
	}
	f.run("failed upstream no answer came", "get", `{"id":"drop"}`)
	api.take()
	f.Restart()
	f.run("succeeded", "get", `{"id":"last"}`)
	api.want(t, "GET /items/last")
}

// A proxy can reset an HTTP/2 stream after passing the request on, and net/http would then send it again.
func TestResetStreamIsNotSentAgain(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		panic(http.ErrAbortHandler)
	}))
	api.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	api.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		for err := framer.WriteSettings(); err == nil; {
			var frame http2.Frame
			if frame, err = framer.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				if requests.Add(1) > 1 {
					return
				}
				err = framer.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeProtocol)
			}
		}
	}}
	api.StartTLS()
	t.Cleanup(api.Close)
	f := start(t, api.URL)
	for _, tool := range writes {
		f.run("unknown upstream no answer came", tool, `{"id":1}`)
		if n := requests.Swap(0); n != 1 {
			t.Errorf("%s was sent %d times", tool, n)
		}
	}
}

func TestUnreachableUpstreamFreesTheKey(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request got through") }))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	for url, cause := range map[string]string{
		"http://127.0.0.1:0": "the connection failed", // nothing can listen there
		strings.Replace(untrusted.URL, "127.0.0.1", "localhost", 1): "its certificate is not trusted",
	} {
		f := start(t, url)
		for _, tool := range []string{"get", "post", "post", "signed", "signed"} {
			f.run("failed upstream ("+cause+"), so nothing was sent", tool, `{"id":1}`)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, head, tool, want string }{
		{"silent read", "", "get", "failed upstream time limit of 1s"},
		{"silent write", "", "post", "unknown upstream time limit of 1s"},
		{"endless reply", "HTTP/1.1 200 OK\r\n\r\n[1,", "get", "failed upstream time limit of 1s"},
		{"another protocol", "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\n", "post", "unknown upstream 101"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			api := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				conn, _, err := http.NewResponseController(w).Hijack()
				if err != nil {
					t.Error(err)
					return
				}
				defer conn.Close()
				fmt.Fprint(conn, c.head)
				_ = conn.SetDeadline(time.Now().Add(30 * time.Second)) // so that a failure is not a hang
				if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Error("the gate never hung up")
				}
			})
			start(t, api.URL, "timeout: 1s").run(c.want, c.tool, `{"id":1}`)
			if got := api.take(); len(got) != 1 {
				t.Errorf("the upstream got %q; want one request", got)
			}
		})
	}
}

func TestReplyIsWholeOrLeftOut(t *testing.T) {
	t.Parallel()
	var bomb bytes.Buffer
	zip := gzip.NewWriter(&bomb)
	_, _ = zip.Write(make([]byte, 1<<20))
	gatetest.Check(t, zip.Close())
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "full":
			_, _ = w.Write(append(bytes.Repeat([]byte(" "), 4<<20-1), '1'))
		case "large":
			_, _ = w.Write(make([]byte, 4<<20+1))
		case "bomb":
			w.Header().Set("Content-Encoding", "gzip")
			for err := error(nil); err == nil; {
				_, err = w.Write(bomb.Bytes())
			}
		case "cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "[1]")
		}
	})
	f := start(t, api.URL)
	if got := f.run("succeeded", "get", `{"id":"full"}`); string(got.Result) != "1" {
		t.Errorf("got %.100s", got.Result)
	}
	for id, trouble := range map[string]string{"large": "limit of 4 MiB", "bomb": "limit of 4 MiB", "cut": "broke off"} {
		read, write := f.run("failed upstream "+trouble, "get", `{"id":"`+id+`"}`), f.run("succeeded", "post", `{"id":"`+id+`"}`)
		if read.Result != nil || write.Result != nil || !strings.Contains(fmt.Sprint(write.Warnings), trouble) {
			t.Errorf("%s: the results are %.100s and %.100s, with the warnings %q", id, read.Result, write.Result, write.Warnings)
		}
	}
}

func TestAnyReplyCanBeRecorded(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply, _ := hex.DecodeString(r.URL.Query().Get("q"))
		_, _ = w.Write(reply)
	})
	f := start(t, api.URL)
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for reply, want := range map[string]string{
		"{\n \"b\": 9007199254740993, \"a\": [1.10, 1e9999999]\n}\n": `{"b":9007199254740993,"a":[1.10,1e9999999]}`,
		"null":          "null",
		"plain\n":       `"plain\n"`,
		"\xff\x00":      "\"\uFFFD\\u0000\"",
		`"\ud800"`:      `"\"\\ud800\""`,
		`{"a":1,"a":2}`: `"{\"a\":1,\"a\":2}"`,
		`[1] [2]`:       `"[1] [2]"`,
		deep:            `"` + deep + `"`,
	} {
		if got := f.run("succeeded", "get", fmt.Sprintf(`{"id":1,"q":"%x"}`, reply)); string(got.Result) != want {
			t.Errorf("%.50q: got %.100s; want %.100s", reply, got.Result, want)
		}
	}
	f.Verify("alice")
}
