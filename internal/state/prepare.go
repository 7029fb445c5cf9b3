package state

import (
	"bytes"
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

func (s *State) prepare(tool *config.Tool, args jsontext.Value, by entry.Caller, proposed time.Time) (*op.Request, jsontext.Value, *action.Reason) {
	return prepare(tool, args, inputs{s: s, by: by, proposed: proposed})
}

// prepare makes the request of arguments that have passed the contract. Only their normal spelling is
// recorded, so that must pass too and give the same request, or nobody could re-perform the action.
func prepare(tool *config.Tool, args jsontext.Value, in op.Inputs) (*op.Request, jsontext.Value, *action.Reason) {
	request, stored, reason := prepareOnce(tool, args, in)
	if reason != nil || bytes.Equal(request.Args, args) {
		return request, stored, reason
	}
	if _, reason := tool.Contract.Check(request.Args); reason != nil {
		return nil, nil, reason
	}
	if _, again, reason := prepareOnce(tool, request.Args, in); !bytes.Equal(again, stored) {
		return nil, nil, cmp.Or(reason, action.Because(action.InvalidArgument, "the arguments have no one normal spelling; write them plainly"))
	}
	return request, stored, nil
}

func prepareOnce(tool *config.Tool, args jsontext.Value, in op.Inputs) (*op.Request, jsontext.Value, *action.Reason) {
	request, err := tool.Operation.Prepare(args, in)
	if err != nil {
		return nil, nil, action.ReasonFor(err, action.InvalidArgument)
	}
	stored, err := op.Encode(request)
	if err != nil {
		return nil, nil, action.ReasonFor(err, action.InvalidArgument)
	}
	return request, stored, nil
}
