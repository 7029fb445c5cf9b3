package pain

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/money"
)

// maxTransfers keeps the control sum within the schema's 18 digits.
const maxTransfers = 9_999_999

// Write returns f in its format, the same bytes each time. There is one
// block for each execution date, earliest first; within it, transfers keep their order.
func Write(f File) ([]byte, error) {
	f, err := cleanFile(f)
	if err != nil {
		return nil, err
	}
	byDate := map[string][]Transfer{}
	for _, t := range f.Transfers {
		byDate[t.ExecuteOn] = append(byDate[t.ExecuteOn], t)
	}
	doc := document{XMLName: xml.Name{Space: namespace + string(f.Format), Local: "Document"}, Header: header{
		MessageID: f.MessageID,
		Created:   f.Created.UTC().Format(time.RFC3339),
		totals:    totalsOf(f.Transfers),
		Initiator: f.Debtor.Name,
	}}
	for _, date := range slices.Sorted(maps.Keys(byDate)) {
		doc.Blocks = append(doc.Blocks, f.Format.blockOf(BlockID(f.MessageID, date), date, f.Debtor, byDate[date]))
	}
	body, err := xml.MarshalIndent(doc, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("writing the SEPA file: %w", err)
	}
	// An apostrophe needs no escape in text, and & and # are outside the SEPA set.
	body = bytes.ReplaceAll(body, []byte("&#39;"), []byte("'"))
	return slices.Concat([]byte(xml.Header), body, []byte("\n")), nil
}

// BlockID returns the PmtInfId that Write gives to a file's transfers of one
// date. It holds the message id, because a bank that books a whole block may name nothing else.
func BlockID(messageID, executeOn string) string {
	return messageID + "-" + strings.ReplaceAll(executeOn, "-", "")
}

func cleanFile(f File) (_ File, err error) {
	if err := f.Format.Check(); err != nil {
		return File{}, fmt.Errorf("format: %w", err)
	}
	if err := checkID(f.MessageID, maxID-len("-20270131")); err != nil {
		return File{}, fmt.Errorf("message id: %w", err)
	}
	if year := f.Created.UTC().Year(); year <= 1 || year > 9999 {
		return File{}, errors.New("creation time: it is missing or out of range; set it to when the file was made")
	}
	if len(f.Transfers) == 0 || len(f.Transfers) > maxTransfers {
		return File{}, fmt.Errorf("the file has %d transfers; give it 1 to %d", len(f.Transfers), maxTransfers)
	}
	if f.Debtor, err = f.Format.cleanDebtor(f.Debtor); err != nil {
		return File{}, err
	}
	f.Transfers = slices.Clone(f.Transfers)
	usedIDs := make(map[string]bool, len(f.Transfers))
	for at, t := range f.Transfers {
		if err := checkID(t.EndToEndID, maxID); err != nil {
			return File{}, fmt.Errorf("transfer %d: end-to-end id: %w", at+1, err)
		}
		if usedIDs[t.EndToEndID] {
			return File{}, fmt.Errorf("transfer %d: end-to-end id: %q is used twice; give each transfer its own", at+1, t.EndToEndID)
		}
		usedIDs[t.EndToEndID] = true
		if err := checkDate(t.ExecuteOn); err != nil {
			return File{}, fmt.Errorf("transfer %d: execution date: %w", at+1, err)
		}
		if f.Transfers[at], err = f.Format.cleanTransfer(f.Debtor, t); err != nil {
			return File{}, fmt.Errorf("transfer %d: %w", at+1, err)
		}
	}
	return f, nil
}

func totalsOf(transfers []Transfer) totals {
	return totals{Count: len(transfers), Sum: Sum(transfers).Number()}
}

// Sum returns the control sum of transfers.
func Sum(transfers []Transfer) money.Amount {
	var cents int64
	for _, t := range transfers {
		cents += t.Amount.Minor()
	}
	return money.FromMinor(cents, euro)
}
