package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/cli/memory"
	"github.com/countersign-gate/countersign/internal/op"
)

type logKey struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

func auditCommand() *cobra.Command {
	withLog := func(show func(*invocation, *client.Log) error) func(*invocation, []string) error {
		return withKey(func(c *invocation, gate *client.Client, _ []string) error {
			log, err := gate.Log(c)
			if err != nil {
				return err
			}
			return show(c, log)
		})
	}
	return group("audit", "Get evidence from the log, and look after it",
		command("key", "Print the key that verifies the log", 0, 0, withLog(func(c *invocation, log *client.Log) error {
			return c.print(logKey{log.Name, log.Key}, func() { c.say("%s", log.Key) })
		})),
		command("checkpoint", "Print a signed checkpoint; keep it where the gate cannot reach", 0, 0, withLog(func(c *invocation, log *client.Log) error {
			if _, err := audit.Open([]byte(log.Checkpoint), log.Key); err != nil {
				return fmt.Errorf("the gate's checkpoint: %w", err)
			}
			return c.print(log, func() {
				for line := range strings.Lines(log.Checkpoint) {
					c.say("%s", strings.TrimSuffix(line, "\n"))
				}
			})
		})),
		command("export DIR", "Write the whole log into a new folder", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
			log, err := gate.Export(c, args[0])
			var contradiction error
			if errors.Is(err, memory.ErrContradiction) { // the export is the evidence
				contradiction, gate.Memory = err, nil
				log, err = gate.Export(c, args[0])
			}
			if err == nil {
				err = c.print(log, func() { c.say("Exported %s to %s.", op.Count(int(log.Size), "entry", "entries"), args[0]) })
			}
			return errors.Join(err, contradiction)
		})),
		receiptCommand(), bundleCommand(), tokenCommand(), acceptCommand(), eraseCommand(), tailCommand(), rotateCommand(),
	)
}
