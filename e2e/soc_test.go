//go:build e2e

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

func TestSentinelExample(t *testing.T) {
	s := newSite(t)
	example, err := filepath.Abs("../examples/sentinel")
	gatetest.Check(t, err)
	wantText(t, s.run(s.command(binary, "check", filepath.Join(example, "gate.yaml"))), "is valid")
	s.run(s.command(binary, "sanitize", example))
}

func TestPEPSamplesOfTheOriginal(t *testing.T) {
	sample := func(name string) string {
		content, err := os.ReadFile(corpus.Path(t, "azure/upstream/pep-"+name+".json"))
		gatetest.Check(t, err)
		return string(content)
	}
	g := gatetest.StartSOC(t, "soc-agent", "SECURITY_AGENT_NAME_PLACEHOLDER", "workspace: prod", "workspace: SENTINEL_WORKSPACE_ALIAS_PLACEHOLDER")
	const evaluate = "POST /api/pep_evaluate"
	got := g.Send(g.LogicApp(), evaluate, sample("request-allow")).Want(t, http.StatusOK).Body
	id := fmt.Sprint(decode[map[string]any](t, got)["decisionId"])
	want := jsontext.Value(strings.Replace(sample("response-allow"), "DECISION_ID_PLACEHOLDER", id, 1))
	if gatetest.Check(t, want.Compact()); strings.TrimSpace(got) != string(want) {
		t.Errorf("got  %swant %s", got, want)
	}
	g.Send(g.LogicApp(), evaluate, sample("request-deny-forbidden-kql")).Want(t, http.StatusOK, `"allow":false`, `"unexpected field detected: ['kql']"`)
	g.WantUpstream(0)
	g.Verify("alice")
}

// A Functions app has no disk that lasts, and is told its port.
func TestSeededGateAsACustomHandler(t *testing.T) {
	s, issuer := newSite(t), issuertest.Start()
	defer issuer.Close()
	s.write("gate.yaml", fmt.Sprintf(`
name: test.example/soc
people: { lead: { ssh_keys: [%q], software_keys: true } }
governance: { signers: lead, recovery_key: %q }
workloads: { logic_app: { entra: %s } }
connectors: { siem: { type: http, url: %q } }
tools:
  health:
    use: siem.request
    effect: read
    with: { method: GET, path: /keys }
    pep: { agentName: a, toolName: t, operation: o, workspace: w, queryId: q }
roles: { soc: { tools: [health], started_by: [logic_app] } }
`, s.keygen("lead", "ed25519"), s.keygen("recovery", "ed25519"), issuer.Entra(), issuer.URL))
	files := func() string {
		entries, err := os.ReadDir(s.dir)
		gatetest.Check(t, err)
		return fmt.Sprint(entries)
	}
	before, seed := files(), "COUNTERSIGN_SEED="+rand.Text()+rand.Text()
	s.env = []string{seed, "COUNTERSIGN_DATABASE=" + s.database, "TMPDIR=" + s.dir, "FUNCTIONS_CUSTOMHANDLER_PORT=0"}
	s.env = append(s.env, "COUNTERSIGN_STATE="+t.TempDir()) // for what the operator's own commands remember of the log
	if s.database == "" {
		_, complaint := s.exits(1, s.command(binary, "init", "gate.yaml"))
		wantText(t, complaint, "PostgreSQL")
		return
	}
	_, complaint := s.exits(1, s.command(binary, "serve"))
	wantText(t, complaint, "log is missing")
	logKey := decode[client.Log](t, s.run(s.command(binary, "init", "gate.yaml", "--json"))).Key
	s.exits(1, s.command(binary, "init", "gate.yaml"))
	serve := func() {
		s.server = s.command(binary, "serve")
		s.server.Stderr = &s.logged
		if _, s.url, _ = strings.Cut(s.start(s.server), " is listening on "); s.url == "" || strings.HasSuffix(s.url, ":8470") {
			t.Fatalf("the gate listens on %q", s.url)
		}
	}

	serve()
	request, err := http.NewRequest(http.MethodPost, s.url+"/api/pep_evaluate",
		strings.NewReader(`{"agentName":"a","toolName":"t","operation":"o","workspace":"w","queryId":"q","inputs":{},"logicAppRunId":"run-7"}`))
	gatetest.Check(t, err)
	request.Header.Set("Authorization", "Bearer "+issuer.V1(time.Now()).Token())
	response, err := new(http.Transport).RoundTrip(request)
	gatetest.Check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	gatetest.Check(t, errors.Join(err, s.stop(syscall.SIGTERM)))
	id := fmt.Sprint(decode[map[string]any](t, string(answer))["decisionId"])
	wantText(t, s.logged.String(), "PEP decision: allow=True", "decisionId="+id)

	s.env[0] = seed + "x"
	_, complaint = s.exits(1, s.command(binary, "serve"))
	if wantText(t, complaint, "COUNTERSIGN_SEED", "not the one that these keys were made for"); strings.Contains(complaint+s.logged.String(), seed[len(seed)-20:]) {
		t.Error("the seed was printed")
	}

	s.env[0] = seed
	serve()
	wantText(t, s.run(s.as("lead", "show", id)), "allowed", "run-7")
	if after := files(); after != before {
		t.Errorf("the files went from %s to %s", before, after)
	}
	s.write("log.key", logKey)
	wantText(t, s.verify("lead"), "Verified test.example/soc")
}
