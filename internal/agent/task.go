package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/wire"
)

// gateTimeout outlasts the slowest upstream that a gate can be configured to wait for.
const gateTimeout = 11 * time.Minute

// A Task is the agent's standing with a gate. Its token and key stay inside it.
type Task struct {
	gate *client.Client

	// The rest is set only for a task that was started here.
	id      string
	gateURL string
	key     client.Key
	renewAt time.Time
}

// JoinTask works in a task that someone else started, for as long as the client's token lasts.
func JoinTask(gate *client.Client) *Task { return &Task{gate: gate} }

// StartTask starts a task whose tokens are renewed for as long as it lasts, and returns the gate's warnings.
func StartTask(ctx context.Context, gateURL string, key client.Key, request client.TaskRequest) (*Task, []string, error) {
	t := &Task{gateURL: gateURL, key: key}
	grant, err := t.obtain(ctx, func(ctx context.Context, starter *client.Client) (*client.Grant, error) {
		return starter.StartTask(ctx, request)
	})
	if err != nil {
		return nil, nil, err
	}
	return t, grant.Warnings, nil
}

func (t *Task) renew(ctx context.Context) error {
	_, err := t.obtain(ctx, func(ctx context.Context, starter *client.Client) (*client.Grant, error) {
		return starter.RenewTask(ctx, t.id)
	})
	return err
}

// obtain signs in afresh each time, since the starter's last session is as old as the token that it got.
func (t *Task) obtain(ctx context.Context, ask func(context.Context, *client.Client) (*client.Grant, error)) (*client.Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	starter, err := client.WithKey(t.gateURL, t.key)
	if err != nil {
		return nil, err
	}
	grant, err := ask(ctx, starter)
	if err != nil {
		return nil, err
	}
	// The bounds are for a clock that differs from the gate's.
	t.id, t.renewAt = grant.ID, time.Now().Add(min(max(time.Until(grant.Expires)/2, time.Minute), 10*time.Minute))
	t.gate, err = client.WithToken(t.gateURL, grant.Token)
	return grant, err
}

// do makes a request that is safe to repeat, with a live token if one can be had.
func (t *Task) do(ctx context.Context, request func(context.Context, *client.Client) error) error {
	renewed := false
	for try := 1; ; try++ {
		if t.key != nil && !time.Now().Before(t.renewAt) {
			// If this fails, the old token may still do.
			renewed = t.renew(ctx) == nil
		}
		limited, cancel := context.WithTimeout(ctx, gateTimeout)
		err := request(limited, t.gate)
		cancel()
		switch refused := refusalIn(err); {
		case err == nil:
			return nil
		case refused == nil:
			if try == maxTries || !wire.Pause(ctx, backOff(try)) {
				return err
			}
		case refused.Code != string(action.Unauthenticated):
			return err
		case t.key == nil:
			return fmt.Errorf("%w; with --role, tokens are renewed while the task lasts", err)
		case renewed || try == maxTries:
			return err
		default:
			t.renewAt = time.Time{}
		}
	}
}

// refusalIn returns the gate's reason if err is a definite no, and nil if the request may have had its effect.
func refusalIn(err error) *client.Reason {
	if refused, ok := errors.AsType[*client.Error](err); ok && refused.Status < 500 && refused.Status != http.StatusTooManyRequests {
		return &refused.Reason
	}
	return nil
}

func (t *Task) tools(ctx context.Context) (tools []client.Tool, err error) {
	err = t.do(ctx, func(ctx context.Context, gate *client.Client) (err error) {
		tools, err = gate.Tools(ctx)
		return err
	})
	return tools, err
}

// call returns, beside any error, whether some try went unanswered and so may have had its effect.
func (t *Task) call(ctx context.Context, tool, arguments, idempotencyKey string) (made *client.Action, unanswered bool, err error) {
	err = t.do(ctx, func(ctx context.Context, gate *client.Client) (err error) {
		made, err = gate.CallOnce(ctx, tool, []byte(arguments), idempotencyKey)
		unanswered = unanswered || err != nil && refusalIn(err) == nil
		if err == nil && made.Reason != nil && made.Reason.Code == string(action.Unauthenticated) {
			return &client.Error{Status: http.StatusUnauthorized, Reason: *made.Reason}
		}
		return err
	})
	return made, unanswered, err
}

func (t *Task) action(ctx context.Context, id string, wait time.Duration) (found *client.Action, err error) {
	err = t.do(ctx, func(ctx context.Context, gate *client.Client) (err error) {
		found, err = gate.Action(ctx, id, wait)
		return err
	})
	return found, err
}
