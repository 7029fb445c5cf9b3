package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
)

func toolsCommand() *cobra.Command {
	return command("tools", "List a task's tools, as an agent", 0, 0, withToken(func(c *invocation, gate *client.Client, _ []string) error {
		tools, err := gate.Tools(c)
		if err != nil {
			return err
		}
		return c.print(tools, func() {
			var rows [][]string
			for _, t := range tools {
				rows = append(rows, []string{t.Name, t.Effect, t.Description})
			}
			c.table("", rows)
		})
	}))
}

func callCommand() *cobra.Command {
	var key string
	var wait time.Duration
	cmd := command("call TOOL [JSON]", "Call a tool, as an agent; - reads the arguments from standard input", 1, 2, withToken(func(c *invocation, gate *client.Client, args []string) (err error) {
		arguments := []byte(append(args, "{}")[1])
		if string(arguments) == "-" {
			if arguments, err = io.ReadAll(io.LimitReader(c.in, contract.MaxBytes+1)); err != nil {
				return err
			}
		}
		made, err := gate.CallOnce(c, args[0], arguments, key)
		for until := time.Now().Add(wait); err == nil && made.Pending() && time.Now().Before(until); {
			made, err = gate.Action(c, made.ID, time.Until(until))
		}
		if err != nil {
			return err
		}
		err = c.printAction(made)
		if made.Reason != nil && made.Reason.Code == string(action.MalformedRequest) {
			c.note(`Write the arguments as one JSON object, like '{"file": "INV-1.xml"}'. If your shell drops the quotes, pass - and pipe it in.`)
		}
		return err
	}))
	cmd.Flags().StringVar(&key, "idempotency-key", "", "a `key` under which repeats of this call answer the same action")
	cmd.Flags().DurationVar(&wait, "wait", 0, "wait this long for a held action to be signed and sent")
	return cmd
}
