package cli

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/op"
)

func overrideCommand() *cobra.Command {
	var args builtin.OverrideArgs
	cmd := command("override [ID] --because TEXT", "Propose that an invoice may be paid in parts, for another amount, or again", 0, 1,
		withKey(func(c *invocation, gate *client.Client, ids []string) error {
			switch {
			case len(ids) == 1 && args.IBAN+args.Invoice != "":
				return usagef("give a payment's ID, or --iban and --invoice, not both")
			case len(ids) == 1:
				if err := c.takeFromPayment(gate, ids[0], &args); err != nil {
					return err
				}
			case args.IBAN == "" || args.Invoice == "" || args.Amounts == nil:
				return usagef("give a payment's ID, or all of --iban, --invoice and --amount")
			}
			made, err := c.callOwn(gate, builtin.Override, args)
			if err != nil {
				return err
			}
			if err := c.printAction(made); err != nil {
				return err
			}
			if err := c.explainParts(gate, made.ID); err != nil {
				return err
			}
			c.suggestSigningOne(made)
			return nil
		}))
	flags := cmd.Flags()
	flags.StringVar(&args.Because, "because", "", "the reason, as `text` for the signers and the log")
	flags.StringArrayVar(&args.Amounts, "amount", nil, "one part's `amount`, like \"500.00 EUR\"; repeat it for each part (default: that of ID)")
	flags.StringVar(&args.IBAN, "iban", "", "without ID, the payee's `account`")
	flags.StringVar(&args.Invoice, "invoice", "", "without ID, the invoice's `number`")
	flags.StringVar(&args.Connector, "connector", "", "without ID, the `name` of the connector that pays, if there are several")
	return explain(require(cmd, "because"), `ID is a payment of that invoice: one that was denied or refused, or the earlier one.

  countersign override ID --because "the same number again, for March"
  countersign override ID --amount 1000.00 --amount 1350.00 --because "two instalments"
  countersign override --iban DE89… --invoice 3317 --amount "2303.00 EUR" --because "2% discount"

An override pays nothing. Once it is signed, the agent proposes each amount as a numbered
"part", which is checked against the limits and signed like any payment.`)
}

// takeFromPayment fills in what the person left out.
func (c *invocation) takeFromPayment(gate *client.Client, id string, args *builtin.OverrideArgs) error {
	d, err := gate.Detail(c, id)
	if err != nil {
		return err
	}
	request, err := op.ParseRequest([]byte(d.Request))
	if err != nil || request.Payment == nil {
		return fmt.Errorf("action %s is not a payment to a listed payee; see `countersign show %[1]s`, or give --iban, --invoice and --amount", d.ID)
	}
	payment := request.Payment
	if args.IBAN, args.Invoice = payment.To, payment.Invoice; args.Amounts == nil {
		args.Amounts = []string{payment.Amount.String()}
	}
	for i, amount := range args.Amounts {
		if !strings.ContainsFunc(amount, unicode.IsLetter) {
			args.Amounts[i] += " " + payment.Amount.Currency()
		}
	}
	config, err := c.configured(gate)
	connector, _, _ := strings.Cut(config.Tools[d.Tool].Use, ".")
	args.Connector = cmp.Or(args.Connector, connector)
	return err
}

// explainParts gives the parts' numbers, which go on from those of any earlier override.
func (c *invocation) explainParts(gate *client.Client, id string) error {
	d, err := gate.Detail(c, id)
	if err != nil {
		return err
	}
	request, err := op.ParseRequest([]byte(d.Request))
	if err != nil || request.Change == nil || request.Change.Override == nil {
		return fmt.Errorf("the gate made something other than an override of this; do not sign action %s", id)
	}
	c.note("Once this is signed, have the agent pay the invoice as usual, with these arguments:")
	for _, part := range request.Change.Override.Parts {
		c.note(`  "invoice": %q, "part": %d, "amount": %q, "currency": %q`, part.Invoice, part.Part, part.Amount.Number(), part.Amount.Currency())
	}
	return nil
}
