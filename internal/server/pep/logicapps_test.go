package pep_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

const (
	nulls  = `"toolName":null,"operation":null,"workspace":null,"queryId":null`
	echoes = `"toolName":"Sentinel Health Query","operation":"sentinel.health.query","workspace":"prod","queryId":"sentinel_health_query_weekly_v1"`
)

// wantExactly holds an answer to the contract byte for byte, and its log line too.
func wantExactly(t *testing.T, got gatetest.Reply, j *journal, status int, reason, echoed string) decision {
	t.Helper()
	d := decisionIn(t, got)
	want := fmt.Sprintf(`{"allow":%t,"decisionId":%q,"policyVersion":"sentinel-health-query-policy-v1","reason":%q,%s}`+"\n", reason == yes, d.ID, reason, echoed)
	if got.Status != status || got.Body != want {
		t.Errorf("got  %d %swant %d %s", got.Status, got.Body, status, want)
	}
	for _, echoing := range []string{"unexpected field detected", "unauthorized caller: invalid identity provider"} {
		if strings.HasPrefix(reason, echoing) {
			reason = echoing
		}
	}
	if line := fmt.Sprintf("%q", "PEP decision: allow="+map[bool]string{true: "True", false: "False"}[reason == yes]+" reason="+reason+" decisionId="+d.ID); !strings.Contains(j.String(), line) {
		t.Errorf("%s is missing from:\n%s", line, j)
	}
	return d
}

// Each row has the faults of the rows below it too, which shows the order of the checks.
func TestChecksOfTheCaller(t *testing.T) {
	t.Setenv("WEBSITE_AUTH_ENABLED", "true")
	s := gatetest.StartSOC(t)
	s.Options.EasyAuth = true
	const other, client, tenant, app = "other", issuertest.ClientID, issuertest.Tenant, issuertest.GateApp
	size := s.LogSize()
	turnedAway := func(reason, token string, headers ...string) {
		t.Helper()
		j := listen(s)
		wantExactly(t, s.Send(token, evaluate, `{`, headers...), j, 401, "unauthorized caller: "+reason, nulls)
	}
	turnedAway("invalid identity provider: google", "", "X-Ms-Client-Principal-Idp", "google")
	turnedAway("missing EasyAuth principal", "", "X-Ms-Client-Principal-Idp", "Microsoft")
	turnedAway("missing EasyAuth principal", "", "X-Ms-Client-Principal", "e30")
	for _, row := range []struct{ client, tenant, audience, reason string }{
		{other, other, other, "caller managed identity appId mismatch"},
		{client, other, other, "tenantId mismatch"},
		{client, tenant, other, "token audience mismatch"},
		{client, tenant, app, "caller managed identity objectId mismatch"},
	} {
		turnedAway(row.reason, "", "X-Ms-Client-Principal", issuertest.Principal("appid", row.client, "tid", row.tenant, "aud", row.audience, "oid", other))
		turnedAway(row.reason, s.Issuer.V1(s.Now()).With("appid", row.client).With("tid", row.tenant).With("aud", row.audience).With("oid", other).Token())
	}
	if now := s.LogSize(); now != size {
		t.Errorf("the log grew from %d to %d entries", size, now)
	}
	s.WantUpstream(0)
}

func TestChecksOfTheRequest(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	j, token := listen(s), s.LogicApp()
	check := func(body, reason, echoed string) {
		t.Helper()
		d := wantExactly(t, s.Send(token, evaluate, body), j, 200, reason, echoed)
		recorded(t, s, d.ID, map[bool]string{true: "allowed", false: "denied"}[reason == yes])
	}
	check(approved, yes, echoes)

	// Each row adds a fault to the rows before it, and so must be checked sooner.
	body, echoed := approved, echoes
	for _, row := range []struct{ from, to, reason string }{
		{`"inputs":{}`, `"inputs":{"days":[{"n":1}]}`, "inputs must be empty"},
		{`"sentinel_health_query_weekly_v1"`, `{"a":[1.50,null]}`, "queryId mismatch"},
		{`"prod"`, `"Prod"`, "workspace mismatch"},
		{`"sentinel.health.query"`, `7`, "operation mismatch"},
		{`"Sentinel Health Query"`, `["Sentinel Health Query"]`, "toolName mismatch"},
		{`"agentName":"soc-agent",`, ``, "agentName mismatch"},
		{`"n":1`, `"n":"kql","WorkspaceID":1,"kql":2`, "forbidden field detected: WorkspaceID"},
		{`"inputs"`, `"kql":1,"AgentName":2,"inputs"`, "unexpected field detected: ['AgentName', 'kql']"},
	} {
		body, echoed = strings.Replace(body, row.from, row.to, 1), strings.Replace(echoed, row.from, row.to, 1)
		check(body, row.reason, echoed)
	}
	for _, body := range []string{"[" + body + "]", "null", ` "text"`} {
		check(body, "request body must be a JSON object", nulls)
	}
	for _, body := range []string{"[" + body, "", approved + "{}", with(`"inputs":{}`, `"inputs":{"a":1},"inputs":{}`), with("run-1", "\xff")} {
		check(body, "malformed JSON request", nulls)
	}
	for _, inputs := range []string{``, `"inputs":null,`, `"inputs":[],`, `"inputs":"",`} {
		check(with(`"inputs":{},`, inputs), "inputs must be empty", echoes)
	}
	for key := range strings.FieldsSeq("kql queryText workspaceId resourceId uri url endpoint apiKey functionKey clientSecret sharedKey connectionString token secret") {
		check(with(`"case-9"`, `{"`+key+`":1}`), "forbidden field detected: "+key, echoes)
	}
	check(`{}`, "agentName mismatch", nulls)
	check(with(`"inputs"`, `"it's":1,"a\n\u200b\\":2,"inputs"`), `unexpected field detected: ['a\n\u200b\\', "it's"]`, echoes)
	check(with(`"run-1"`, `[1]`, `,"correlationId":"case-9"`, ``, `{}`, `{ }`), yes, echoes)
	check(approved+strings.Repeat(" ", 1<<20), "the request is larger than the limit of 1 MiB", nulls)
	s.WantUpstream(0)
	s.Verify("alice")
}

