package cli

import (
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/op"
)

func taskCommand() *cobra.Command {
	return group("task", "Start, renew, list and revoke tasks", taskStartCommand(), taskRenewCommand(), taskListCommand(), taskRevokeCommand())
}

func taskStartCommand() *cobra.Command {
	var request client.TaskRequest
	var bindings []string
	cmd := command("start ROLE", "Start a task, and print its token", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		if err := readTaskFlags(&request, bindings); err != nil {
			return err
		}
		request.Role = args[0]
		return c.printGrant(gate.StartTask(c, request))
	}))
	cmd.Flags().StringVar(&request.TTL, "ttl", "", "end the task after this `time`, like 10m (default: the role's ttl)")
	cmd.Flags().StringArrayVar(&bindings, "bind", nil, "narrow the task to calls with `KEY=VALUE`, like supplier=Northwind; may be repeated")
	cmd.Flags().StringVar(&request.Instruction, "instruction", "", "the `text` of what the task is for, which signers and rules see")
	return cmd
}

// readTaskFlags checks --ttl, and puts each --bind into the request.
func readTaskFlags(request *client.TaskRequest, bindings []string) (err error) {
	if err := new(op.Duration).UnmarshalText([]byte(request.TTL)); err != nil && request.TTL != "" {
		return usagef("--ttl: %w", err)
	}
	request.Bindings, err = pairs(bindings)
	return err
}

func taskRenewCommand() *cobra.Command {
	renew := func(c *invocation, gate *client.Client, args []string) error {
		return c.printGrant(gate.RenewTask(c, args[0]))
	}
	return command("renew ID", "Print a fresh token for a task that you started or, as an agent, delegated", 1, 1, withKeyOrToken(renew, renew))
}

// printGrant puts only the token on standard output, so that a shell can capture it.
func (c *invocation) printGrant(grant *client.Grant, err error) error {
	if err != nil {
		return err
	}
	return c.print(grant, func() {
		c.say("%s", grant.Token)
		c.note("Task %s ends %s. This token lasts until %s.", grant.ID, when(grant.Ends), when(grant.Expires))
		c.warn(grant.Warnings)
	})
}

func taskListCommand() *cobra.Command {
	var all bool
	cmd := command("list", "List the tasks whose time has not run out", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		tasks, err := gate.Tasks(c, all)
		if err != nil {
			return err
		}
		return c.print(tasks, func() {
			rows := [][]string{{"ID", "ROLE", "STARTER", "STATE", "ENDS", "BINDINGS"}}
			for _, t := range tasks {
				rows = append(rows, []string{t.ID, t.Role, t.Starter, t.State, when(t.Ends), joinPairs(t.Bindings)})
			}
			c.table("", rows)
		})
	}))
	cmd.Flags().BoolVar(&all, "all", false, "include those that have ended; the newest 1,000 are listed")
	return cmd
}

func taskRevokeCommand() *cobra.Command {
	return command("revoke ID", "End a task at once, and cancel its held actions", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		task, err := gate.RevokeTask(c, args[0])
		if err != nil {
			return err
		}
		return c.print(task, func() { c.say("Task %s is revoked.", task.ID) })
	}))
}
