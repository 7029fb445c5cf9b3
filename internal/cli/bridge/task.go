package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/mcpheader"
)

// A refusal is a no that trying again at once would not change.
type refusal struct{ error }

// A keeper keeps a live token, through one task after another.
type keeper struct {
	Options

	mu    sync.Mutex
	grant *client.Grant
	// ahead is how far the gate's clock is ahead of ours, and the two times are by the gate's.
	ahead               time.Duration
	renewAt, moveOnFrom time.Time
	// stopped is set for good once a task of this bridge is seen to be revoked or suspended.
	stopped error
	params  map[string]mcpheader.Params
}

// token returns a token other than the one that the gate has just refused, if any.
func (k *keeper) token(ctx context.Context, refused string) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stopped != nil {
		return "", k.stopped
	}
	if k.grant == nil || k.grant.Token == refused || !k.now().Before(k.renewAt) {
		// One caller's cancelling must not lose a task that the others wait for.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		if err := k.obtain(ctx); err != nil {
			return "", classify(err)
		}
	}
	return k.grant.Token, nil
}

func classify(err error) error {
	if answer, ok := errors.AsType[*client.Error](err); ok && answer.Status < 500 && answer.Status != http.StatusTooManyRequests {
		return refusal{fmt.Errorf("the gate refuses this bridge: %w", err)}
	}
	return err
}

func (k *keeper) now() time.Time { return time.Now().Add(k.ahead) }

// obtain signs in afresh each time, since the last session is as old as the token that it got.
func (k *keeper) obtain(ctx context.Context) error {
	starter, err := client.WithKey(k.URL, k.Key)
	if err != nil {
		return refusal{err}
	}
	if k.grant != nil && k.now().Before(k.moveOnFrom) {
		grant, err := starter.RenewTask(ctx, k.grant.ID)
		if err == nil {
			k.keep(grant)
		}
		if over, ok := errors.AsType[*client.Error](err); !ok || over.Reason.Code != string(action.WrongState) {
			return err
		}
	}
	if err := k.mayStart(ctx, starter); err != nil {
		return err
	}
	grant, err := starter.StartTask(ctx, k.Task)
	if err != nil {
		return err
	}
	k.ahead = time.Until(grant.Began)
	k.keep(grant)
	k.Note("Task %s of the role %s has begun, and ends %s.", grant.ID, grant.Role, local(grant.Ends))
	for _, warning := range grant.Warnings {
		k.Note("warning: %s", warning)
	}
	return nil
}

func local(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

func (k *keeper) keep(grant *client.Grant) {
	// A call that began in a task's last moments could be denied for coming too late.
	k.grant, k.params, k.moveOnFrom = grant, nil, grant.Ends.Add(-min(10*time.Second, grant.Ends.Sub(grant.Began)/2))
	if k.renewAt = k.moveOnFrom; grant.Expires.Before(k.moveOnFrom) {
		k.renewAt = grant.Expires.Add(-time.Minute)
	}
}

// mayStart refuses a person's key, and a new task that would stand in for one that was stopped.
func (k *keeper) mayStart(ctx context.Context, starter *client.Client) error {
	own, err := starter.Tools(ctx)
	if err != nil {
		return err
	}
	if len(own) > 0 { // only a workload has none of the gate's own tools
		return refusal{errors.New("COUNTERSIGN_KEY is a person's key or the recovery key, and no such key may lie beside an agent; " +
			"move it away, list a new key under workloads, and name that workload in the role's started_by")}
	}
	tasks, err := starter.Tasks(ctx, k.grant != nil)
	if err != nil {
		return err
	}
	isStopped := func(t client.Task) bool { return t.State == "revoked" || t.State == "suspended" }
	if k.grant != nil {
		state := "no longer listed"
		if i := slices.IndexFunc(tasks, func(t client.Task) bool { return t.ID == k.grant.ID }); i >= 0 {
			if state = tasks[i].State; !isStopped(tasks[i]) {
				return nil
			}
		}
		k.stopped = refusal{fmt.Errorf("task %s is %s, so this bridge starts no other. Stop, and tell a person, who can restart the bridge from %s",
			k.grant.ID, state, local(k.grant.Ends))}
		return k.stopped
	}
	// Clients restart their servers by themselves, so a new bridge waits out what an earlier one was told.
	for _, t := range tasks {
		if isStopped(t) && t.Role == k.Task.Role && maps.Equal(t.Bindings, k.Task.Bindings) {
			return refusal{fmt.Errorf("task %s of this role is %s, so no bridge starts another before its time is up at %s", t.ID, t.State, local(t.Ends))}
		}
	}
	return nil
}

// paramsOf says which of a tool's arguments are repeated in headers.
func (k *keeper) paramsOf(ctx context.Context, token, tool string) (mcpheader.Params, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, known := k.params[tool]; !known {
		agent, err := client.WithToken(k.URL, token)
		if err != nil {
			return nil, err
		}
		tools, err := agent.Tools(ctx)
		if _, refused := errors.AsType[refusal](classify(err)); refused {
			return nil, nil // the call itself will be refused, and recorded
		} else if err != nil {
			return nil, err
		}
		k.params = map[string]mcpheader.Params{tool: nil}
		for _, t := range tools {
			k.params[t.Name] = mcpheader.ParamsOf([]byte(t.Input))
		}
	}
	return k.params[tool], nil
}

func (k *keeper) forgetParams() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.params = nil
}
