package command

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/evm/relay"
	"github.com/countersign-gate/countersign/internal/rail"
	"github.com/countersign-gate/countersign/internal/state"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use: "keygen FILE", Short: "Make the key with which a rail sends transactions, and print its address", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			address, err := relay.NewKey(args[0])
			if err == nil {
				say(cmd.OutOrStdout(), "%s", address)
			}
			return err
		},
	}
}

type deployment struct {
	*cobra.Command
	options      rail.Options
	yes, noSpare bool
}

func deployCommand() *cobra.Command {
	d := &deployment{Command: &cobra.Command{
		Use: "deploy CONNECTOR --data DIR", Short: "Deploy a vault with the signers and caps that the rail has; stop the rail first", Args: cobra.ExactArgs(1),
	}}
	d.RunE = func(cmd *cobra.Command, args []string) error {
		return rail.Inspect(cmd.Context(), d.options, func(head *state.Head) error { return d.deploy(head, args[0]) })
	}
	d.Flags().StringVar(&d.options.Data, "data", "", "the `folder` that init made")
	d.Flags().BoolVar(&d.yes, "yes", false, "do not ask")
	d.Flags().BoolVar(&d.noSpare, "no-spare", false, "for a trial, accept that the loss of one passkey locks the vault")
	return d.Command
}

func (d *deployment) deploy(head *state.Head, name string) error {
	settings, ok := head.Config.Connectors[name].(*evm.Vault)
	switch {
	case !ok || head.Config.Document.Connectors[name].Rail != head.Founded.Follows.URL:
		return fmt.Errorf("this rail has no connector %q of type evm; if it was applied lately, run the rail for a moment so that the gate can pass it on", name)
	case !settings.Address.IsZero():
		return fmt.Errorf("%s has the vault %s already; for another vault, add another connector", name, settings.Address)
	}
	terms := head.Terms(name)
	draft, err := relay.New(d.options.Data).Draft(d.Context(), settings, terms)
	if err != nil {
		return err
	}
	if !draft.Spare() && !d.noSpare {
		return errors.New(relay.NoSpare + ", or for a trial pass --no-spare")
	}
	out, keys := d.OutOrStdout(), evm.Fingerprints(terms)
	say(out, "A vault on chain %d for the gate %s, at %s. It has had no outside audit.", settings.ChainID, head.Config.Document.Name, terms.Origin)
	say(out, "It pays, and changes, when %d of these people sign:", terms.Quorum)
	for _, person := range slices.Sorted(maps.Keys(keys)) {
		say(out, "  %s  %s", person, keys[person])
	}
	say(out, "Caps: %s", evm.CapsInWords(terms))
	say(out, "Relayer: %s", draft.Relayer)
	for _, person := range terms.Signers {
		if keys[person] == "" {
			say(out, "warning: %s has no passkey that a vault can check, and cannot sign its payments", person)
		}
	}
	if terms.Quorum == 1 && len(keys) > 1 {
		say(out, "warning: any one of them can take the vault over, unless another vetoes it within 72 hours; consider quorum: 2")
	}
	if !d.yes && !agrees(d.Context(), d.InOrStdin(), d.ErrOrStderr(), "Deploy it?") {
		return errors.New("nothing was deployed; answer yes, or pass --yes")
	}
	if err := draft.Send(d.Context()); err != nil {
		return err
	}
	say(out, "Deployed. Add this to the connector %s, apply it, and have the signers update the vault before you send it any tokens:", name)
	say(out, "  vault: %s", draft.Address)
	return nil
}
