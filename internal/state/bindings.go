package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// IdleBindings names, in order, the task's bindings that can stop no call of its role.
// They still keep its actions apart from other tasks'.
func (h *Head) IdleBindings(task *Task) []string {
	role := h.Config.Roles[task.Role]
	if role == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(task.Bindings)), func(name string) bool { return narrows(role, name) })
}

func narrows(role *config.Role, name string) bool {
	for _, tool := range role.Tools {
		readsBindings := func(rule config.Rule) bool { return rule.Condition.ReadsBindings() }
		if binds(tool, name) || slices.ContainsFunc(tool.Rules, readsBindings) {
			return true
		}
	}
	return false
}

func binds(tool *config.Tool, name string) bool {
	return tool.Contract.Declares(name) || name == config.BySupplier && tool.Account != "" || closedBy(tool, name)
}

// closedBy reports whether a binding must hold for a tool whose calls cannot carry it.
func closedBy(tool *config.Tool, name string) bool {
	return name != "" && name == tool.Operation.BoundBy && !tool.Contract.Declares(name)
}

// checkBindings refuses a name that is a slip of the pen for one that would have narrowed the task.
func checkBindings(role *config.Role, bindings map[string]string) *action.Reason {
	const most, longest = 32, 256
	if len(bindings) > most {
		return action.Because(action.InvalidArgument, "bindings: a task has at most %d", most)
	}
	bindable := map[string]bool{}
	for _, tool := range role.Tools {
		for _, name := range append(tool.Contract.Names(), config.BySupplier, tool.Operation.BoundBy) {
			bindable[name] = bindable[name] || binds(tool, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		if value := bindings[name]; name == "" || value == "" || max(len(name), len(value)) > longest {
			return action.Because(action.InvalidArgument, "bindings: %.64q needs a name and a value of 1 to %d bytes", name, longest)
		}
		var meant []string
		for other, ok := range bindable {
			if ok && levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other)) <= len(other)/4 {
				meant = append(meant, other)
			}
		}
		if meant != nil && !bindable[name] {
			return action.Because(action.InvalidArgument, "bindings: %q would narrow nothing; %s", name, strict.Choices(meant))
		}
	}
	return nil
}

// withinBindings denies a request that does not carry each bound value that its tool could carry.
func withinBindings(task *Task, tool *config.Tool, request *op.Request) *action.Reason {
	if task == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(task.Bindings)) {
		if !binds(tool, name) {
			continue
		}
		if closedBy(tool, name) {
			return action.Because(action.NotPermitted, "%s: this task is bound to %q, and %s reaches beyond it", name, task.Bindings[name], tool.Name)
		}
		values, scalars := contract.Values(request.Args, name)
		fold := func(value string) string { return value }
		switch {
		case name == config.BySupplier:
			if fold = op.FoldName; request.Payment != nil {
				values = []string{request.Payment.Supplier}
			}
		case name == "iban":
			fold = iban.Compact
		case name == "wallet":
			fold = wallet.Normalize
		case name == "invoice" && request.Payment != nil:
			fold = op.FoldInvoice
		}
		bound := fold(task.Bindings[name])
		if !scalars || len(values) == 0 || slices.ContainsFunc(values, func(v string) bool { return fold(v) != bound }) {
			return action.Because(action.NotPermitted, "%s: this task is bound to %q; give that value, and no other", name, task.Bindings[name])
		}
	}
	return nil
}
