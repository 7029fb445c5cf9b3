package config

import (
	"maps"
	"slices"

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
	c.vaultTools()
}

// vaultTools adds the tools by which people govern each vault, such as vault.pause. The vault's own
// signers may no longer be those of any tool, so it is the vault that says who must sign, and how many.
func (c *compiler) vaultTools() {
	people := slices.DeleteFunc(slices.Sorted(maps.Keys(c.doc.People)), func(name string) bool { return slices.Contains(c.Readers, name) })
	for name, settings := range sorted(c.Connectors) {
		if _, vaulted := settings.(op.Vaulted); !vaulted {
			continue
		}
		for _, operation := range []string{op.VaultUpdate, op.VaultResume, op.VaultPause} {
			use := name + "." + operation
			if tool := c.tool(c.root.At("connectors", name), use, &ToolSpec{Use: use}); tool != nil {
				tool.Own, tool.Signers, tool.Quorum = true, people, 1
			}
		}
	}
}
