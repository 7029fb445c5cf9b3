package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
)

func signCommand() *cobra.Command {
	var yes bool
	cmd := command("sign ID...", "Read held actions, and approve them with one signature", 1, -1, withKey(func(c *invocation, gate *client.Client, ids []string) error {
		details, err := fetchHeld(c, gate, ids)
		if err != nil {
			return err
		}
		var alone error
		for _, d := range details {
			if d.Hold.ByItself && len(details) > 1 {
				alone = errors.Join(alone, fmt.Errorf("action %s (%s) must be signed by itself; nothing was signed", d.ID, d.Title))
			}
		}
		if alone != nil {
			return alone
		}
		if err := c.confirm(gate, details, yes); err != nil {
			return err
		}
		actions, err := gate.Sign(c, details)
		if err != nil {
			return err
		}
		if err := c.printDecided(actions); err != nil {
			return err
		}
		if slices.ContainsFunc(actions, func(a client.Action) bool { return a.Stopped() || a.State == client.Unknown }) {
			return errStopped
		}
		return nil
	}))
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.SuggestFor = []string{"approve", "accept"}
	return cmd
}

func refuseCommand() *cobra.Command {
	var because string
	cmd := command("refuse ID...", "Refuse held actions", 1, -1, withKey(func(c *invocation, gate *client.Client, ids []string) error {
		details, err := fetchHeld(c, gate, ids)
		if err != nil {
			return err
		}
		actions, err := gate.Refuse(c, details, because)
		if err != nil {
			return err
		}
		return c.printDecided(actions)
	}))
	cmd.Flags().StringVar(&because, "because", "", "the reason, as `text` for the agent and the log")
	cmd.Flags().BoolP("yes", "y", false, "accepted for symmetry with sign; a refusal never asks")
	cmd.SuggestFor = []string{"reject", "deny", "veto"}
	return cmd
}

func fetchHeld(c *invocation, gate *client.Client, ids []string) (details []client.Detail, err error) {
	if len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids) {
		return nil, usagef("an action is named twice; name each once")
	}
	for _, id := range ids {
		if _, err := action.ParseID(id); err != nil {
			return nil, fmt.Errorf("%w; copy a whole one from `countersign pending`", err)
		}
	}
	if len(ids) == 1 {
		var one *client.Detail
		if one, err = gate.Detail(c, ids[0]); err == nil {
			details = append(details, *one)
		}
	} else {
		details, err = gate.Details(c, ids)
	}
	for _, d := range details {
		if d.State != client.Held {
			err = errors.Join(err, fmt.Errorf("action %s is %s, and does not wait for a signature; nothing was signed", d.ID, d.State))
		}
	}
	return details, err
}

// confirm shows everything that is about to be signed, and asks.
func (c *invocation) confirm(gate *client.Client, details []client.Detail, yes bool) error {
	shown := *c
	if c.json {
		shown.out = c.errOut
	}
	totals := map[string]int64{}
	for _, d := range details {
		shown.describe(&d)
		shown.showReplay(gate, &d)
		shown.say("")
		if request, err := op.ParseRequest([]byte(d.Request)); err == nil && request.Payment != nil {
			totals[request.Payment.Amount.Currency()] += request.Payment.Amount.Minor()
		}
	}
	what := op.Count(len(details), "action", "actions")
	for _, currency := range slices.Sorted(maps.Keys(totals)) {
		what += ", paying " + money.FromMinor(totals[currency], currency).Grouped()
	}
	if yes {
		shown.say("Signing %s.", what)
		return nil
	}
	if yes, _ = c.ask("Sign %s?", what); !yes {
		return errors.New("nothing was signed; answer y, or pass --yes")
	}
	return nil
}

func (c *invocation) printDecided(actions []client.Action) error {
	return c.print(actions, func() {
		for _, a := range actions {
			switch {
			case a.State == client.Held && a.Tool == builtin.RecoverTool:
				c.say("%s  %s  held: it takes effect in %s, unless someone else vetoes it", a.ID, a.Tool, op.Duration(builtin.VetoPeriod))
			case a.State == client.Held:
				c.say("%s  %s  held: your signature is recorded, and more are needed", a.ID, a.Tool)
			case a.Result != nil:
				c.say("%s  %s", summary(&a), op.Abbreviate(string(a.Result), 200))
			default:
				c.say("%s", summary(&a))
			}
		}
	})
}
