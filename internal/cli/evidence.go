package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/cli/memory"
)

type savedEvidence struct {
	File string `json:"file"`
	// Key verifies it. An agent is not told it.
	Key string `json:"key,omitzero"`
}

// saveEvidence checks a file as its reader will. One that fails is kept all the same, since it shows what is wrong.
func (c *invocation) saveEvidence(gate *client.Client, path string, file []byte) error {
	log, err := gate.Log(c)
	if err == nil {
		err = save(path, file)
	}
	if err != nil {
		return err
	}
	if _, err := bundle.Verify(file, app.Kinds, log.Key); err != nil {
		return fmt.Errorf("%s is saved, and does NOT verify; export the log and verify that: %w", path, err)
	}
	return c.print(savedEvidence{path, log.Key}, func() {
		c.say("Saved %s. Anyone can check it, offline:", path)
		c.say("  countersign verify %q --key %s", path, log.Key)
	})
}

func receiptCommand() *cobra.Command {
	var out string
	as := func(keep func(c *invocation, gate *client.Client, path string, file []byte) error) func(*invocation, *client.Client, []string) error {
		return func(c *invocation, gate *client.Client, args []string) error {
			file, err := gate.Receipt(c, args[0])
			if err != nil {
				return err
			}
			return keep(c, gate, cmp.Or(out, args[0]+".tlog-proof"), file)
		}
	}
	cmd := command("receipt ID", "Save a proof that the log has an action's latest state", 1, 1, withKeyOrToken(as((*invocation).saveEvidence),
		as(func(c *invocation, _ *client.Client, path string, file []byte) error {
			if err := save(path, file); err != nil {
				return err
			}
			return c.print(savedEvidence{File: path}, func() { c.say("Saved %s.", path) })
		})))
	cmd.Flags().StringVarP(&out, "out", "o", "", "the new `file` (default ID.tlog-proof)")
	return cmd
}

func bundleCommand() *cobra.Command {
	var out string
	var whole bool
	cmd := command("bundle ID", "Save an action's whole story as one file that verifies alone", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		file, err := gate.Bundle(c, args[0], whole)
		if err == nil {
			err = c.saveEvidence(gate, cmp.Or(out, args[0]+".bundle"), file)
		}
		if err == nil {
			c.note("It holds the gate's configuration and hash key, so it is for an auditor. To anyone else, give a receipt.")
		}
		return err
	}))
	cmd.Flags().StringVarP(&out, "out", "o", "", "the new `file` (default ID.bundle)")
	cmd.Flags().BoolVar(&whole, "whole", false, "include what also speaks of other actions: the run's file, the task's other reads, the bank's notes")
	return cmd
}

func tokenCommand() *cobra.Command {
	return explain(command("token", "Print a bearer token, for a tool that reads the log's tiles", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		if _, err := gate.Log(c); err != nil {
			return err
		}
		session, err := gate.Session(c)
		if err != nil {
			return err
		}
		return c.print(session, func() { c.say("%s", session.Token) })
	})), `The tiles are under /v1/log/. The token lasts 15 minutes and does all that you can do but sign,
so use the key of someone under audit.readers.`)
}

func acceptCommand() *cobra.Command {
	return explain(command("accept KEY", "Go on with a new or restored gate at this URL", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		key := strings.TrimSpace(args[0])
		offered, err := gate.LogSince(c, 0)
		if err != nil {
			return err
		}
		if offered.Key != key {
			return fmt.Errorf("the gate at %s has another key than this one; nothing was accepted", gateURL())
		}
		if err := memory.Expect(key); err != nil {
			return err
		}
		log, err := gate.Log(c)
		if err != nil {
			return err
		}
		return c.print(logKey{log.Name, log.Key}, func() { c.say("The gate at %s is remembered as %s.", gateURL(), log.Name) })
	})), `Commands remember the last checkpoint that they saw of each gate, and refuse another log at
the same URL. KEY is the log key that "init" or "restore" printed; get it from whoever ran that.`)
}
