package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
)

func runCommand() *cobra.Command {
	cancel := command("cancel RUN", "Propose that a run never reached the bank", 1, 1, withKey(cancelRun))
	return explain(group("run", "Show, download and cancel the files of payments for the bank",
		runListCommand(), command("show RUN", "Show a run's file and payments", 1, 1, withKey(showRun)), downloadCommand(),
		explain(cancel, `The file is taken out of the outbox at once. When the proposal is signed, its payments
are failed and their invoices can be paid again. The gate cannot call a file back from
the bank, so first make sure that nobody has uploaded it.`),
	), `A run is the payments that one signature completed, in one file. They are "submitted"
until the bank's answer comes in by "countersign statement import".`)
}

func cancelRun(c *invocation, gate *client.Client, args []string) error {
	run, err := gate.Run(c, args[0])
	if err != nil {
		c.pointToRails(gate)
		return err
	}
	made, err := gate.CancelRun(c, run.ID)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Reason.Code == string(action.NotFound) {
		// Only a rail knows a run and cannot cancel it.
		if run.Heard {
			return errors.New("the bank has had this run, or some of it is settled; ask the bank to stop the rest, then run `countersign settle` at the gate")
		}
		var ids []string
		for _, payment := range run.Payments {
			ids = append(ids, payment.ID)
		}
		return fmt.Errorf("a rail's run is cancelled by signature at the gate; with COUNTERSIGN_URL set to the gate, run:\ncountersign settle --as failed %s", strings.Join(ids, " "))
	} else if err != nil {
		return err
	}
	defer c.suggestSigningOne(made)
	return c.printAction(made)
}

// pointToRails says where else runs and statements are kept.
func (c *invocation) pointToRails(gate *client.Client) {
	config, _ := c.configured(gate) // it is only a hint
	for _, name := range slices.Sorted(maps.Keys(config.Connectors)) {
		if rail := config.Connectors[name].Rail; rail != "" && rail != strings.TrimSuffix(gateURL(), "/") {
			c.note("The runs and statements of %s are at its rail: COUNTERSIGN_URL=%s", name, rail)
		}
	}
}

func runListCommand() *cobra.Command {
	var limit int
	cmd := command("list", "List runs, newest first", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		if limit < 0 {
			return usagef("--limit cannot be negative; 0 lists all")
		}
		runs, err := gate.Runs(c, limit)
		if err != nil {
			return err
		}
		defer c.pointToRails(gate)
		if limit > 0 && len(runs) == limit {
			defer c.note("These are the newest %d; --limit 0 lists all.", limit)
		}
		return c.print(runs, func() {
			if len(runs) == 0 {
				c.say("No file has been written here for a bank.")
				return
			}
			rows := [][]string{{"RUN", "WRITTEN", "CONNECTOR", "CONTROL SUM", "PAYMENTS"}}
			for _, run := range runs {
				rows = append(rows, []string{run.ID, when(run.Written), run.Connector, cmp.Or(run.File, &client.RunFile{}).Sum, progress(&run)})
			}
			c.table("", rows)
		})
	}))
	cmd.Flags().IntVar(&limit, "limit", 20, "list at most this `many`; 0 for all")
	return cmd
}

func progress(run *client.Run) string {
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(run.States)) {
		parts = append(parts, fmt.Sprint(run.States[state], " ", state))
	}
	switch {
	case run.Heard && run.States[client.Submitted] > 0:
		parts = append(parts, "waiting for a statement")
	case run.Heard:
	case run.File != nil && run.File.InOutbox:
		parts = append(parts, "still in the outbox")
	default:
		parts = append(parts, "no word from the bank")
	}
	return strings.Join(parts, ", ")
}

func fileRows(path string, f *client.RunFile) [][]string {
	return [][]string{{"file", path}, {"sha256", f.SHA256}, {"count", fmt.Sprint(f.Count)}, {"control sum", f.Sum}}
}

func showRun(c *invocation, gate *client.Client, args []string) error {
	run, err := gate.Run(c, args[0])
	if err != nil {
		c.pointToRails(gate)
		return err
	}
	return c.print(run, func() {
		c.say("Run %s of %s, written %s: %s", run.ID, run.Connector, when(run.Written), progress(run))
		if run.File != nil {
			c.table("  ", fileRows(run.File.Name, run.File))
		}
		rows := [][]string{{"ID", "STATE", "WHAT"}}
		for _, p := range run.Payments {
			if p.Reason != nil && p.State != client.Submitted && p.State != client.Succeeded {
				p.Title += " (" + p.Reason.Message + ")"
			}
			rows = append(rows, []string{p.ID, p.State, p.Title})
		}
		c.say("")
		c.table("", rows)
	})
}

func downloadCommand() *cobra.Command {
	var path string
	cmd := command("download RUN", "Save a run's file, to upload to the bank", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		run, err := gate.Run(c, args[0])
		if err != nil {
			c.pointToRails(gate)
			return err
		}
		content, err := gate.Download(c, run)
		if err != nil {
			return err
		}
		path = cmp.Or(path, filepath.Base(run.File.Name))
		if err := save(path, content); err != nil {
			return err
		}
		if run.File.InOutbox {
			c.warn([]string{"the same file is in the outbox; if a program uploads from there, do not upload this copy too"})
		} else {
			c.warn([]string{"the file has left the outbox, so the bank may have it already; check before you upload this copy"})
		}
		return c.print(struct {
			Path string `json:"path"`
			*client.RunFile
		}{path, run.File}, func() {
			c.table("", fileRows(path, run.File))
			c.note("Next: upload it once, check that the bank shows this count and sum, and later run `countersign statement import FILE`")
		})
	}))
	cmd.Flags().StringVarP(&path, "output", "o", "", "the new `file` (default: the run's own name, in this folder)")
	return explain(cmd, `It is for someone who signs these payments. The hash of what arrives is checked, and no
file is overwritten. Once the bank has answered, the gate no longer hands the file out.`)
}
