package cli

import (
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/trial"
)

// readTested compiles a configuration file, and runs its tests.
func readTested(path string) (*config.Config, error) {
	compiled, err := app.ReadConfig(path)
	if err != nil {
		return nil, err
	}
	return compiled, trial.Test(compiled, app.Kinds)
}

func checkCommand() *cobra.Command {
	var replay bool
	var period string
	cmd := command("check CONFIG", "Validate a configuration file, and run its policy tests", 1, 1, func(c *invocation, args []string) error {
		if period != "" && !replay {
			return usagef("--period goes with --replay")
		}
		if err := new(op.Duration).UnmarshalText([]byte(period)); err != nil && period != "" {
			return usagef("--period: %v", err)
		}
		compiled, err := c.readConfig(args[0])
		if err != nil {
			return err
		}
		result := checked{Valid: true, Warnings: compiled.Warnings, Tests: len(compiled.Tests.All)}
		if replay {
			err = withKey(func(c *invocation, gate *client.Client, _ []string) (err error) {
				result.Replay, err = gate.Replay(c, client.ReplayRequest{Config: string(compiled.Stored), Period: period})
				return err
			})(c, args)
		}
		if err != nil {
			return err
		}
		return c.print(result, func() {
			doc := compiled.Document
			c.say("%s is valid: %s, %s, %s", args[0], op.Count(len(doc.People), "person", "people"), op.Count(len(doc.Tools), "tool", "tools"), op.Count(len(doc.Roles), "role", "roles"))
			if result.Tests > 0 {
				c.say("%s.", op.Count(result.Tests, "test passes", "tests pass"))
			}
			if replay {
				c.describeReplay(result.Replay)
			}
		})
	})
	cmd.Flags().BoolVar(&replay, "replay", false, "ask the gate which of its recorded calls would get another verdict")
	cmd.Flags().StringVar(&period, "period", "", "replay the calls of this last `length` of time, like 24h or 30d (default 7d)")
	return cmd
}

// showReplay adds to a held change of the configuration what the gate says that it would have changed.
func (c *invocation) showReplay(gate *client.Client, d *client.Detail) {
	request, err := op.ParseRequest([]byte(d.Request))
	if err != nil || d.State != client.Held || request.Change == nil || request.Change.Config == nil {
		return
	}
	c.say("")
	report, err := gate.Replay(c, client.ReplayRequest{Action: d.ID})
	if err != nil {
		c.say("The recent calls could not be replayed: %v", err)
		return
	}
	c.say("What follows is the gate's word. Unlike the change above, it is not recomputed here, and no signature covers it.")
	c.describeReplay(report)
}

func (c *invocation) describeReplay(r *client.Replay) {
	c.say("Replayed from %s to %s. %s", when(r.From), when(r.Until), r.Summary())
	for _, caveat := range r.Caveats() {
		c.say("  %s", caveat)
	}
	for _, change := range r.Changes {
		c.say("  %s: %s", map[bool]string{true: "LAXER", false: "stricter"}[change.Widens], change)
		for _, example := range change.Examples {
			c.say("    %s  %s  %s", example.ID, when(example.Proposed), example.Title)
			c.say("      %s", example.Reason)
		}
	}
}
