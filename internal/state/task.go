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
	// Erased is set when the instruction and the bindings are gone.
	Erased bool
	Standing
}

// Standing is the part of a task that changes.
type Standing struct {
	Revoked   bool
	Suspended bool
	// Strikes counts the calls that were denied as forbidden.
	Strikes int
	// Held counts its actions that wait for signatures.
	Held int
}

// NewTask returns the task that e started.
func NewTask(e *entry.Entry) *Task {
	return &Task{Started: *e.Facts.Started, Began: e.Time, Instruction: e.Payload.Instruction, Bindings: e.Payload.Bindings, Erased: e.Erased}
}

// EndOf returns when a task ends. A role whose ttl has been shortened shortens its running tasks.
func (h *Head) EndOf(task *Task) time.Time {
	role := h.Config.Roles[task.Role]
	if role == nil || task.Task.Index() < h.Restored {
		return task.Began
	}
	return earlier(task.Ends, task.Began.Add(role.TTL))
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

	implicit bool
}

// StartTask begins a task for a person or workload whom the role lists.
func (s *State) StartTask(start Start) (*Task, error) {
	reason := cmp.Or(s.mayStart(start), checkBrief(start.Instruction, start.Bindings))
	if reason == nil && s.stopped(s.standing(start)) {
		reason = action.Because(action.NotPermitted, "this workload's task was revoked or suspended; it gets no other of the role until that one's time is up")
	}
	if reason != nil {
		return nil, s.reject("start task", start.Caller, reason)
	}
	started := entry.Started{Role: start.Role, By: start.Caller, Ends: s.Now.Add(cmp.Or(start.TTL, s.Config.Roles[start.Role].TTL)), Implicit: start.implicit}
	return s.begin(started, start.Caller.Name, start.Entropy, entry.Payload{Instruction: start.Instruction, Bindings: start.Bindings}), nil
}

func (s *State) begin(started entry.Started, starter string, random action.Entropy, payload entry.Payload) *Task {
	started.Task, started.Scope = action.NewID(s.Size, random), s.scope(started.Role, starter, payload.Bindings)
	s.record(entry.Facts{Started: &started}, payload)
	return s.store.Task(started.Task)
}

func (s *State) scope(role, starter string, bindings map[string]string) action.Hash {
	parts := []string{"scope", role, starter}
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		parts = append(parts, name, bindings[name])
	}
	return s.keyed(parts...)
}

func (s *State) mayStart(start Start) *action.Reason {
	if _, reason := s.admit(start.Caller); reason != nil {
		return reason
	}
	role := s.Config.Roles[start.Role]
	switch {
	case start.Caller.IsAgent():
		return action.Because(action.NotPermitted, "an agent's token cannot start a task")
	case start.Role == "":
		return action.Because(action.NotPermitted, "name the role that %s acts in; %s", start.Caller.Name, strict.Choices(s.RolesOf(start.Caller.Name)))
	case role == nil:
		return action.Because(action.NotPermitted, "no role is named %.64q; %s", start.Role, strict.Choices(slices.Collect(maps.Keys(s.Config.Roles))))
	case !slices.Contains(role.Starters, start.Caller.Name):
		return action.Because(action.NotPermitted, "the role %s does not list %s under started_by", start.Role, start.Caller.Name)
	case start.TTL < 0 || start.TTL > role.TTL:
		return action.Because(action.InvalidArgument, "ttl: a task of the role %s lasts at most %s", start.Role, role.TTL)
	}
	return checkBindings(role, start.Bindings)
}

// checkBrief bounds what every listing of tasks, and every cache of them, must hold.
func checkBrief(instruction string, bindings map[string]string) *action.Reason {
	size := len(instruction)
	for name, value := range bindings {
		size += len(name) + len(value)
	}
	if size > 64<<10 {
		return action.Because(action.TooLarge, "the instruction and the bindings are together larger than the limit of 64 KiB; let the agent read the rest with a tool")
	}
	return nil
}

// RenewTask records that a fresh token is given to the task's starter, or to the agent that delegated it.
func (s *State) RenewTask(caller entry.Caller, id action.ID) (*Task, error) {
	task, reason := s.ownTask(caller, id)
	if reason == nil {
		reason = s.mayRenew(caller, task)
	}
	if reason != nil {
		return nil, s.reject("renew task", caller, reason)
	}
	s.record(entry.Facts{Renewed: &entry.TaskEvent{Task: id, By: caller}}, entry.Payload{})
	return task, nil
}

func (s *State) mayRenew(caller entry.Caller, task *Task) *action.Reason {
	if !caller.IsAgent() && caller.Name != task.By.Name {
		return action.Because(action.NotPermitted, "only %s, who started the task, can renew it", task.By.Name)
	}
	for ; ; task = s.store.Task(task.Parent) {
		if _, over := s.admit(entry.Caller{Task: task.Task}); over != nil || task.Suspended {
			return action.Because(action.WrongState, "the task is over; start another")
		}
		if task.Parent.IsZero() {
			return s.mayStart(Start{Caller: task.By, Role: task.Role})
		}
	}
}

// RevokeTask ends a task and those that it delegated, and cancels whatever of them has not started.
func (s *State) RevokeTask(caller entry.Caller, id action.ID) (*Task, error) {
	if reason := s.mayRevoke(caller, id); reason != nil {
		return nil, s.reject("revoke task", caller, reason)
	}
	for _, member := range s.family(id) {
		s.record(entry.Facts{Revoked: &entry.TaskEvent{Task: member, By: caller}}, entry.Payload{})
		for _, waiting := range s.log.Waiting(member) {
			s.end(waiting, action.Cancelled, caller, action.Because(action.TaskRevoked, "%s revoked the task", cmp.Or(caller.Name, "the agent that delegated it")))
		}
	}
	return s.store.Task(id), nil
}

func (s *State) mayRevoke(caller entry.Caller, id action.ID) *action.Reason {
	_, reason := s.ownTask(caller, id)
	if reason == nil && slices.Contains(s.Config.Readers, caller.Name) {
		return action.Because(action.NotPermitted, "%s can read the log, and do nothing else", caller.Name)
	}
	return reason
}

func (s *State) ownTask(caller entry.Caller, id action.ID) (*Task, *action.Reason) {
	who, reason := s.admit(caller)
	if reason != nil {
		return nil, reason
	}
	task := s.store.Task(id)
	if caller.IsAgent() && (task == nil || task.Parent != caller.Task) {
		return nil, action.Because(action.NotPermitted, "an agent's token cannot renew or revoke a task, other than one that it delegated")
	}
	if task != nil && (caller.IsAgent() || who.Sees(task)) {
		return task, nil
	}
	return nil, action.Because(action.NotFound, "there is no task %s; see `countersign task list`", id)
}
