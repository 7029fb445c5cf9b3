package federation_test

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/identity/issuertest"
)

const otherID = "99999999-9999-4999-8999-999999999999"

type fixture struct {
	*issuertest.Issuer
	config   *config.Config
	verifier *federation.Verifier
	now      time.Time
}

// start lists the managed identity as app, and as pod a subject of the same issuer, with more keys for its oidc if given.
func start(t testing.TB, oidc ...string) *fixture {
	t.Helper()
	f := &fixture{Issuer: issuertest.Start(), verifier: federation.New(), now: time.Unix(1798761600, 0)}
	t.Cleanup(f.Close)
	var err error
	f.config, err = config.Parse([]byte(new(gatetest.Keys).Fill(`
name: test.example/gate
url: http://localhost:8470
people: { alice: { groups: [admins], ssh_keys: [{{sk alice}}] } }
governance: { signers: admins }
workloads:
  app: { entra: `+f.Entra()+` }
  pod: { oidc: { issuer: "`+f.URL+`", audience: gate, subject: triage`+strings.Join(oidc, "")+` } }
`)), t.TempDir(), nil)
	gatetest.Check(t, err)
	return f
}

func (f *fixture) pod() issuertest.Claims {
	return issuertest.Claims{"iss": f.URL, "aud": "gate", "sub": "triage", "exp": f.now.Unix() + 600}
}

// want fails the test unless the token is of the workload so named, or is refused with these words.
func (f *fixture) want(t *testing.T, token, want string) {
	t.Helper()
	if got := verdict(f.verifier.Verify(f.config, token, f.now)); got != want && (len(want) <= len("app") || !strings.Contains(got, want)) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func verdict(caller entry.Caller, err error) string {
	if err != nil {
		return string(action.ReasonFor(err, "foreign").Code) + ": " + err.Error()
	}
	return caller.Name
}

func (f *fixture) wantRequests(t *testing.T, most int64) {
	t.Helper()
	if got := f.Requests.Load(); got > most {
		t.Errorf("the issuer had %d requests; want at most %d", got, most)
	}
}
