package state

import (
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// StandingTask returns the task in which a workload acts with its own token, and starts the next as it runs out.
func (s *State) StandingTask(start Start) (*Task, error) {
	if task := s.standing(start); task != nil && s.mayStart(start) == nil && (s.HasTimeLeft(task, s.Now) || s.stopped(task)) {
		return task, nil
	}
	start.implicit = true
	return s.StartTask(start)
}

func (s *State) standing(start Start) *Task {
	if claim := s.store.Claim(s.standingKey(start.Caller, start.Role)); claim != nil {
		return s.store.Task(claim.Action)
	}
	return nil
}

// stopped reports whether a standing task was revoked or suspended before its time.
// The agent holds the very token that starts tasks, so until then it gets no other.
func (s *State) stopped(task *Task) bool {
	return task != nil && (task.Revoked || task.Suspended) && s.Now.Before(s.EndOf(task))
}

// RolesOf returns the roles whose tasks a person or workload may start.
func (h *Head) RolesOf(name string) []string {
	roles := h.Config.Roles
	return slices.DeleteFunc(slices.Sorted(maps.Keys(roles)), func(role string) bool { return !slices.Contains(roles[role].Starters, name) })
}

// HasTimeLeft reports whether a call that begins now will find the task still running.
func (h *Head) HasTimeLeft(task *Task, now time.Time) bool {
	end := h.EndOf(task)
	return now.Before(end.Add(-min(10*time.Second, end.Sub(task.Began)/2)))
}

func (s *State) standingKey(by entry.Caller, role string) action.Hash {
	return s.keyed("standing", by.Name, by.Key, role)
}