func TestACustomQueryIsDeniedRecordedAndNotified(t *testing.T) {
	t.Parallel()
	posted := make(chan string, 10)
	channel := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- string(body)
	}))
	t.Cleanup(channel.Close)
	secret := filepath.Join(t.TempDir(), "secret")
	gatetest.Check(t, os.WriteFile(secret, []byte(strings.Repeat("A", 32)), 0o600))
	s := gatetest.StartSOC(t, "roles:", fmt.Sprintf("notify: { soc: { type: webhook, endpoint: %q, secret: { file: %q } } }\nroles:", channel.URL, secret))

	d := decisionIn(t, s.Send(s.LogicApp(), evaluate, with(`"inputs"`, `"customQuery":"SigninLogs | take 9","inputs"`)).Want(t, 200))
	if d.Allow || d.Reason != "unexpected field detected: ['customQuery']" {
		t.Errorf("got %+v", d)
	}
	detail := recorded(t, s, d.ID, "denied unexpected_field customQuery")
	if detail.Tool != "health" || detail.By != "logic_app" || !strings.Contains(detail.Arguments, "SigninLogs") || fmt.Sprint(detail.Context) != "map[correlationId:case-9 logicAppRunId:run-1]" {
		t.Errorf("the log has %+v", detail)
	}
	if notice := <-posted; !strings.Contains(notice, detail.ID) || !strings.Contains(notice, "unexpected_field") || strings.Contains(notice, "SigninLogs") {
		t.Errorf("the channel was told %s", notice)
	}
	s.WantUpstream(0)
	s.Verify("alice")
}

func TestPolicyStillDecides(t *testing.T) {
	t.Parallel()
	const tool = "    pep: {"
	ask := func(s *gatetest.SOC, token, want string) {
		t.Helper()
		d := decisionIn(t, s.Send(token, evaluate, approved).Want(t, 200))
		if detail := recorded(t, s, d.ID, want); d.Allow != (want == "allowed") || detail.Context["logicAppRunId"] != "run-1" {
			t.Errorf("got %+v, and the log has %+v", d, detail)
		}
	}

	s := gatetest.StartSOC(t, tool, "    limits: [{ count: 2, per: 1h }]\n"+tool)
	ask(s, s.LogicApp(), "allowed")
	ask(s, s.Agent("soc").Grant.Token, "allowed")
	s.Restart()
	ask(s, s.Pod().Token(), "denied limit_exceeded")
	s.Send(s.LogicApp(), "POST /v1/tools/health", "").Want(t, 403, "limit_exceeded")
	s.Advance(2 * time.Hour)
	ask(s, s.Pod().Token(), "allowed")
	ask(s, s.Pod().With("sub", "repo:acme/soc:ref:refs/heads/main").With("repository_id", "74").Token(), "denied not_permitted agentName mismatch")
	for _, key := range []string{"alice", "nightly"} {
		session, err := s.As(key).Session(t.Context())
		gatetest.Check(t, err)
		ask(s, session.Token, "denied not_permitted")
	}
	s.Govern("alice", "gate.freeze", `{}`)
	ask(s, s.LogicApp(), "denied frozen")
	s.WantUpstream(0)
	s.Verify("alice")

	s = gatetest.StartSOC(t, tool, "    rules: [{ when: 'true', then: sign }]\n"+tool)
	ask(s, s.LogicApp(), "denied signature_required")
	s.WantUpstream(0)
	s.Verify("alice")
}

func TestARevokedTaskIsTurnedAwayOnRecord(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	j, grant := listen(s), s.Agent("soc").Grant
	_, err := s.As("alice").RevokeTask(t.Context(), grant.ID)
	gatetest.Check(t, err)
	d := wantExactly(t, s.Send(grant.Token, evaluate, approved), j, 401, "unauthorized caller: the task, or the key that started it, has been revoked", nulls)
	recorded(t, s, d.ID, "denied unauthenticated")
}

func TestNoRecordNoYes(t *testing.T) {
	t.Parallel()
	s := gatetest.StartSOC(t)
	s.Send(s.LogicApp(), evaluate, approved).Want(t, 200, `"allow":true`)
	s.AroundCommit(func(func() error) error { return errors.New("the disk is full") })
	s.Send(s.LogicApp(), evaluate, approved).Want(t, 503, `"allow":false`)
	s.Send(s.LogicApp(), access, evaluation("health", `{}`)).Want(t, 503, "unavailable")
}
