package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

func pendingCommand() *cobra.Command {
	return command("pending", "List the actions that wait for a signature, oldest first", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		held, err := gate.Actions(c, client.Filter{States: []string{client.Held}})
		if err != nil {
			return err
		}
		slices.Reverse(held)
		return c.print(held, func() {
			if len(held) == 0 {
				c.say("Nothing waits for a signature.")
				return
			}
			rows := [][]string{{"ID", "TOOL", "SIGNED", "SIGN BY", "WHAT"}}
			for _, d := range held {
				if notes := sourceNotes(&d); notes != nil {
					d.Title += " (" + strings.Join(notes, "; ") + ")"
				}
				if len(d.Alarms) > 0 {
					d.Title += " (SERIOUS WARNING: sign by itself)"
				}
				if !d.Hold.Matures.IsZero() {
					d.Title += " (TAKES EFFECT " + when(d.Hold.Matures) + ", unless someone else refuses it)"
				}
				rows = append(rows, []string{d.ID, d.Tool, fmt.Sprintf("%d of %d", len(d.Hold.SignedBy), d.Hold.Quorum), when(d.Hold.Deadline), d.Title})
			}
			c.table("", rows)
		})
	}))
}

func actionsCommand() *cobra.Command {
	var filter client.Filter
	var csv string
	cmd := command("actions", "Search the actions, newest first, by person, payee, tool, state or time", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		if filter.Limit < 0 {
			return usagef("--limit cannot be negative; 0 lists all")
		}
		if export := func(w io.Writer) error { return gate.ExportActions(c, filter, w) }; csv == "-" {
			return export(c.out)
		} else if csv != "" {
			return create(csv, export)
		}
		actions, err := gate.Actions(c, filter)
		if err != nil {
			return err
		}
		if filter.Limit > 0 && len(actions) == filter.Limit {
			defer c.note("These are the newest %d; --limit 0 lists all.", filter.Limit)
		}
		return c.print(actions, func() {
			rows := [][]string{{"ID", "PROPOSED", "TOOL", "STATE", "WHAT"}}
			for _, d := range actions {
				state := d.State
				if d.State == client.Denied && d.Reason != nil {
					state += ": " + d.Reason.Code
				}
				rows = append(rows, []string{d.ID, when(d.Proposed), op.Abbreviate(d.Tool, 40), state, d.Title})
			}
			c.table("", rows)
		})
	}))
	cmd.Flags().StringSliceVar(&filter.States, "state", nil, "only these `states`, like denied or submitted,unknown")
	cmd.Flags().StringVar(&filter.Task, "task", "", "only the task with this `id`")
	cmd.Flags().IntVar(&filter.Limit, "limit", 100, "list at most this `many`; 0 for all")
	cmd.Flags().StringVar(&filter.Tool, "tool", "", "only the tool with this `name`")
	cmd.Flags().StringVar(&filter.Person, "person", "", "only what the person or workload with this `name` started, proposed or signed")
	cmd.Flags().StringVar(&filter.Payee, "payee", "", "only this payee: an IBAN, or part of a `name`")
	cmd.Flags().StringVar(&filter.Text, "text", "", "only what was held or denied, or changed the gate, and has these `words`")
	cmd.Flags().StringVar(&filter.From, "from", "", "proposed at this `time` or later, in UTC: like 2027-01-31, 2027-01, yesterday or 7d")
	cmd.Flags().StringVar(&filter.To, "to", "", "proposed up to the end of this `time`")
	cmd.Flags().StringVar(&csv, "csv", "", "write all that match to this new `file`, for a spreadsheet; - is standard output")
	cmd.MarkFlagsMutuallyExclusive("csv", "limit")
	return cmd
}

func showCommand() *cobra.Command {
	var sourcePath string
	asPerson := func(c *invocation, gate *client.Client, args []string) error {
		d, err := gate.Detail(c, args[0])
		if err == nil && sourcePath != "" {
			err = c.saveSource(gate, d, sourcePath)
		}
		if err != nil {
			return err
		}
		if c.json {
			return c.printJSON(d)
		}
		c.describe(d)
		c.showReplay(gate, d)
		c.say("")
		c.say("%s", summary(&d.Action))
		var rows [][]string
		for _, e := range d.History {
			rows = append(rows, []string{fmt.Sprint("entry ", e.Index), when(e.Time), strings.TrimSuffix(e.What+", by "+e.By, ", by ")})
		}
		if c.table("  ", rows); d.Result == nil {
			return nil
		}
		return c.printJSON(d.Result)
	}
	asAgent := func(c *invocation, gate *client.Client, args []string) error {
		if sourcePath != "" {
			return usagef("--source is for people; set COUNTERSIGN_KEY")
		}
		found, err := gate.Action(c, args[0], 0)
		if err != nil {
			return err
		}
		return c.printAction(found)
	}
	cmd := command("show ID", "Show one action", 1, 1, withKeyOrToken(asPerson, asAgent))
	cmd.Flags().StringVar(&sourcePath, "source", "", "save the invoice that the gate read for this payment, as it was then, in this new `file`")
	return cmd
}
