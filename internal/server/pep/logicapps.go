// Package pep holds the doors that only decide, for a caller that then acts by
// itself. A yes is recorded and uses up limits as if the action had run. It is
// never given for what needs a signature.
package pep

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/visible"
)

// Routes returns the doors' handlers by pattern.
func Routes(g *gate.Gate, logger *slog.Logger) map[string]http.Handler {
	return map[string]http.Handler{
		"POST /api/pep_evaluate":                 &logicApps{gate: g, log: logger},
		"POST /access/v1/evaluation":             http.HandlerFunc(authZEN{g}.evaluate),
		"GET /.well-known/authzen-configuration": http.HandlerFunc(authZEN{g}.describe),
	}
}

// logicApps speaks the contract of the policy-enforced Sentinel agent loop, word for word.
type logicApps struct {
	gate *gate.Gate
	log  *slog.Logger
	// strangerLogged is the second in which a stranger's attempt was last logged.
	strangerLogged atomic.Int64
}

// A decision has the contract's eight members, in its order. The last four echo the request.
type decision struct {
	Allow         bool           `json:"allow"`
	DecisionID    string         `json:"decisionId"`
	PolicyVersion string         `json:"policyVersion"`
	Reason        string         `json:"reason"`
	ToolName      jsontext.Value `json:"toolName"`
	Operation     jsontext.Value `json:"operation"`
	Workspace     jsontext.Value `json:"workspace"`
	QueryID       jsontext.Value `json:"queryId"`
}

// A candidate is a tool that the contract can name, and a role that has it.
type candidate struct {
	role string
	tool *config.Tool
}

func (l *logicApps) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d := decision{PolicyVersion: l.policyVersion()}
	status := http.StatusOK
	if err := l.decide(w, r, &d); err != nil {
		var random action.Entropy
		rand.Read(random[:])
		reason := action.ReasonFor(err, action.Unavailable)
		// The contract echoes nothing to a caller that it turns away. The id is the log's, if the attempt got that far.
		d = decision{DecisionID: cmp.Or(d.DecisionID, action.NewID(0, random.AsUUID()).UUID()), PolicyVersion: d.PolicyVersion, Reason: reason.Message}
		if status = door.Later(w, reason); status == 0 {
			d.Reason, status = "unauthorized caller: "+reason.Message, http.StatusUnauthorized
		}
	}
	// Strangers get a line a second between them, so that they cannot fill the disk.
	if now := time.Now().Unix(); status == http.StatusOK || l.strangerLogged.Swap(now) != now {
		allow := map[bool]string{true: "True", false: "False"}[d.Allow]
		l.log.Info(fmt.Sprintf("PEP decision: allow=%s reason=%s decisionId=%s", allow, visible.Text(op.Abbreviate(withoutEcho(d.Reason), 500)), d.DecisionID))
	}
	door.Reply(w, status, d)
}

// withoutEcho drops what a reason repeats of the request. The gate's log can erase that, and the process log cannot.
func withoutEcho(reason string) string {
	for _, echoing := range []string{"unexpected field detected", "unauthorized caller: invalid identity provider"} {
		if strings.HasPrefix(reason, echoing) {
			return echoing
		}
	}
	return reason
}

// policyVersion is what is said before the request has named a tool.
func (l *logicApps) policyVersion() string {
	tools := l.gate.View().Config.Document.Tools
	first := ""
	for name, spec := range tools {
		if spec.PEP != nil && (first == "" || name < first) {
			first = name
		}
	}
	if first == "" {
		return "none"
	}
	return tools[first].PEP.PolicyVersion
}

func (l *logicApps) decide(w http.ResponseWriter, r *http.Request, d *decision) error {
	caller, candidates, err := l.identify(r)
	if err != nil {
		return err
	}
	call := state.Call{DecideOnly: true}
	var asked request
	if call.Body, call.Fault = door.ReadBody(w, r); call.Fault == nil {
		asked, call.Fault = parseRequest(call.Body)
	}
	d.ToolName, d.Operation, d.Workspace, d.QueryID = asked["toolName"], asked["operation"], asked["workspace"], asked["queryId"]
	chosen, mismatch := asked.choose(candidates)
	if call.Fault = cmp.Or(call.Fault, mismatch, asked.checkInputs()); call.Fault == nil {
		call.Body = nil
	}
	if chosen.tool != nil {
		call.Tool, d.PolicyVersion = chosen.tool.Name, chosen.tool.PEP.PolicyVersion
	}
	call.Context = asked.context()
	if call.Caller, err = l.gate.AsAgent(caller, chosen.role); err != nil && action.ReasonFor(err, "").Code != action.NotPermitted {
		return err
	}
	made, err := door.Call(r.Context(), l.gate, call)
	if err != nil {
		return err
	}
	d.DecisionID, d.Allow = made.ID.UUID(), made.State == action.Allowed
	switch reason := made.Reason(); {
	case !d.Allow && reason.Code == action.Unauthenticated:
		return reason
	case !d.Allow:
		d.Reason = reason.Message
	case chosen.tool.PEP.Operation == "sentinel.health.query":
		d.Reason = "PEP allow: fixed Sentinel health query is authorized"
	default:
		d.Reason = "PEP allow: fixed query is authorized"
	}
	return nil
}

// identify returns the caller, and the tools that it could mean.
func (l *logicApps) identify(r *http.Request) (caller entry.Caller, candidates []candidate, err error) {
	if provider := r.Header.Get(door.ProviderHeader); !door.IsEntra(provider) {
		return caller, nil, door.Stranger(r, action.Because(action.Unauthenticated, "invalid identity provider: %.100s", provider))
	}
	if caller, err = door.Authenticate(l.gate, r); errors.Is(err, door.ErrNoToken) {
		err = federation.ErrNoPrincipal
	}
	if err != nil {
		return caller, nil, err
	}
	roles := l.gate.View().RolesOf(caller.Name)
	task, err := l.gate.TaskOf(r.Context(), caller)
	if task != nil {
		roles = []string{task.Role}
	}
	for _, name := range roles {
		role := l.gate.View().Config.Roles[name]
		if role == nil {
			continue
		}
		for _, tool := range slices.SortedFunc(maps.Values(role.Tools), func(a, b *config.Tool) int { return strings.Compare(a.Name, b.Name) }) {
			if tool.PEP != nil {
				candidates = append(candidates, candidate{name, tool})
			}
		}
	}
	return caller, candidates, err
}
