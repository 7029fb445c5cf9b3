package door_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

const (
	health    = "POST /v1/tools/health"
	mcpHealth = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"health","arguments":{}}}`
)

// tasks returns all that were ever started, and ends the test unless there are so many.
func tasks(t *testing.T, s *gatetest.SOC, want int) []client.Task {
	t.Helper()
	all, err := s.As("alice").Tasks(t.Context(), true)
	if gatetest.Check(t, err); len(all) != want {
		t.Fatalf("the tasks are %+v; want %d", all, want)
	}
	return all
}

func TestAListedIdentityGetsOneTask(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	v1, v2 := s.LogicApp(), s.Issuer.V2(s.Now()).Token()
	for range 2 {
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() { s.Send(v1, health, "").Want(t, 200, "succeeded") })
			calls.Go(func() { s.Send(v2, "POST /mcp", mcpHealth).Want(t, 200, "succeeded") })
			calls.Go(func() { s.Send(v2, "GET /v1/tools", "").Want(t, 200, `"isolate"`) })
		}
		calls.Wait()
		s.Restart()
	}
	if task := tasks(t, s, 1)[0]; task.Role != "soc" || task.Starter != "logic_app" {
		t.Errorf("the task is %+v", task)
	}
	s.Advance(time.Hour)
	s.Send(v1, health, "").Want(t, 200, "succeeded")
	tasks(t, s, 2)
	s.WantUpstream(17)
	s.Verify("alice")
}

func TestSeveralRolesNeedOneNamed(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	pod, size := s.Pod().Token(), s.LogSize()
	s.Send(pod, health, "").Want(t, 403, "name the role", "soc, triage")
	if s.LogSize() != size+1 {
		t.Error("the attempt was not recorded")
	}
	s.Send(pod, health+"?role=triage", "").Want(t, 403, "no tool named")
	s.Send(s.LogicApp(), "POST /v1/tools/incident?role=triage", `{"id":1}`).Want(t, 403, "does not list logic_app")
	s.WantUpstream(0)
	s.Send(pod, health+"?role=soc", "").Want(t, 200, "succeeded")
	s.Verify("alice")
}

func TestTheNextCallUndoesNoStop(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		stop   func(*testing.T, *gatetest.SOC)
		status int
	}{
		"revoked": {func(t *testing.T, s *gatetest.SOC) {
			_, err := s.As("alice").RevokeTask(t.Context(), tasks(t, s, 1)[0].ID)
			gatetest.Check(t, err)
		}, 401},
		"suspended": {func(t *testing.T, s *gatetest.SOC) {
			for range 3 {
				s.Send(s.LogicApp(), health, `{"customQuery":"x"}`).Want(t, 403, "unexpected_field")
			}
		}, 403},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := gatetest.StartSOC(t)
			s.Send(s.LogicApp(), "GET /v1/tools", "").Want(t, 200)
			test.stop(t, s)
			for _, pass := range []func(){func() {}, s.Restart, func() { s.Advance(50 * time.Minute) }} {
				pass()
				s.Send(s.Issuer.V2(s.Now()).Token(), health, "").Want(t, test.status, name)
				if got := s.Send(s.LogicApp(), "POST /mcp", mcpHealth); !strings.Contains(got.Body, name) {
					t.Errorf("MCP answers %v", got)
				}
				s.Send(s.LogicApp(), "POST /v1/tasks", `{"role":"soc"}`).Want(t, 403, "revoked or suspended")
			}
			tasks(t, s, 1)
			s.WantUpstream(0)
			s.Verify("alice")
		})
	}
}

func TestARevokedIdentityIsAStranger(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	token := s.LogicApp()
	s.Send(token, health, "").Want(t, 200)
	alice, err := s.As("alice").Session(t.Context())
	gatetest.Check(t, err)
	s.Send(alice.Token, "GET /v1/people", "").Want(t, 200, "entra:"+issuertest.ObjectID)
	s.Govern("alice", "gate.revoke_key", `{"key":"entra:`+issuertest.ObjectID+`"}`)
	size := s.LogSize()
	for range 2 {
		for _, line := range []string{health, "GET /v1/tools", "POST /mcp", "POST /v1/tasks", "GET /v1/log", "POST /api/pep_evaluate", "POST /access/v1/evaluation"} {
			s.Send(token, line, mcpHealth).Want(t, 401, "no longer enrolled")
		}
		s.Advance(time.Hour)
	}
	if now := s.LogSize(); now != size {
		t.Errorf("the log grew from %d to %d entries", size, now)
	}
	s.WantUpstream(1)
	s.Verify("alice")
}

func TestLeavingARoleEndsItsStandingTask(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	s.Send(s.LogicApp(), health+"?role=soc", "").Want(t, 200)
	stored, err := s.As("alice").Config(t.Context())
	gatetest.Check(t, err)
	args, err := json.Marshal(map[string]string{"config": strings.Replace(string(stored), `"logic_app",`, "", 1)})
	gatetest.Check(t, err)
	s.Govern("alice", "gate.apply", string(args))
	s.Send(s.LogicApp(), health+"?role=soc", "").Want(t, 403, "does not list logic_app")
	s.WantUpstream(1)
	s.Verify("alice")
}

func TestAnIdentityIsNoPerson(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t, "suspend_after: 3", "suspend_after: 9")
	token := s.LogicApp()
	var held client.Action
	gatetest.Check(t, json.Unmarshal([]byte(s.Send(token, "POST /v1/tools/isolate", "").Want(t, 202, "held").Body), &held))
	for _, line := range []string{
		"POST /v1/signatures", "GET /v1/actions", "GET /v1/actions/" + held.ID + "/detail", "GET /v1/people", "GET /v1/config", "GET /v1/log/entries?size=1",
		"POST /v1/people/alice/invitations", "POST /v1/tools/gate.freeze", "POST /v1/tools/gate.apply", "POST /v1/tools/gate.revoke_key",
	} {
		s.Send(token, line, `{}`).Want(t, 403, "not_permitted")
	}
	s.Send(token, "GET /v1/actions/"+held.ID, "").Want(t, 202, "held")
	s.WantUpstream(0)
	s.Sign("succeeded", "alice", held.ID)
	s.Verify("alice")
}

var principal = []string{"X-Ms-Client-Principal", issuertest.Principal("appid", issuertest.ClientID, "tid", issuertest.Tenant, "oid", issuertest.ObjectID, "aud", issuertest.GateApp)}

func TestStrangersReachNothing(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	size, claims := s.LogSize(), s.Issuer.V1(s.Now())
	lines := []string{health, "GET /v1/tools", "POST /mcp", "POST /v1/tasks", "POST /api/pep_evaluate", "POST /access/v1/evaluation"}
	for _, line := range lines {
		s.Send("", line, mcpHealth, principal...).Want(t, 401)
		s.Send("", line, mcpHealth, "Authorization", "Basic "+s.LogicApp()).Want(t, 401)
	}
	if n := s.Issuer.Requests.Load(); n != 0 {
		t.Errorf("with no bearer token, the issuer had %d requests", n)
	}
	for _, token := range []string{"nonsense", claims.With("oid", "x").Token(), claims.With("exp", 1).Token(), issuertest.NewKey().Sign(claims)} {
		for _, line := range lines {
			s.Send(token, line, mcpHealth, principal...).Want(t, 401)
		}
	}
	s.Issuer.Down.Store(true)
	for _, line := range lines {
		s.Send(s.Issuer.V2(s.Now()).Token(), line, mcpHealth).Want(t, 503, "could not be asked")
	}
	if now := s.LogSize(); now != size {
		t.Errorf("the log grew from %d to %d entries", size, now)
	}
	s.WantUpstream(0)
}

func TestEasyAuthNeedsThePlatformsWord(t *testing.T) {
	s := gatetest.StartSOC(t)
	t.Setenv("WEBSITE_AUTH_ENABLED", "True")
	s.Restart()
	s.Send("", health, "", principal...).Want(t, 401)

	s.Options.EasyAuth = true
	s.Restart()
	s.Send("", health, "", slices.Concat(principal, principal)...).Want(t, 401)
	s.Send("", health, "", append(principal, "X-Ms-Client-Principal-Idp", "google")...).Want(t, 401)
	s.WantUpstream(0)
	s.Send("", health, "", append(principal, "X-Ms-Client-Principal-Idp", "AAD")...).Want(t, 200, "succeeded")
	s.Send(s.LogicApp(), health, "").Want(t, 200, "succeeded")
	tasks(t, s, 1)
	s.Verify("alice")

	s.Stop()
	for _, word := range []string{"", "False"} {
		t.Setenv("WEBSITE_AUTH_ENABLED", word)
		if _, err := app.Open(t.Context(), s.Options); err == nil || !strings.Contains(err.Error(), "WEBSITE_AUTH_ENABLED") {
			t.Errorf("with %q: %v", word, err)
		}
	}
}
