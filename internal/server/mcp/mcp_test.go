package mcp_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestEachTaskSeesItsOwnTools(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		reader := f.Agent("reader").Grant.Token
		for token, want := range map[string]string{
			f.agent.Grant.Token: "add_payee echo find_payee list_invoices pay read_invoice action_status",
			reader:              "list_invoices action_status",
		} {
			p := rpc(version, "tools/list")
			p.token = token
			r := f.send(t, p)
			var names []string
			for _, tool := range r.Result.Tools {
				names = append(names, tool.Name)
				if !strings.Contains(string(tool.Input), `"additionalProperties":false`) {
					t.Errorf("%s does not show its contract as closed: %s", tool.Name, tool.Input)
				}
			}
			if got := strings.Join(names, " "); got != want {
				t.Errorf("got %q; want %q", got, want)
			}
		}
		for _, tool := range []string{"echo", "gate.freeze", "no_such_tool"} {
			p := call(version, tool, `{}`)
			p.token = reader
			f.denied(t, p, "not_permitted").says(t, true, `you have no tool named "`+tool+`"`)
		}
	})
}

func TestDenialIsAResultThatTheModelCanRead(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		for _, c := range []struct{ tool, arguments, code, words string }{
			{"pay", gatetest.Payment(gatetest.Stranger, "10.00", "A-1"), "not_on_list", "is not on the list payees"},
			{"echo", `{"Text":"a"}`, "unexpected_field", "Text"},
			{"echo", `{"text":"a","text":"b"}`, "malformed_request", `duplicate key "text"`},
			{"echo", `{"size":1e9999999}`, "malformed_request", "308"},
			{"echo", `{"text":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + `}`, "malformed_request", "64"},
			{"echo", `{"text":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`, "malformed_request", "64"},
			{"echo", `{"id":9007199254740994}`, "invalid_argument", "9007199254740993"},
			{"echo", `"text"`, "malformed_request", "object"},
		} {
			got := f.denied(t, call(version, c.tool, c.arguments), c.code).says(t, true, c.words)
			gatetest.Want(t, got, "denied "+c.code)
		}
	})
}

func TestHeldSaysThatNothingHasRun(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		pay := call(version, "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1"))
		held := f.send(t, pay).says(t, false, "Nothing has run")
		gatetest.Want(t, held, "held signature_required")
		if again := f.send(t, pay).says(t, false, held.ID); again.ID != held.ID {
			t.Errorf("the repeat made the action %s beside %s", again.ID, held.ID)
		}
		if files := f.Outbox(); len(files) != 0 {
			t.Errorf("the outbox has %d files", len(files))
		}
	})
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		const arguments = `{"id":9007199254740993,"size":1.10}`
		size := f.logSize(t)
		got := f.send(t, call(version, "echo", arguments)).says(t, false, arguments)
		if string(got.Result) != arguments {
			t.Errorf("the result is %s; want %s", got.Result, arguments)
		}
		if added := f.logSize(t) - size; added != 2 || f.echoes.Load() != 1 {
			t.Errorf("%d entries and %d requests; want a call, its outcome and one request", added, f.echoes.Load())
		}
		if list := f.send(t, rpc(version, "tools/list")); !strings.Contains(list.body, `"maximum":9007199254740993`) {
			t.Errorf("the contract's bound is rounded: %s", list.body)
		}
	})
}

func TestNewestProtocol(t *testing.T) {
	t.Parallel()
	f := start(t)
	discovered, listed := f.send(t, rpc(newest, "server/discover")), f.send(t, rpc(newest, "tools/list"))
	for _, version := range versions {
		if version != "" && !slices.Contains(discovered.Result.Versions, version) {
			t.Errorf("%s is not offered: %s", version, discovered.body)
		}
	}
	for _, r := range []*reply{discovered, listed} {
		if r.Result.TTL == nil || *r.Result.TTL != 0 {
			t.Errorf("want a ttlMs of 0: %s", r.body)
		}
	}
	if listed.Result.CacheScope != "private" {
		t.Errorf("a shared cache may keep one task's tools: %s", listed.body)
	}
	for _, r := range []*reply{
		discovered, listed, f.send(t, call(newest, "echo", `{}`)), f.send(t, call(newest, "pay", `{}`)), f.send(t, call(newest, "action_status", `{}`)),
	} {
		if r.Result.ResultType != "complete" {
			t.Errorf("want a resultType of complete: %.300s", r.body)
		}
	}
	if r := f.send(t, rpc(newest, "no/such")); r.status != http.StatusNotFound || r.Error.Code != -32601 {
		t.Errorf("an unknown method got %d %s", r.status, r.body)
	}
}

func TestHangingUpDoesNotStopACall(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		ctx, hangUp := context.WithCancel(t.Context())
		resumed, resume := context.WithCancel(t.Context())
		f.during.Store(new(func() {
			hangUp()
			<-resumed.Done()
		}))
		size := f.logSize(t)
		if response, err := http.DefaultTransport.RoundTrip(f.request(t, call(version, "echo", `{}`)).WithContext(ctx)); err == nil {
			response.Body.Close()
			t.Error("the call was answered before the upstream had finished")
		}
		id := f.actions(t)[0].ID
		resume()
		f.Await("succeeded", "alice", id)
		if added := f.logSize(t) - size; added != 2 || f.echoes.Load() != 1 {
			t.Errorf("%d entries and %d requests; want a call, its outcome and one request", added, f.echoes.Load())
		}
	})
}

func TestNoRecordNoCall(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.AroundCommit(func(func() error) error { return errors.New("the disk is full") })
	if r := f.send(t, call(newest, "echo", `{}`)); r.Error.Code != -32603 || strings.Contains(r.body, "disk is full") || f.echoes.Load() != 0 {
		t.Errorf("got %s after %d requests; want an internal error and none", r.body, f.echoes.Load())
	}
}
