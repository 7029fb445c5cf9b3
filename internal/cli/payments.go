package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/payables"
)

func paidCommand() *cobra.Command {
	var connector string
	cmd := command("import FILE", "Propose that the invoices in a CSV file are paid already", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		content, err := readCSV(args[0])
		if err != nil {
			return err
		}
		paid, err := payables.ReadPaid(content, connector)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		c.warn(paid.Warnings)
		if c.note("Read %s from %s.", op.Count(paid.Invoices, "paid invoice", "paid invoices"), args[0]); paid.Unpaid > 0 {
			c.note("Left out %s as not paid.", op.Count(paid.Unpaid, "row", "rows"))
		}
		var actions []*client.Action
		for _, call := range paid.Calls {
			made, err := c.callOwn(gate, builtin.PaidImport, call)
			if err != nil {
				return c.printImport(gate, actions, err)
			}
			actions = append(actions, made)
		}
		return c.printImport(gate, actions, nil)
	}))
	cmd.Flags().StringVar(&connector, "connector", "", "the `name` of the connector that would pay them, if there are several")
	return group("paid", "Tell the gate of invoices that were paid without it", explain(cmd, `The gate knows only its own payments, so do this before the agent's first run. Once the
import is signed, a payment of one of these invoices is denied as a duplicate.

The file needs a column for the supplier's invoice number, and one for the supplier's name
or IBAN, with headers in English, German or French:

  Supplier,Invoice number,Status
  Northwind,INV-3301,paid

Rows that a status, payment date or open balance shows as not paid are left out.`))
}

func paymentsCommand() *cobra.Command {
	var filter client.PaymentFilter
	var path string
	cmd := command("export", "Write settled payments as CSV, for the books", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		if err := payables.Selection(filter).Check(); err != nil {
			return usagef("--%w", err)
		}
		export := func(w io.Writer) error {
			if !c.json {
				return gate.ExportPayments(c, filter, w)
			}
			payments, err := gate.Payments(c, filter)
			if err != nil {
				return err
			}
			return (&invocation{out: w}).printJSON(payments)
		}
		if path == "" {
			return export(c.out)
		}
		return create(path, export)
	}))
	flags := cmd.Flags()
	flags.StringVar(&filter.From, "from", "", "the first `date`, like 2027-01-01")
	flags.StringVar(&filter.To, "to", "", "the last `date`, which is included")
	flags.BoolVar(&filter.Failed, "failed", false, "add the payments that failed")
	flags.StringVarP(&path, "output", "o", "", "the new `file` (default: standard output)")
	return group("payments", "Export the payments that the gate has made", explain(cmd, `There is a row for each payment that succeeded or was returned. Its date is the bank's booking
day or, without a statement, the day in UTC on which the gate recorded that. Text that a
spreadsheet would run as a formula, or change as it does 0042, has an apostrophe before it;
--json gives every value as it is.`))
}
