package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/connector/invoices"
)

func invoiceCommand() *cobra.Command {
	return command("invoice FILE", "Show what the gate reads in an invoice", 1, 1, func(c *invocation, args []string) error {
		read, _, err := invoices.ReadFile(os.DirFS(filepath.Dir(args[0])), filepath.Base(args[0]))
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return c.print(read, func() {
			payable := "yes"
			if !read.Payable {
				payable = "no: " + read.Reason
			}
			rows := [][]string{
				{"number", read.Number}, {"type code", read.TypeCode}, {"amount due", strings.TrimSpace(read.AmountDue + " " + read.Currency)},
				{"seller", read.Seller}, {"payee", read.Payee}, {"buyer", read.Buyer},
				{"accounts", strings.Join(slices.Concat(read.IBANs, read.OtherAccounts), ", ")},
				{"issued", read.IssueDate}, {"due", read.DueDate}, {"reference", read.PaymentReference}, {"payable", payable},
			}
			for _, note := range read.Notes {
				rows = append(rows, []string{"note", note})
			}
			for _, warning := range read.Warnings {
				rows = append(rows, []string{"warning", warning})
			}
			c.table("", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
		})
	})
}
