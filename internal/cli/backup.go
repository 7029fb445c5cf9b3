package cli

import (
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/op"
)

func backupCommand() *cobra.Command {
	var options app.Options
	var final bool
	cmd := command("backup DIR --data DIR", "Copy a gate, even while it serves, into a new folder", 1, 1, func(c *invocation, args []string) error {
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM) // so that no partial copy is left
		defer stop()
		m, err := app.Backup(ctx, options, args[0], final)
		if err != nil {
			return err
		}
		return c.print(m, func() {
			c.say("Copied %s of %s to %s.", entries(m.Entries), m.Origin, args[0])
			if options.Seed == "" {
				c.say("It holds the log, the configuration, the lists and the gate's keys, so keep it private.")
			} else {
				c.say("It holds the log, the configuration and the lists, so keep it private. Restoring it needs today's COUNTERSIGN_SEED.")
			}
			c.say("It leaves out connectors' secrets and folders and, on purpose, the anchor and the staging folder:")
			c.say("they tell a restore what happened later, so keep them where they do not go back in time.")
			if m.Final {
				c.say("The gate is retired, and will not serve again. Next: countersign restore %s --data NEW_DIR", args[0])
			}
		})
	})
	cmd.Flags().BoolVar(&final, "final", false, "retire a stopped gate, so that the backup restores once as the same log")
	cmd.Flags().StringVar(&options.Anchor, "anchor", "", "the `folder` that serve is given as --anchor, so that restore finds it")
	return storageFlags(cmd, &options)
}

func entries(n int64) string { return op.Count(int(n), "entry", "entries") }

func restoreCommand() *cobra.Command {
	var options app.Options
	var r app.Restoring
	cmd := command("restore BACKUP --data NEW_DIR", "Make a gate from a backup, or from a data folder that serve refuses", 1, 1, func(c *invocation, args []string) error {
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
		defer stop()
		r.From = args[0]
		restored, err := app.Restore(ctx, options, r)
		if err != nil {
			return err
		}
		c.warn(restored.Warnings)
		return c.print(restored, func() { c.showRestored(restored, r.Check) })
	})
	cmd.Flags().StringVar(&options.Anchor, "anchor", "", "the old gate's `folder` of checkpoints (default: where it was at the backup)")
	cmd.Flags().StringArrayVar(&r.Revoke, "revoke", nil, "the `fingerprint` of a key that was revoked after the backup; may be repeated")
	cmd.Flags().BoolVar(&r.OldGateStopped, "old-gate-stopped", false, "go on although the anchors cannot stop every other gate of this log")
	cmd.Flags().BoolVar(&r.Check, "check", false, "check the backup and say what would happen; make nothing, and stop no gate")
	return storageFlags(explain(cmd, `The old gate stops for good. Unless the backup was made with --final, the new one is a
frozen successor with a new name and new keys, which people reconcile and then unfreeze.`), &options)
}

func (c *invocation) showRestored(r *app.Restored, check bool) {
	did := "Restored"
	if check {
		did = "The backup is sound. It would restore"
	}
	if !r.Successor {
		c.say("%s %s as the same log: nothing is lost.", did, entries(r.Entries))
		return
	}
	c.say("%s %s, up to %s, as a frozen successor.", did, entries(r.Entries), when(r.Until))
	if r.Lost > 0 {
		c.say("At least %s after that went missing.", entries(r.Lost))
	} else {
		c.say("No later entry is known of, but some may have been lost before they were anchored.")
	}
	if !check {
		c.say("Its log key, for witnesses and auditors: %s", r.Key)
		c.say("Whoever has used the old gate from the command line gives that key to `countersign audit accept`.")
	}
	c.say("")
	c.say("Serve it, and reconcile what has happened since then:")
	c.say("1. Keys. These count. Revoke any that was revoked since, and enrol again any that is missing.")
	var rows [][]string
	for _, fingerprint := range slices.Sorted(maps.Keys(r.Keys)) {
		rows = append(rows, []string{r.Keys[fingerprint], fingerprint})
	}
	slices.SortStableFunc(rows, slices.Compare)
	c.table("     ", rows)
	c.say("2. Payees and configuration. Remove and tighten again: see `countersign list show` and `countersign config show`.")
	c.say("3. Unknown outcomes: %d. Ask the bank or service about each, then `countersign settle`.", len(r.Unknown))
	for _, a := range r.Unknown {
		if a.Released {
			a.Title += " (its file left for the bank)"
		}
		c.say("     %s  %s", a.ID, a.Title)
	}
	c.say("4. Later payments. Blocked, since the staging folder has their end-to-end ids: %d.", len(r.Blocked))
	for _, reference := range r.Blocked {
		c.say("     %s", reference)
	}
	c.say("   Take any others from the bank's statement, with `countersign paid import`. The caps have forgotten them all.")
	c.say("Then run `countersign unfreeze`, and sign that. Tasks and tokens have ended.")
}
