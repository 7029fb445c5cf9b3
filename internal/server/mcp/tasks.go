package mcp

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

const (
	tasksExtension = "io.modelcontextprotocol/tasks"
	complete       = "complete"
)

var taskMethods = []string{"tasks/get", "tasks/update", "tasks/cancel"}

// A task, in MCP's sense, is a view of an action. It has the action's id, and nothing else is stored.
type task struct {
	sdk.ResultBase
	Type    string    `json:"resultType"`
	ID      string    `json:"taskId"`
	Status  string    `json:"status"`
	Message string    `json:"statusMessage,omitempty"`
	Created time.Time `json:"createdAt"`
	Updated time.Time `json:"lastUpdatedAt"`
	// TTL is null, since the log keeps an action for good.
	TTL    *int64         `json:"ttlMs"`
	Poll   int64          `json:"pollIntervalMs,omitzero"`
	Result *toolResult    `json:"result,omitempty"`
	Error  *jsonrpc.Error `json:"error,omitempty"`
}

type taskParams struct {
	sdk.ParamsBase
	ID string `json:"taskId"`
}

type acknowledgement struct {
	sdk.ResultBase
	Type string `json:"resultType"`
}

func isWorking(a *state.Action) bool { return a.State.Waiting() || a.State == action.Running }

func (s *server) task(v *visit, a *state.Action, resultType string) *task {
	answer := door.Action(s.gate, a)
	t := &task{Type: resultType, ID: answer.ID, Status: "completed", Created: a.Proposal().Time, Updated: a.Latest().Time}
	switch upstream := s.relayed(answer); {
	case a.State == action.Held:
		t.Status, t.Poll, t.Message = "working", 5000, "Held for a person's signature at "+answer.URL+". Nothing has run."
	case isWorking(a):
		t.Status, t.Poll, t.Message = "working", 1000, "Under way, with no outcome yet."
	case a.State == action.Cancelled:
		t.Status, t.Message = "cancelled", inPlainWords(answer)
	case a.State == action.Failed && upstream.Error != nil: // the extension keeps this status for JSON-RPC errors
		t.Status, t.Error = "failed", &jsonrpc.Error{Code: upstream.Error.Code, Message: inPlainWords(answer)}
	default:
		t.Result = s.result(v, a, outputSchema(s.gate.View().Config.Tools[answer.Tool]) != nil)
	}
	return t
}

func (s *server) addTasks(protocol *sdk.Server) {
	add := func(method string, answer func(*visit, *state.Action) (sdk.Result, error)) {
		// It fails only for the name of a standard method.
		_ = sdk.AddReceivingCustomMethod(protocol, method, func(ctx context.Context, _ *sdk.ServerSession, p *taskParams) (sdk.Result, error) {
			v := ctx.Value(visitKey{}).(*visit)
			a, err := s.actionOf(ctx, v, p)
			if err != nil {
				return nil, err
			}
			return answer(v, a)
		})
	}
	add("tasks/get", func(v *visit, a *state.Action) (sdk.Result, error) { return s.task(v, a, complete), nil })
	// The gate asks a client for nothing, and no answer of a client's is a signature.
	add("tasks/update", func(*visit, *state.Action) (sdk.Result, error) { return &acknowledgement{Type: complete}, nil })
	add("tasks/cancel", func(v *visit, a *state.Action) (sdk.Result, error) {
		// What has been signed goes on, and the client learns so from tasks/get.
		if a.State == action.Held {
			if _, err := s.gate.Withdraw(v.who.Caller, a.ID); err != nil && action.ReasonFor(err, action.Unavailable).Code != action.WrongState {
				return nil, v.taskError(err)
			}
		}
		return &acknowledgement{Type: complete}, nil
	})
}

// actionOf returns the action that a request names, if its caller may see it.
func (s *server) actionOf(ctx context.Context, v *visit, p *taskParams) (*state.Action, error) {
	var id action.ID
	switch {
	case !v.followsTasks:
		return nil, &jsonrpc.Error{
			Code: sdk.CodeMissingRequiredClientCapabilities, Message: "declare the extension " + tasksExtension + ", or call action_status",
			Data: json.RawMessage(`{"requiredCapabilities":{"extensions":{"` + tasksExtension + `":{}}}}`),
		}
	case p == nil || id.UnmarshalText([]byte(p.ID)) != nil:
		return nil, v.taskError(action.Because(action.NotFound, "give the taskId that a call answered with"))
	}
	a, err := s.gate.Action(ctx, v.who, id, 0)
	if err != nil {
		return nil, v.taskError(err)
	}
	return a, nil
}

func (v *visit) taskError(err error) error {
	reason := action.ReasonFor(err, action.Unavailable)
	if failure := v.notNow(reason); failure != nil {
		return failure
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: reason.Message}
}
