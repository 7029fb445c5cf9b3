package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/document"
	"github.com/countersign-gate/countersign/internal/invoice"
)

func invoiceCommand() *cobra.Command {
	return command("invoice FILE", "Show what the gate reads in an invoice", 1, 1, func(c *invocation, args []string) error {
		content, err := readInvoiceFile(args[0])
		if err != nil {
			return err
		}
		reader := document.NewReader(document.UserCache())
		defer reader.Close()
		read, err := reader.Read(c, content)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		withHidden := struct {
			*invoice.Invoice `json:",embed"`
			Hidden           []invoice.Hidden `json:"hidden"`
		}{read, read.Hidden}
		return c.print(withHidden, func() {
			payable := "yes"
			if !read.Payable {
				payable = "no: " + read.Reason
			} else if !read.Structured {
				payable = "yes, if its text asks for a transfer"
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
			for _, hidden := range read.Hidden {
				rows = append(rows, []string{"hidden", fmt.Sprintf("%s, %s: %q", hidden.Where(), hidden.How, hidden.Text)})
			}
			if !read.Structured {
				for line := range strings.SplitSeq(read.Text, "\n") {
					rows = append(rows, []string{"text", line})
				}
			}
			c.table("", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
		})
	})
}

// readInvoiceFile reads just enough of a huge file for it to be refused.
func readInvoiceFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, invoice.MaxBytes+1))
}
