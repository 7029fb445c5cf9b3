package pain

import (
	"bytes"
	"crypto/sha256"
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

// Write returns f as pain.001.001.09, the same bytes each time. There is one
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
	doc := document{Header: header{
		MessageID: f.MessageID,
		Created:   f.Created.UTC().Format(time.RFC3339),
		totals:    totalsOf(f.Transfers),
		Initiator: f.Debtor.Name,
	}}
	for _, date := range slices.Sorted(maps.Keys(byDate)) {
		doc.Blocks = append(doc.Blocks, blockOf(BlockID(f.MessageID, date), date, f.Debtor, byDate[date]))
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
// date. A bank that rejects a whole block may name only this id.
func BlockID(messageID, executeOn string) string {
	// A message id may fill all 35 characters, and a cut one could repeat.
	digest := sha256.Sum256([]byte(messageID))
	return fmt.Sprintf("%X-%s", digest[:12], strings.ReplaceAll(executeOn, "-", ""))
}

func cleanFile(f File) (_ File, err error) {
	if err := checkID(f.MessageID); err != nil {
		return File{}, fmt.Errorf("message id: %w", err)
	}
	if year := f.Created.UTC().Year(); year <= 1 || year > 9999 {
		return File{}, errors.New("creation time: it is missing or out of range; set it to when the file was made")
	}
	if len(f.Transfers) == 0 || len(f.Transfers) > maxTransfers {
		return File{}, fmt.Errorf("the file has %d transfers; give it 1 to %d", len(f.Transfers), maxTransfers)
	}
	if f.Debtor, err = cleanDebtor(f.Debtor); err != nil {
		return File{}, err
	}
	f.Transfers = slices.Clone(f.Transfers)
	usedIDs := make(map[string]bool, len(f.Transfers))
	for at, t := range f.Transfers {
		if err := checkID(t.EndToEndID); err != nil {
			return File{}, fmt.Errorf("transfer %d: end-to-end id: %w", at+1, err)
		}
		if usedIDs[t.EndToEndID] {
			return File{}, fmt.Errorf("transfer %d: end-to-end id: %q is used twice; give each transfer its own", at+1, t.EndToEndID)
		}
		usedIDs[t.EndToEndID] = true
		if err := checkDate(t.ExecuteOn); err != nil {
			return File{}, fmt.Errorf("transfer %d: execution date: %w", at+1, err)
		}
		if f.Transfers[at], err = cleanTransfer(f.Debtor, t); err != nil {
			return File{}, fmt.Errorf("transfer %d: %w", at+1, err)
		}
	}
	return f, nil
}

func totalsOf(transfers []Transfer) totals {
	var cents int64
	for _, t := range transfers {
		cents += t.Amount.Minor()
	}
	return totals{Count: len(transfers), Sum: money.FromMinor(cents, euro).Number()}
}
