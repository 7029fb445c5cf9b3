package mcp_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// withTasks returns the post as a client that declares the tasks extension makes it.
func (p post) withTasks() post {
	return p.with("META", `"_meta":{"io.modelcontextprotocol/protocolVersion":"`+newest+
		`","io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}},`)
}

func taskPost(method, id string) post {
	return post{version: newest, method: method, name: id, body: `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{META"taskId":"` + id + `"}}`}.withTasks()
}

func (r *reply) has(t *testing.T, parts ...string) *reply {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			t.Fatalf("want %s in %d %.1000s", part, r.status, r.body)
		}
	}
	return r
}

func (f *fixture) heldTask(t *testing.T, invoice string) string {
	t.Helper()
	pay := call(newest, "pay", gatetest.Payment(gatetest.Northwind, "10.00", invoice)).withTasks()
	return f.send(t, pay).has(t, `"resultType":"task"`, `"status":"working"`, `"ttlMs":null`, "Nothing has run").Result.TaskID
}

func TestATaskFollowsAHeldActionToItsEnd(t *testing.T) {
	t.Parallel()
	f := start(t)
	signed, cancelled, expired := f.heldTask(t, "A-1"), f.heldTask(t, "B-22"), f.heldTask(t, "C-333")
	f.Restart()
	accept := taskPost("tasks/update", signed).with(`"taskId"`, `"inputResponses":{"a":{"action":"accept"}},"taskId"`)
	f.send(t, accept).has(t, `"resultType":"complete"`)
	f.send(t, taskPost("tasks/get", signed)).has(t, `"status":"working"`)

	f.Sign("submitted", "alice", signed)
	for _, id := range []string{signed, cancelled, cancelled} {
		f.send(t, taskPost("tasks/cancel", id)).has(t, `"resultType":"complete"`)
	}
	f.send(t, taskPost("tasks/get", signed)).has(t, `"status":"completed"`, "handed over")
	f.send(t, taskPost("tasks/get", cancelled)).has(t, `"status":"cancelled"`)

	f.Advance(8 * 24 * time.Hour)
	f.Await("expired", "alice", expired)
	f.agent = f.Agent("payables") // the action has outlived the token
	f.send(t, taskPost("tasks/get", expired)).has(t, `"status":"completed"`, `"isError":true`, "expired")
}

func TestEachTaskMethodIsAuthorised(t *testing.T) {
	t.Parallel()
	f := start(t)
	id := f.heldTask(t, "A-1")
	stranger := f.AgentOf("weekly", client.TaskRequest{Role: "payables"})
	for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
		foreign, misnamed := taskPost(method, id), taskPost(method, id)
		foreign.token, misnamed.name = stranger.Grant.Token, "another"
		f.send(t, foreign).has(t, "-32602", "there is no action")
		f.send(t, misnamed).has(t, "-32020")
		f.send(t, taskPost(method, id).with(`"io.modelcontextprotocol/tasks"`, `"other"`)).has(t, "-32021")
		f.send(t, taskPost(method, "seven")).has(t, "-32602")
	}
	f.Await("held", "alice", id)
}

func TestASlowCallIsAnsweredAsRunningAndGoesOn(t *testing.T) {
	t.Parallel()
	f := start(t)
	released, release := context.WithCancel(t.Context())
	defer release()
	f.during.Store(new(func() { <-released.Done() }))
	running := f.send(t, call("2025-11-25", "echo", `{"id":1}`)).says(t, false, "Do not send it again")
	gatetest.Want(t, running, "running")
	asTask := call(newest, "echo", `{"id":2}`).withTasks()
	asTask.query = "?wait=0s"
	id := f.send(t, asTask).has(t, `"resultType":"task"`).Result.TaskID
	impatient := call(newest, "action_status", `{"id":"`+id+`","wait_seconds":45}`)
	impatient.query = "?wait=1ms"
	f.send(t, impatient).says(t, false, "Under way")

	release()
	f.send(t, call(newest, "action_status", `{"id":"`+running.ID+`","wait_seconds":45}`)).says(t, false, `"result":{"id":1}`)
	f.Await("succeeded", "alice", id)
	f.send(t, taskPost("tasks/get", id)).has(t, `"status":"completed"`, `"result":{"id":2}`)
	if f.echoes.Load() != 2 {
		t.Errorf("%d requests were sent; want 2", f.echoes.Load())
	}
}

func TestAResumedCallGetsTheOriginalAction(t *testing.T) {
	t.Parallel()
	f := start(t)
	inMeta := func(name, value, arguments string) post {
		return call("2025-11-25", "echo", arguments).with("META", `"_meta":{"`+name+`":`+value+`},`)
	}
	const name = "countersign/idempotency-key"
	first := f.send(t, inMeta(name, `"node-1"`, `{"id":1}`)).says(t, false, "succeeded")
	inHeader := call(newest, "echo", `{"id":1}`)
	inHeader.key, inHeader.token = "node-1", f.Agent("payables").Grant.Token
	f.Restart()
	if again := f.send(t, inHeader).says(t, false, "succeeded"); again.ID != first.ID || f.echoes.Load() != 1 {
		t.Errorf("got %s beside %s, after %d requests", again.ID, first.ID, f.echoes.Load())
	}
	f.denied(t, inMeta(name, `"node-1"`, `{"id":2}`), "idempotency_conflict")
	f.denied(t, inMeta(name, `7`, `{}`), "malformed_request must be text")
	f.denied(t, inMeta("idempotencyKey", `"a"`, `{}`), "malformed_request "+name)
}

func TestHeadersMustSayWhatTheBodyDoes(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.denied(t, call(newest, "echo", `{"region":"eu"}`), "malformed_request Mcp-Param-Region").has(t, "-32020", `"id":1`)
}

func TestARefusalPointsToTheMetadata(t *testing.T) {
	t.Parallel()
	f := start(t)
	p := rpc(newest, "tools/list")
	p.token = "stale"
	refusal, err := http.DefaultClient.Do(f.request(t, p))
	gatetest.Check(t, err)
	defer refusal.Body.Close()
	_, pointer, _ := strings.Cut(refusal.Header.Get("WWW-Authenticate"), `resource_metadata="`)
	metadata, err := http.Get(strings.TrimSuffix(pointer, `"`))
	gatetest.Check(t, err)
	defer metadata.Body.Close()
	body, err := io.ReadAll(metadata.Body)
	if err != nil || refusal.StatusCode != http.StatusUnauthorized || !strings.Contains(string(body), `"resource":"`+f.Origin+`/mcp"`) {
		t.Errorf("got %d, and then %s, %v", refusal.StatusCode, body, err)
	}
}
