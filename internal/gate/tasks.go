package gate

import (
	"context"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/state"
)

// TaskOf returns an agent's task, and nil for anyone else.
func (g *Gate) TaskOf(ctx context.Context, caller entry.Caller) (*state.Task, error) {
	if !caller.IsAgent() {
		return nil, nil
	}
	task, err := g.ledger.Task(ctx, caller.Task)
	return task, g.unavailable(err)
}

// StartTask begins a task, and returns its first token.
func (g *Gate) StartTask(start state.Start) (*state.Task, Token, error) {
	start.Entropy = entropy()
	return g.withToken(do(g, func(s *state.State) (*state.Task, error) { return s.StartTask(start) }))
}

// RenewTask returns a fresh token to the task's starter.
func (g *Gate) RenewTask(caller entry.Caller, id action.ID) (*state.Task, Token, error) {
	return g.withToken(do(g, func(s *state.State) (*state.Task, error) { return s.RenewTask(caller, id) }))
}

// RevokeTask ends a task and all of its tokens.
func (g *Gate) RevokeTask(caller entry.Caller, id action.ID) (*state.Task, error) {
	return do(g, func(s *state.State) (*state.Task, error) { return s.RevokeTask(caller, id) })
}

func (g *Gate) withToken(task *state.Task, err error) (*state.Task, Token, error) {
	if err != nil {
		return nil, Token{}, err
	}
	token, err := g.issue(entry.Caller{Task: task.Task}, g.View().EndOf(task))
	return task, token, err
}

// Tasks returns the newest tasks: all to a person, and its own to a workload.
func (g *Gate) Tasks(ctx context.Context, who state.Principal, includeEnded bool, limit int) ([]*state.Task, error) {
	if who.IsAgent() {
		return nil, action.Because(action.NotPermitted, "an agent's token cannot list tasks")
	}
	starter, endsAfter := who.Name, g.Now()
	if who.Person {
		starter = ""
	}
	if includeEnded {
		endsAfter = time.Unix(0, 0)
	}
	tasks, err := g.ledger.Tasks(ctx, starter, endsAfter, limit)
	return tasks, g.unavailable(err)
}

// TaskState says whether a task is running, has ended, or was suspended or revoked.
func (g *Gate) TaskState(task *state.Task) string {
	switch {
	case task.Revoked:
		return "revoked"
	case task.Suspended:
		return "suspended"
	case g.Now().Before(g.View().EndOf(task)):
		return "running"
	}
	return "ended"
}

// TasksBefore returns to a person the newest tasks that began before the given one. The zero ID starts from the newest of all.
func (g *Gate) TasksBefore(ctx context.Context, who state.Principal, before action.ID, limit int) ([]*state.Task, error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	index := before.Index()
	if before.IsZero() {
		index = g.View().Size
	}
	tasks, err := g.ledger.TasksBefore(ctx, index, limit)
	return tasks, g.unavailable(err)
}
