package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/cli/bridge"
)

func connectCommand() *cobra.Command {
	var task client.TaskRequest
	var bindings []string
	cmd := command("connect ROLE", "Offer a role's tools to an MCP client over stdio, as a workload", 1, 1, func(c *invocation, args []string) error {
		if c.json {
			return usagef("connect prints only MCP messages, so it takes no --json")
		}
		if err := readTaskFlags(&task, bindings); err != nil {
			return err
		}
		if err := checkGateURL(); err != nil {
			return err
		}
		key, err := workloadKey(os.Getenv("COUNTERSIGN_KEY"))
		if err != nil {
			return err
		}
		task.Role = args[0]
		// The least patient clients wait five seconds.
		return bridge.Run(c, bridge.Options{URL: gateURL(), Key: key, Task: task, Patience: 3 * time.Second, Note: c.note}, c.in, c.out)
	})
	cmd.Flags().StringVar(&task.TTL, "ttl", "", "end each task after this `time`, like 10m (default: the role's ttl)")
	cmd.Flags().StringArrayVar(&bindings, "bind", nil, "narrow the tasks to calls with `KEY=VALUE`; may be repeated")
	cmd.Flags().StringVar(&task.Instruction, "instruction", "", "the `text` of what the tasks are for, which signers and rules see")
	return cmd
}

// workloadKey takes only a plain key, since ssh-keygen would ask for a passphrase on the protocol's stream.
func workloadKey(path string) (client.Key, error) {
	if path == "" {
		return nil, usagef("set COUNTERSIGN_KEY to a workload's SSH key file")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, usagef("COUNTERSIGN_KEY: %w", err)
	}
	signer, err := ssh.ParsePrivateKey(content)
	if err != nil {
		return nil, usagef("COUNTERSIGN_KEY: %s is not a private key that works unattended; give a workload's key with no passphrase, never a person's", path)
	}
	return client.SignerKey(signer), nil
}
