package pain

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

// Read returns what a file from Write orders, in the file's order. It leaves out BICs and addresses.
func Read(content []byte) (f File, err error) {
	var doc document
	if err := xml.Unmarshal(content, &doc); err != nil {
		return File{}, fmt.Errorf("reading the SEPA file: %w", err)
	}
	f.Format, f.MessageID = Format(strings.TrimPrefix(doc.XMLName.Space, namespace)), doc.Header.MessageID
	if err := f.Format.Check(); err != nil {
		return File{}, err
	}
	if f.Created, err = time.Parse(time.RFC3339, doc.Header.Created); err != nil {
		return File{}, fmt.Errorf("creation time: %w", err)
	}
	for _, b := range doc.Blocks {
		f.Debtor = Party{Name: b.Debtor.Name, IBAN: iban.IBAN(b.IBAN)}
		for _, tx := range b.Transactions {
			t := Transfer{
				EndToEndID: tx.EndToEndID,
				Creditor:   Party{Name: tx.Creditor.Name, IBAN: iban.IBAN(tx.IBAN)},
				ExecuteOn:  cmp.Or(b.ExecuteOn.V09, b.ExecuteOn.V03),
			}
			if t.Amount, err = money.Parse(tx.Amount.Number, tx.Amount.Currency); err != nil {
				return File{}, fmt.Errorf("transfer %s: %w", tx.EndToEndID, err)
			}
			if r := tx.Remittance; r != nil {
				if t.Reference = r.Text; r.Structured != nil {
					t.Reference = r.Structured.Reference
				}
			}
			f.Transfers = append(f.Transfers, t)
		}
	}
	return f, nil
}
