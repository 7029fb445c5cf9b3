package state

import (
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// isStrike tells a try at what the task may not do from a slip, a full cap, a
// repeat of what is paid, or a question to a door that only decides.
func isStrike(p *entry.Proposed) bool {
	forbidden := p.Code == action.NotPermitted || p.Code == action.UnexpectedField || p.Code == action.NotOnList || p.Code == action.Rule
	return forbidden && p.By.IsAgent() && !p.DecideOnly
}

func (s *State) suspendIfPersistent(id action.ID) {
	if task := s.store.Task(id); !task.Suspended && task.Strikes >= s.Config.Roles[task.Role].SuspendAfter {
		for _, id := range s.family(id) {
			s.record(entry.Facts{Suspended: &entry.TaskEvent{Task: id}}, entry.Payload{})
		}
	}
}
