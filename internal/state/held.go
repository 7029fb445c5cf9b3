package state

import "github.com/countersign-gate/countersign/internal/action"

// MaxHeld is how many of one task's actions may wait for signatures, so that it cannot bury those of the others.
const MaxHeld = 2000

func tooManyHeld(task *Task) *action.Reason {
	if task == nil || task.Held < MaxHeld {
		return nil
	}
	return action.Because(action.TooManyRequests, "%d of this task's actions are waiting for signatures, which is the limit; withdraw some, or wait until people have decided", task.Held)
}

func (s *State) countHeld(before, a *Action) error {
	was, is := before != nil && before.State == action.Held, a.State == action.Held
	if was == is || s.taskOf(a.Proposed.By) == nil {
		return nil
	}
	return s.editTask(a.Proposed.By.Task, func(t *Task) {
		if is {
			t.Held++
		} else {
			t.Held--
		}
	})
}
