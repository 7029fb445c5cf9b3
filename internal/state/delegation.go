package state

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

func (in inputs) Delegate(args builtin.DelegateArgs) (*op.Change, error) {
	parent, role := in.s.taskOf(in.by), in.s.Config.Roles[args.Role]
	if parent == nil || !in.s.Now.Before(in.s.EndOf(parent)) {
		return nil, action.Because(action.WrongState, "the task that would delegate has ended")
	}
	var tools []string
	if role != nil {
		tools = slices.Sorted(maps.Keys(role.Tools))
	}
	if role == nil || slices.ContainsFunc(tools, func(name string) bool { return !in.s.Permits(Principal{Run: parent}, role.Tools[name]) }) {
		return nil, action.Because(action.NotPermitted, "role: %q is not a role that has only tools that you have", args.Role)
	}
	if reason := checkBindings(role, args.Bindings); reason != nil {
		return nil, reason
	}
	d := &op.Delegation{Parent: parent.Task, Role: args.Role, Tools: tools, Bindings: map[string]string{}, Instruction: args.Instruction, TTL: op.Duration(role.TTL), Until: parent.Ends}
	maps.Copy(d.Bindings, args.Bindings)
	for _, name := range slices.Sorted(maps.Keys(parent.Bindings)) {
		if asked, given := d.Bindings[name]; given && asked != parent.Bindings[name] {
			return nil, action.Because(action.NotPermitted, "bindings: %s is bound to %q for you, and so for whoever you delegate to", name, parent.Bindings[name])
		}
		d.Bindings[name] = parent.Bindings[name]
	}
	if args.TTL != "" {
		if err := d.TTL.UnmarshalText([]byte(args.TTL)); err != nil || d.TTL == 0 || time.Duration(d.TTL) > role.TTL {
			return nil, op.Invalid("ttl", fmt.Errorf("write a length of time up to %s, like 10m", op.Duration(role.TTL)))
		}
	}
	return &op.Change{Delegate: d}, nil
}

// delegate starts the task that a signed action asked for. It answers to the
// parent's starter, and sees the actions of no task but its like.
func (s *State) delegate(by action.ID, d *op.Delegation) *Task {
	parent := s.store.Task(d.Parent)
	started := entry.Started{Role: d.Role, By: parent.By, Ends: earlier(s.EndOf(parent), s.Now.Add(time.Duration(d.TTL))), Parent: d.Parent, Delegation: by}
	random := s.keyed("delegated", by.String())
	return s.begin(started, string(parent.Scope[:]), action.Entropy(random[:]), entry.Payload{Instruction: d.Instruction, Bindings: d.Bindings})
}

// family returns a task and all that descend from it by delegation.
func (s *State) family(id action.ID) []action.ID {
	ids := []action.ID{id}
	for i := 0; i < len(ids); i++ {
		ids = append(ids, s.log.Children(ids[i])...)
	}
	return ids
}
