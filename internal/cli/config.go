package cli

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// readConfig prints each mistake as FILE:LINE:COLUMN, which editors can follow.
func (c *invocation) readConfig(path string) (*config.Config, error) {
	compiled, err := readTested(path)
	problems, mistaken := errors.AsType[strict.Problems](err)
	if !mistaken {
		if err == nil {
			c.warn(compiled.Warnings)
		}
		return compiled, err
	}
	for _, problem := range problems {
		c.note("%s:%s", path, problem)
	}
	if c.json {
		if err := c.printJSON(checked{Problems: problems}); err != nil {
			return nil, err
		}
	}
	return nil, errStopped
}

type checked struct {
	Valid    bool            `json:"valid"`
	Problems strict.Problems `json:"problems"`
	Warnings []string        `json:"warnings"`
	Tests    int             `json:"tests,omitzero"`
	Replay   *client.Replay  `json:"replay,omitzero"`
}

func applyCommand() *cobra.Command {
	return command("apply CONFIG", "Put a configuration in force: at once if it only tightens, and otherwise once it is signed", 1, 1,
		withKey(func(c *invocation, gate *client.Client, args []string) error {
			next, err := c.readConfig(args[0])
			if err != nil {
				return err
			}
			inForce, err := gate.Config(c)
			if err != nil {
				return err
			}
			changes := op.Differences(jsontext.Value(inForce), next.Stored)
			if changes == nil {
				return c.print(struct {
					Unchanged bool `json:"unchanged"`
				}{true}, func() { c.say("%s is in force already.", args[0]) })
			}
			for _, change := range changes {
				c.note("%s", change)
			}
			return c.propose(gate, builtin.Apply, builtin.ApplyArgs{Config: string(next.Stored)})
		}))
}

func configCommand() *cobra.Command {
	return group("config", "Show the configuration, or draft one", draftCommand(),
		command("show", "Print the configuration in force, with its defaults and paths spelt out", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
			inForce, err := gate.Config(c)
			if err != nil {
				return err
			}
			return c.print(inForce, func() {
				for line := range strings.Lines(strict.ToYAML(jsontext.Value(inForce))) {
					c.say("%s", strings.TrimSuffix(line, "\n"))
				}
			})
		})),
	)
}
