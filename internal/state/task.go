package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A Task is one run of a role.
type Task struct {
	entry.Started
	Began       time.Time
	Instruction string
	Bindings    map[string]string
	Revoked     bool
}

// NewTask returns the task that e started.
func NewTask(e *entry.Entry, revoked bool) *Task {
	return &Task{*e.Facts.Started, e.Time, e.Payload.Instruction, e.Payload.Bindings, revoked}
}

// A Principal is a caller that the gate still accepts.
type Principal struct {
	entry.Caller
	// Run is an agent's task, and nil for a person or workload.
	Run    *Task
	Person bool
}

// Admit checks that what a token says still holds. For an agent, task is the one that the token names.
func (h *Head) Admit(caller entry.Caller, task *Task, now time.Time) (Principal, *action.Reason) {
	holder, enrolled := h.Config.Roster[caller.Key]
	switch {
	case !caller.IsAgent() && (!enrolled || holder.Name != caller.Name):
		return Principal{}, action.Because(action.Unauthenticated, "this key is no longer enrolled")
	case !caller.IsAgent():
		return Principal{Caller: caller, Person: holder.Person}, nil
	case task == nil || task.Revoked:
		return Principal{}, action.Because(action.Unauthenticated, "the task has been revoked")
	case !now.Before(task.Ends):
		return Principal{}, action.Because(action.Unauthenticated, "the task has ended; its starter can start another")
	}
	return Principal{Caller: caller, Run: task}, nil
}

func (s *State) admit(caller entry.Caller) (Principal, *action.Reason) {
	return s.Admit(caller, s.taskOf(caller), s.Now)
}

func (s *State) taskOf(caller entry.Caller) *Task {
	if !caller.IsAgent() {
		return nil
	}
	return s.store.Task(caller.Task)
}

// Sees reports whether p may know of a task, and so of its actions. A nil task stands for what people did.
func (p Principal) Sees(task *Task) bool {
	switch {
	case p.Person || task == nil:
		return p.Person
	case p.Run != nil:
		return p.Run.Scope == task.Scope
	}
	return p.Name == task.By.Name
}

// A Start asks for a task.
type Start struct {
	Caller entry.Caller
	Role   string
	// TTL is zero for the role's own.
	TTL         time.Duration
	Bindings    map[string]string
	Instruction string
	Entropy     action.Entropy
}

// StartTask begins a task for a person or workload whom the role lists.
func (s *State) StartTask(start Start) (*Task, error) {
	if reason := s.mayStart(start); reason != nil {
		return nil, s.reject("start task", start.Caller, reason)
	}
	scope := []string{"scope", start.Role, start.Caller.Name}
	for _, name := range slices.Sorted(maps.Keys(start.Bindings)) {
		scope = append(scope, name, start.Bindings[name])
	}
	started := &entry.Started{
		Task: action.NewID(s.Size, start.Entropy), Role: start.Role, By: start.Caller,
		Ends: s.Now.Add(cmp.Or(start.TTL, s.Config.Roles[start.Role].TTL)), Scope: s.keyed(scope...),
	}
	s.record(entry.Facts{Started: started}, entry.Payload{Instruction: start.Instruction, Bindings: start.Bindings})
	return s.store.Task(started.Task), nil
}

func (s *State) mayStart(start Start) *action.Reason {
	if _, reason := s.admit(start.Caller); reason != nil {
		return reason
	}
	role := s.Config.Roles[start.Role]
	switch {
	case start.Caller.IsAgent():
		return action.Because(action.NotPermitted, "an agent's token cannot start a task")
	case role == nil:
		return action.Because(action.NotPermitted, "no role is named %.64q; %s", start.Role, strict.Choices(slices.Collect(maps.Keys(s.Config.Roles))))
	case !slices.Contains(role.Starters, start.Caller.Name):
		return action.Because(action.NotPermitted, "the role %s does not list %s under started_by", start.Role, start.Caller.Name)
	case start.TTL < 0 || start.TTL > role.TTL:
		return action.Because(action.InvalidArgument, "ttl: a task of the role %s lasts at most %s", start.Role, role.TTL)
	}
	return checkBindings(role, start.Bindings)
}

// RenewTask records that the starter is given a fresh token.
func (s *State) RenewTask(caller entry.Caller, id action.ID) (*Task, error) {
	task, reason := s.ownTask(caller, id)
	switch {
	case reason != nil:
	case caller.Name != task.By.Name:
		reason = action.Because(action.NotPermitted, "only %s, who started the task, can renew it", task.By.Name)
	case task.Revoked || !s.Now.Before(task.Ends):
		reason = action.Because(action.WrongState, "the task is over; start another")
	default:
		reason = s.mayStart(Start{Caller: caller, Role: task.Role})
	}
	if reason != nil {
		return nil, s.reject("renew task", caller, reason)
	}
	s.record(entry.Facts{Renewed: &entry.TaskEvent{Task: id, By: caller}}, entry.Payload{})
	return task, nil
}

// RevokeTask ends a task at once, and cancels whatever of it has not started.
func (s *State) RevokeTask(caller entry.Caller, id action.ID) (*Task, error) {
	if _, reason := s.ownTask(caller, id); reason != nil {
		return nil, s.reject("revoke task", caller, reason)
	}
	s.record(entry.Facts{Revoked: &entry.TaskEvent{Task: id, By: caller}}, entry.Payload{})
	for _, waiting := range s.log.Waiting(id) {
		s.end(waiting, action.Cancelled, caller, action.Because(action.TaskRevoked, "%s revoked the task", caller.Name))
	}
	return s.store.Task(id), nil
}

func (s *State) ownTask(caller entry.Caller, id action.ID) (*Task, *action.Reason) {
	who, reason := s.admit(caller)
	if reason != nil {
		return nil, reason
	}
	if caller.IsAgent() {
		return nil, action.Because(action.NotPermitted, "an agent's token cannot renew or revoke a task")
	}
	if task := s.store.Task(id); task != nil && who.Sees(task) {
		return task, nil
	}
	return nil, action.Because(action.NotFound, "there is no task %s; see `countersign task list`", id)
}
