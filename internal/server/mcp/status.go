package mcp

import (
	"context"
	stdjson "encoding/json"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
)

const statusInput = `{"type":"object","additionalProperties":false,"required":["id"],"properties":{
	"id":{"type":"string","maxLength":64,"description":"The id of an action that an earlier call answered with."},
	"wait_seconds":{"type":"integer","minimum":0,"maximum":45,"description":"How long to wait if it is still held or under way. By default, not at all."}}}`

var statusTool = &sdk.Tool{
	Name:        config.StatusTool,
	Description: "Learn what became of an earlier action: whether it has been signed, refused or carried out, and its result.",
	InputSchema: stdjson.RawMessage(statusInput),
	Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true},
}

var statusContract = sync.OnceValues(func() (*contract.Contract, error) { return contract.Compile([]byte(statusInput)) })

func (s *server) status(ctx context.Context, v *visit) (*state.Action, error) {
	closed, err := statusContract()
	if err != nil {
		return nil, err
	}
	checked, reason := closed.Check(v.arguments)
	if reason != nil {
		return nil, reason
	}
	var args struct {
		ID   action.ID `json:"id"`
		Wait float64   `json:"wait_seconds"`
	}
	if json.Unmarshal(checked, &args) != nil {
		return nil, action.Because(action.InvalidArgument, "id: give the 26 letters and digits that an earlier call answered with")
	}
	wait := time.Duration(args.Wait) * time.Second
	if v.wait != nil {
		wait = min(wait, *v.wait) // the model does not know how long its client waits
	}
	return door.Await(ctx, s.gate, v.who, args.ID, wait)
}
