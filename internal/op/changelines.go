package op

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/iban"
)

func (c *Change) title() string {
	switch {
	case c.Add != nil && len(c.Add.Rows) == 1 && c.Add.Rows[0].Retires != "":
		row := c.Add.Rows[0]
		return fmt.Sprintf("Change the %s of %s to %s", row.Kind(), row.Fields["supplier"], iban.Group(row.Key))
	case c.Add != nil:
		return fmt.Sprintf("Add %s to the list %s", c.Add.subject(), c.Add.List)
	case c.Remove != nil:
		return fmt.Sprintf("Remove %s from the list %s", c.Remove.subject(), c.Remove.List)
	case c.Freeze != nil:
		return "Freeze the gate"
	case c.Unfreeze != nil && c.Unfreeze.AtRail:
		return "Unfreeze the rail"
	case c.Unfreeze != nil && c.Unfreeze.Restored != nil:
		return "Put a gate that was restored from a backup back into service"
	case c.Unfreeze != nil:
		return "Unfreeze the gate"
	case c.Settle != nil:
		return fmt.Sprintf("Settle %s as %s", Count(len(c.Settle.Actions), "action", "actions"), c.Settle.Outcome)
	case c.Override != nil:
		first := c.Override.Parts[0]
		return fmt.Sprintf("Allow %s of invoice %s to %s", Count(len(c.Override.Parts), "separate payment", "separate payments"), first.Invoice, first.Name)
	case c.Paid != nil:
		return fmt.Sprintf("Record %s as paid already", Count(len(c.Paid.Invoices), "invoice", "invoices"))
	case c.Erase != nil:
		return c.Erase.title()
	case c.Rotate != nil:
		return "Replace the keys that sign the log and tokens"
	case c.Config != nil:
		changes := Differences(c.Config.Before, c.Config.After)
		if len(changes) == 1 {
			return Abbreviate(changes[0], 160)
		}
		return fmt.Sprintf("Make %d changes to the configuration", len(changes))
	case c.Invite != nil:
		return "Invite " + c.Invite.Person + " to enrol a passkey"
	case c.Enrol != nil:
		return "Enrol a key for " + c.Enrol.Person
	case c.Recover != nil:
		return "Replace all keys of " + c.Recover.Person + ", by the recovery key"
	case c.Revoke != nil:
		return "Revoke a key of " + c.Revoke.Holder
	case c.Delegate != nil:
		return "Give another agent a task of the role " + c.Delegate.Role
	}
	return "Change nothing"
}

func (c *Change) lines() (lines []Line) {
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, Line{label, value})
		}
	}
	addFields := func(prefix string, fields map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			add(prefix+name, iban.Group(fields[name]))
		}
	}
	switch list, key := cmp.Or(c.Add, c.Remove), cmp.Or(c.Enrol, c.Recover); {
	case list != nil:
		add("list", list.List)
		for _, row := range list.Rows {
			addFields("", row.Fields)
			addFields("replaces ", row.Replaces)
			add("old account, which goes", iban.Group(row.Retires))
			for _, account := range row.Follows {
				if account != row.Retires {
					add("old account, which stays", iban.Group(account))
				}
			}
		}
	case c.Freeze != nil:
		add("because", c.Freeze.Because)
	case c.Unfreeze != nil:
		add("ends freeze", c.Unfreeze.Freeze.String())
		if r := c.Unfreeze.Restored; r != nil {
			add("restored", fmt.Sprintf("the backup had %d entries; later ones known to be lost: %d, and there may be more", r.Kept, r.Lost))
			add("check first", "keys revoked, payees removed and payments made since the backup, which the gate has forgotten")
		}
	case c.Settle != nil:
		for _, a := range c.Settle.Actions {
			add(a.ID.String(), a.Title)
		}
	case c.Override != nil:
		first := c.Override.Parts[0]
		lines = []Line{{"payee", first.Name}, {"account", iban.Group(first.To)}, {"invoice", first.Invoice}, {"from account", iban.Group(first.From)}}
		for _, part := range c.Override.Parts {
			add(fmt.Sprint("part ", part.Part), part.Amount.Grouped())
		}
		add("because", c.Override.Because)
	case c.Paid != nil:
		add("from account", iban.Group(c.Paid.From))
		for _, paid := range c.Paid.Invoices {
			add("invoice "+paid.Invoice, strings.TrimSpace(paid.Supplier+" "+iban.Group(paid.IBAN)))
		}
	case c.Erase != nil:
		return c.Erase.lines()
	case c.Rotate != nil:
		return c.Rotate.lines()
	case c.Config != nil:
		for _, change := range Differences(c.Config.Before, c.Config.After) {
			add("change", change)
		}
	case key != nil:
		add("person", key.Person)
		add("ssh key", key.SSH)
		if key.Passkey != nil {
			add("fingerprint", key.Passkey.Fingerprint())
			add("kind", map[bool]string{true: "passkey, bound to one device", false: "passkey, synced between devices"}[key.Passkey.DeviceBound])
		}
		add("label, as typed", key.Label)
	case c.Revoke != nil:
		add("key", c.Revoke.Key)
	case c.Delegate != nil:
		d := c.Delegate
		add("role", d.Role)
		add("tools", strings.Join(d.Tools, ", "))
		addFields("bound to ", d.Bindings)
		add("lasts", fmt.Sprintf("%s, and not past %s", d.TTL, d.Until.Format(time.RFC3339)))
		add("from task", d.Parent.String())
		add("instruction, by the agent", d.Instruction)
	}
	return lines
}

func (c *ListChange) subject() string {
	if len(c.Rows) != 1 {
		return Count(len(c.Rows), "entry", "entries")
	}
	if row := c.Rows[0]; row.Fields["name"] != "" && row.Fields["name"] != row.Key {
		return fmt.Sprintf("%s (%s)", row.Fields["name"], iban.Group(row.Key))
	}
	return iban.Group(c.Rows[0].Key)
}
