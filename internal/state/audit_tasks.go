package state

import (
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

func (au *Auditor) checkStart(e *entry.Entry) error {
	s, started := au.s, e.Facts.Started
	if started.Task.Index() != e.Index {
		return fmt.Errorf("the id %s does not belong to this entry", started.Task)
	}
	if !started.Parent.IsZero() || !started.Delegation.IsZero() {
		return au.checkDelegation(e)
	}
	start := Start{Caller: started.By, Role: started.Role, TTL: started.Ends.Sub(s.Now), Bindings: e.Payload.Bindings}
	switch reason := s.mayStart(start); {
	case reason != nil:
		return fmt.Errorf("task %s should not have been started: %w", started.Task, reason)
	case !started.By.Invitation.IsZero():
		return fmt.Errorf("task %s was started by the holder of an enrolment link", started.Task)
	case s.stopped(s.standing(start)):
		return fmt.Errorf("task %s was started while its workload was shut out of the role", started.Task)
	case !e.Erased && started.Scope != s.scope(started.Role, started.By.Name, start.Bindings):
		return fmt.Errorf("task %s shares the actions of tasks that are not its like", started.Task)
	}
	return nil
}

func (au *Auditor) checkDelegation(e *entry.Entry) error {
	s, started := au.s, e.Facts.Started
	d := au.running(started.Delegation).Delegate
	if d == nil || au.delegated {
		return fmt.Errorf("task %s was delegated without a signature", started.Task)
	}
	au.delegated = true
	parent := s.store.Task(d.Parent)
	if started.Parent != d.Parent || started.Role != d.Role || started.By != parent.By || started.Implicit ||
		started.Ends.After(earlier(s.EndOf(parent), s.Now.Add(time.Duration(d.TTL)))) || started.Scope != s.scope(d.Role, string(parent.Scope[:]), d.Bindings) ||
		!e.Erased && (e.Payload.Instruction != d.Instruction || !maps.Equal(e.Payload.Bindings, d.Bindings)) {
		return fmt.Errorf("task %s is not the one whose delegation was signed", started.Task)
	}
	return nil
}

func (au *Auditor) checkRenewal(renewed *entry.TaskEvent) error {
	task, reason := au.s.ownTask(renewed.By, renewed.Task)
	if reason == nil {
		reason = au.s.mayRenew(renewed.By, task)
	}
	if reason != nil {
		return fmt.Errorf("task %s should not have been renewed: %w", renewed.Task, reason)
	}
	return nil
}

// checkRevocation lets a task go with any of those above it.
func (au *Auditor) checkRevocation(revoked *entry.TaskEvent) error {
	for task := range au.lineage(au.s.store.Task(revoked.Task)) {
		if au.s.mayRevoke(revoked.By, task.Task) == nil {
			return nil
		}
	}
	return fmt.Errorf("task %s was revoked by someone who could not revoke it", revoked.Task)
}

// lineage yields a task, which may be nil, and those that it was delegated from.
func (au *Auditor) lineage(task *Task) iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for task != nil && yield(task) && !task.Parent.IsZero() {
			task = au.s.store.Task(task.Parent)
		}
	}
}

// shutOut says why a task can do nothing more. Revoking a task revokes those below it, whether or not the log says so of each.
func (au *Auditor) shutOut(task *Task) *action.Reason {
	for above := range au.lineage(task) {
		if above.Revoked {
			return action.Because(action.TaskRevoked, "task %s had been revoked", above.Task)
		}
	}
	return nil
}
