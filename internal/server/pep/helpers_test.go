package pep_test

import (
	"bytes"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const (
	evaluate = "POST /api/pep_evaluate"
	approved = `{"agentName":"soc-agent","toolName":"Sentinel Health Query","operation":"sentinel.health.query","workspace":"prod",` +
		`"queryId":"sentinel_health_query_weekly_v1","inputs":{},"logicAppRunId":"run-1","correlationId":"case-9"}`
	yes = "PEP allow: fixed Sentinel health query is authorized"
)

// with returns the approved request with pairs of text replaced.
func with(edits ...string) string { return strings.NewReplacer(edits...).Replace(approved) }

var uuid4 = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

type decision struct {
	Allow  bool   `json:"allow"`
	ID     string `json:"decisionId"`
	Reason string `json:"reason"`
}

func decisionIn(t *testing.T, r gatetest.Reply) (d decision) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Body), &d); err != nil || !uuid4.MatchString(d.ID) || r.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("got %v: %v", r, err)
	}
	return d
}

func recorded(t *testing.T, s *gatetest.SOC, id, want string) *client.Detail {
	t.Helper()
	detail, err := s.As("alice").Detail(t.Context(), id)
	gatetest.Check(t, err)
	gatetest.Want(t, &detail.Action, want)
	return detail
}

// A journal is what the gate has written to its own log.
type journal struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// listen restarts the gate with a new journal.
func listen(s *gatetest.SOC) *journal {
	j := new(journal)
	s.Options.Log = slog.New(slog.NewJSONHandler(j, nil))
	s.Restart()
	return j
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}
