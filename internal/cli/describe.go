package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

// describe leads with the request itself, and sets the agent's words apart at the end.
func (c *invocation) describe(d *client.Detail) {
	c.say("%s", d.Title)
	var rows [][]string
	add := func(label, value string) {
		if value != "" {
			rows = append(rows, []string{label, value})
		}
	}
	for _, line := range d.Lines {
		rows = append(rows, []string{strings.ReplaceAll(line.Label, "_", " "), line.Value})
	}
	add("arguments", d.Arguments)
	describeSource(d, add)
	add("action", strings.TrimSuffix(fmt.Sprintf("%s, %s, %s", d.ID, d.Tool, d.Effect), ", "))
	if t := d.Task; t != nil {
		add("proposed by", fmt.Sprintf("the agent of task %s (role %s, started by %s), %s", t.ID, t.Role, t.Starter, when(d.Proposed)))
		add("instruction", t.Instruction)
		add("bound to", joinPairs(t.Bindings))
	} else {
		add("proposed by", d.By+", "+when(d.Proposed))
	}
	add("caller's ids", joinPairs(d.Context))
	for _, source := range d.Sources {
		add("it had read", source.Tool+" "+source.Arguments)
	}
	describeOrigins(d, add)
	if h := d.Hold; h != nil {
		add("needs", fmt.Sprintf("%d of %s, by %s", h.Quorum, strings.Join(h.Signers, ", "), when(h.Deadline)))
		if h.NotAlone != "" {
			add("and", h.NotAlone+" alone is not enough, having alone signed this account onto the list")
		}
		if h.DeviceBound {
			add("and", "keys that are bound to one device")
		}
		add("signed by", strings.Join(h.SignedBy, ", "))
		if !h.Matures.IsZero() {
			add("takes effect", when(h.Matures)+", unless someone else refuses it")
		}
	}
	for _, alarm := range d.Alarms {
		add("SERIOUS", alarm)
	}
	for _, warning := range d.Warnings {
		if !slices.Contains(d.Alarms, warning) {
			add("warning", warning)
		}
	}
	if d.Note != "" {
		add("the agent says", fmt.Sprintf("%q (its own words; nothing vouches for them)", d.Note))
	}
	c.table("  ", rows)
}

// describeOrigins gives only the first few, which are the least trusted, so that the request stays on the screen.
func describeOrigins(d *client.Detail, add func(label, value string)) {
	const most = 6
	for _, o := range d.Origins[:min(len(d.Origins), most)] {
		words := fmt.Sprintf("%s %q %s", o.Argument, op.Abbreviate(o.Value, 80), o.Says)
		if o.Action != "" {
			words += " (action " + o.Action + ")"
		}
		add("origin", words)
	}
	if len(d.Origins) > most {
		add("origin", fmt.Sprintf("and %d more; `countersign show %s --json` has all", len(d.Origins)-most, d.ID))
	}
}
