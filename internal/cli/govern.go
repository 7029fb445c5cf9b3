package cli

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
)

// callOwn calls one of the gate's own tools. People's changes take the same road as an agent's calls.
func (c *invocation) callOwn(gate *client.Client, operation string, args any) (*client.Action, error) {
	arguments, err := json.Marshal(args)
	if err != nil {
		return nil, usagef("the arguments are not UTF-8 text")
	}
	return gate.Call(c, builtin.Name+"."+operation, arguments)
}

func (c *invocation) propose(gate *client.Client, operation string, args any) error {
	made, err := c.callOwn(gate, operation, args)
	if err != nil {
		return err
	}
	err = c.printAction(made)
	if _, list, onList := strings.Cut(operation, "."); onList && made.Reason != nil && made.Reason.Code == string(action.NotPermitted) {
		if _, cause := gate.List(c, list); cause != nil {
			return cause // the denial speaks of a tool, and the person named a list
		}
	}
	c.suggestSigningOne(made)
	return err
}

func (c *invocation) suggestSigningOne(made *client.Action) {
	if made.State == client.Held && !c.json {
		c.note("Next: countersign sign %s", made.ID)
	}
}

func listCommand() *cobra.Command {
	change := func(operation string) func(*invocation, []string) error {
		return withKey(func(c *invocation, gate *client.Client, args []string) error {
			fields, err := pairs(args[1:])
			if err != nil {
				return err
			}
			return c.propose(gate, operation+"."+args[0], fields)
		})
	}
	return group("list", "Change and show lists, such as the payees",
		command("add LIST KEY=VALUE...", "Propose an entry, like: add payees iban=DE89… name=Northwind", 2, -1, change(builtin.ListAdd)),
		command("remove LIST KEY=VALUE", "Remove an entry, like: remove payees iban=DE89…", 2, 2, change(builtin.ListRemove)),
		command("import LIST FILE", "Propose every row of a CSV file, to be signed once", 2, 2, withKey(importList)),
		command("show LIST", "Show a list's entries", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
			entries, err := gate.List(c, args[0])
			if err != nil {
				return err
			}
			return c.print(entries, func() {
				rows := [][]string{{"USABLE FROM", "ENTRY"}}
				for _, e := range entries {
					rows = append(rows, []string{when(e.UsableFrom), joinPairs(e.Fields)})
				}
				c.table("", rows)
			})
		})),
	)
}

func freezeCommand() *cobra.Command {
	var args struct {
		Because string `json:"because,omitzero"`
	}
	cmd := command("freeze", "Stop everything that is not yet running", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		return c.propose(gate, builtin.Freeze, args)
	}))
	cmd.Flags().StringVar(&args.Because, "because", "", "the reason, as `text` for the log")
	return cmd
}

func unfreezeCommand() *cobra.Command {
	var args builtin.UnfreezeArgs
	cmd := command("unfreeze", "Propose to end the freeze", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		return c.propose(gate, builtin.Unfreeze, args)
	}))
	cmd.Flags().StringVar(&args.RailFreeze, "rail", "", "end the freeze with this `id` at a rail, which names it when it refuses a payment")
	return explain(cmd, `A freeze that someone made at a rail is ended at the gate too, with --rail. The gate
passes the signed action on, and the rail checks its signatures itself.`)
}

func settleCommand() *cobra.Command {
	var args struct {
		Actions []string `json:"actions"`
		Outcome string   `json:"outcome"`
	}
	cmd := command("settle ID... --as succeeded|failed", "Propose the outcome of submitted or unknown actions, once you have checked it", 1, -1,
		withKey(func(c *invocation, gate *client.Client, ids []string) error {
			args.Actions = ids
			return c.propose(gate, builtin.Settle, args)
		}))
	cmd.Flags().StringVar(&args.Outcome, "as", "", "the `outcome`: succeeded, or failed, which lets an invoice be paid again")
	return require(cmd, "as")
}
