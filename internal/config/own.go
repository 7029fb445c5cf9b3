package config

import (
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/op"
)

// ownTools adds the tools by which people govern the gate, such as gate.freeze
// and gate.list_add.payees. The dot keeps them apart from every configured name.
func (c *compiler) ownTools() {
	readByRules := map[string]bool{}
	for _, tool := range c.Tools {
		for _, rule := range tool.Rules {
			for _, list := range rule.Condition.Lists() {
				readByRules[list] = true
			}
		}
	}
	add := func(operation, list string) *Tool {
		spec := ToolSpec{Use: builtin.Name + "." + operation}
		name := spec.Use
		if list != "" {
			name += "." + list
			spec.With, _ = op.Encode(builtin.ListTool{List: list}) // a list's name always encodes
		}
		tool := c.tool(c.root.At("lists", list), name, &spec)
		if tool == nil {
			return new(Tool) // the problem has been reported
		}
		tool.Own = true
		return tool
	}
	for _, operation := range []string{builtin.Freeze, builtin.Unfreeze, builtin.Settle, builtin.Override, builtin.PaidImport, builtin.Erase, builtin.RotateKeys, builtin.Apply, builtin.Invite, builtin.Enrol, builtin.RevokeKey} {
		add(operation, "")
	}
	recovery := add(builtin.Recover, "")
	recovery.Signers, recovery.Quorum = []string{Recovery}, 1
	recovery.Delay, recovery.SignWithin = builtin.VetoPeriod, builtin.VetoPeriod+defaultSignWithin
	for list := range c.doc.Lists {
		add(builtin.ListAdd, list)
		add(builtin.ListImport, list)
		// A rule may use a list to forbid, and then taking an entry away widens access.
		add(builtin.ListRemove, list).Tightens = !readByRules[list]
	}
}
