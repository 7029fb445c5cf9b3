package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

type answering func(*http.Request) *http.Response

func (a answering) RoundTrip(r *http.Request) (*http.Response, error) { return a(r), nil }

func TestACallIsSentAgainOnlyIfNothingWasDone(t *testing.T) {
	reason := func(code string) string { return fmt.Sprintf(`"reason":{"code":%q,"message":"no"}`, code) }
	for name, c := range map[string]struct {
		status, retryAfter int
		body               string
		// The gate answers so this many times, and then says yes.
		times, wantSent int
		want            string
	}{
		"over its rate":                   {429, 2, "{" + reason("too_many_requests") + "}", 2, 3, "succeeded"},
		"busy":                            {503, 1, "{" + reason("busy") + "}", 1, 2, "succeeded"},
		"busy for longer than patience":   {503, 3, "{" + reason("busy") + "}", 99, 4, "busy after 3s"},
		"asked to wait too long":          {429, 60, "{" + reason("too_many_requests") + "}", 1, 1, "too_many_requests after 1m0s"},
		"perhaps recorded":                {503, 1, "{" + reason("unavailable") + "}", 1, 1, "unavailable after 1s"},
		"a proxy, which may have sent it": {503, 1, "<html>", 1, 1, "unavailable after 1s"},
		"denied, on record":               {429, 1, `{"id":"a","state":"denied",` + reason("too_many_requests") + "}", 1, 1, "denied"},
	} {
		synctest.Test(t, func(t *testing.T) {
			agent, err := client.WithToken("http://localhost", "token")
			gatetest.Check(t, err)
			sent, last := 0, time.Time{}
			agent.Transport = answering(func(r *http.Request) *http.Response {
				if body, _ := io.ReadAll(r.Body); string(body) != `{"n":1}` || time.Since(last) < time.Duration(c.retryAfter)*time.Second {
					t.Errorf("%s: %q was sent after %s", name, body, time.Since(last))
				}
				if sent, last = sent+1, time.Now(); sent > c.times {
					return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"id":"a","state":"succeeded"}`))}
				}
				return &http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {fmt.Sprint(c.retryAfter)}}, Body: io.NopCloser(strings.NewReader(c.body))}
			})
			var got string
			made, err := agent.Call(t.Context(), "pay", []byte(`{"n":1}`))
			if refusal, refused := errors.AsType[*client.Error](err); refused {
				got = fmt.Sprint(refusal.Reason.Code, " after ", refusal.RetryAfter)
			} else if gatetest.Check(t, err); made != nil {
				got = made.State
			}
			if got != c.want || sent != c.wantSent {
				t.Errorf("%s: got %s from %d requests; want %s from %d", name, got, sent, c.want, c.wantSent)
			}
		})
	}
}
