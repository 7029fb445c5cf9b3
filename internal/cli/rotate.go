package cli

import (
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
)

func rotateCommand() *cobra.Command {
	cmd := command("rotate", "Have the gate make a new log key and token key, and propose them", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		made, err := gate.RotateKeys(c)
		if err != nil {
			return err
		}
		err = c.printAction(made)
		c.suggestSigningOne(made)
		return err
	}))
	return explain(cmd, `Once that is signed, every token, console session and enrolment link ends, and the old
seed is destroyed. Tasks go on once their starters renew their tokens. Give witnesses the
new key from "countersign audit key", and take a new backup.`)
}
