package cli

import (
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

func vaultCommand() *cobra.Command {
	propose := func(operation, short string) *cobra.Command {
		return command(operation+" CONNECTOR", short, 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
			made, err := gate.Call(c, args[0]+"."+operation, []byte("{}"))
			if err != nil {
				return err
			}
			if err = c.printAction(made); made.State == client.Held && !c.json {
				c.note("Next: sign it with a passkey, at %s", made.URL)
			}
			return err
		}))
	}
	return group("vault", "Govern a vault on a chain",
		propose(op.VaultUpdate, "Propose to give the vault the gate's signers, payees and caps"),
		propose(op.VaultPause, "Propose to pause it, which any one of its signers can sign"),
		propose(op.VaultResume, "Propose to end its pause, and update it"),
	)
}
