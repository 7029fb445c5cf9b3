package client

import (
	"context"
	"net/http"

	"github.com/countersign-gate/countersign/internal/op"
)

// The parts of a replay. They are the gate's word, and no signature covers them.
type (
	// A Replay lists the recorded calls whose verdict a configuration would change.
	Replay = op.Replay
	// A VerdictChange is the calls of one tool whose verdict changes in one way.
	VerdictChange = op.VerdictChange
	// A Verdict is allowed, held with a quorum, or denied with a code.
	Verdict = op.Verdict
)

// A ReplayRequest has either Config or Action.
type ReplayRequest struct {
	// Config is a configuration as the log would store it, and Period is written like 24h or 30d. It is a week by default.
	Config string `json:"config,omitzero"`
	Period string `json:"period,omitzero"`
	// Action is a held change of the configuration.
	Action string `json:"action,omitzero"`
}

// Replay has the gate decide its recent calls again, for a person. It changes nothing.
func (c *Client) Replay(ctx context.Context, r ReplayRequest) (*Replay, error) {
	return fetch[Replay](ctx, c, request{method: http.MethodPost, path: "/v1/replays", value: r})
}
