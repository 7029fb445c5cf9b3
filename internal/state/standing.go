package state

import (
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// StandingTask returns the task in which a workload acts with its own token, and
// starts the next as it runs out. One that was revoked or suspended is not
// replaced before its time is up, or the workload's next call would undo that.
func (s *State) StandingTask(start Start) (*Task, error) {
	if claim := s.store.Claim(s.standingKey(start.Caller, start.Role)); claim != nil && s.mayStart(start) == nil {
		task := s.store.Task(claim.Action)
		if s.HasTimeLeft(task, s.Now) || (task.Revoked || task.Suspended) && s.Now.Before(s.EndOf(task)) {
			return task, nil
		}
	}
	start.implicit = true
	return s.StartTask(start)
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
