package state

import (
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
)

// A Principal is a caller that the gate still accepts.
type Principal struct {
	entry.Caller
	// Run is an agent's task, and nil for a person or workload.
	Run    *Task
	Person bool
}

// Admit checks that what a token says still holds. For an agent, task is the one that the token names.
func (h *Head) Admit(caller entry.Caller, task *Task, now time.Time) (Principal, *action.Reason) {
	switch {
	case !caller.Invitation.IsZero():
		return Principal{Caller: caller}, nil
	case !caller.IsAgent() && !h.enrolled(caller):
		return Principal{}, action.Because(action.Unauthenticated, "this key is no longer enrolled")
	case !caller.IsAgent():
		return Principal{Caller: caller, Person: h.Roster[caller.Key].Person}, nil
	case task == nil || task.Revoked || !h.enrolled(task.By):
		return Principal{}, action.Because(action.Unauthenticated, "the task, or the key that started it, has been revoked")
	case !now.Before(h.EndOf(task)):
		return Principal{}, action.Because(action.Unauthenticated, "the task has ended; its starter can start another")
	}
	return Principal{Caller: caller, Run: task}, nil
}

func (h *Head) enrolled(caller entry.Caller) bool {
	holder, enrolled := h.Roster[caller.Key]
	return enrolled && holder.Name == caller.Name
}

// InvitationKey is the claim that an invitation takes when it is used.
func (h *Head) InvitationKey(invitation action.ID) action.Hash {
	return h.key("invitation", invitation.String())
}

// ErrInvitationUsed is the answer to a link's second use.
var ErrInvitationUsed = action.Because(action.Unauthenticated, "this link has been used. If that was not you, tell a governance signer not to sign the key; then ask for a new link")

func (s *State) admit(caller entry.Caller) (Principal, *action.Reason) {
	if !caller.Invitation.IsZero() && s.store.Claim(s.InvitationKey(caller.Invitation)) != nil {
		return Principal{}, ErrInvitationUsed
	}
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

// OnlyReads reports whether the caller is one of the audit's readers.
func (h *Head) OnlyReads(who Principal) bool {
	return who.Person && slices.Contains(h.Config.Readers, who.Name)
}

// Permits reports whether a tool, which may be nil, is among a caller's.
func (h *Head) Permits(who Principal, tool *config.Tool) bool {
	switch {
	case tool == nil:
		return false
	case h.OnlyReads(who): // but for looking after their own keys
		return tool.Own && (tool.OperationName == builtin.Invite || tool.OperationName == builtin.RevokeKey)
	case h.IsRail(): // all else reaches a rail signed, by way of its gate
		return who.Person && tool.Own && (tool.OperationName == builtin.Freeze || tool.OperationName == builtin.RevokeKey)
	case who.Run != nil:
		role := h.Config.Roles[who.Run.Role]
		return role != nil && role.Tools[tool.Name] != nil
	case !tool.Own:
		return false
	case !who.Invitation.IsZero():
		return tool.OperationName == builtin.Enrol || tool.OperationName == builtin.Recover
	case who.Name == config.Recovery:
		return tool.OperationName == builtin.Invite || tool.OperationName == builtin.Recover
	}
	return who.Person && tool.OperationName != builtin.Enrol && tool.OperationName != builtin.Recover
}

// mayCall is Permits, and keeps a delegated task narrower than those above it however roles change.
func (s *State) mayCall(who Principal, tool *config.Tool) bool {
	if who.Run == nil || who.Run.Parent.IsZero() {
		return s.Permits(who, tool)
	}
	return s.Permits(who, tool) && s.mayCall(Principal{Run: s.store.Task(who.Run.Parent)}, tool)
}

func scopeOf(who Principal) string {
	if who.Run != nil {
		return string(who.Run.Scope[:])
	}
	return "person " + who.Name + " " + who.Invitation.String()
}
