package invoice

import (
	"fmt"
	"slices"
	"strings"
)

// Document types (UNTDID 1001), as EN 16931 divides them.
var (
	creditNoteTypes = strings.Fields("81 83 261 262 296 308 381 396 420 458 502 503 532")
	invoiceTypes    = strings.Fields(`71 80 82 84 102 130 202 203 204 211 218 219 295 325 326 331 380 382 383 384 385
		386 387 388 389 390 393 394 395 456 457 471 472 473 500 501 527 553 575 623 633 751 780 817 870 875 876 877 935`)
	doubtfulTypes = map[string]string{
		"325": "a pro forma invoice",
		"384": "a corrected invoice",
		"751": "information for accounting",
	}
)

// Means of payment (UNTDID 4461) other than a transfer.
var (
	collectedMeans = map[string]string{
		"48": "card", "54": "credit card", "55": "debit card", "49": "direct debit", "59": "SEPA direct debit",
	}
	doubtfulMeans = map[string]string{
		"10": "cash", "20": "cheque", "68": "an online payment service", "97": "clearing between partners",
	}
)

// whyNotPayable returns "" if the document asks for a transfer.
func (d *document) whyNotPayable(inv *Invoice) string {
	switch {
	case inv.Format == formatCreditNote || slices.Contains(creditNoteTypes, inv.TypeCode):
		return "it is a credit note: the amount is owed to the buyer"
	case inv.TypeCode != "" && !slices.Contains(invoiceTypes, inv.TypeCode):
		return fmt.Sprintf("its type code, %.12q, is not that of an invoice", inv.TypeCode)
	}
	for _, code := range d.distinct(means) {
		if name, collected := collectedMeans[code]; collected {
			return fmt.Sprintf("it is settled by %s, so a transfer would pay it twice", name)
		}
	}
	switch due := decimal(inv.AmountDue); {
	case inv.Number == "":
		return "it has no number; ask for a corrected invoice"
	case inv.AmountDue == "":
		return "it states no amount due; ask for a corrected invoice"
	case inv.Currency == "":
		return "it states no currency; ask for a corrected invoice"
	case due != nil && due.Sign() == 0:
		return "the amount due is zero"
	case due != nil && due.Sign() < 0:
		return "the amount due is negative: it is owed to the buyer"
	}
	if _, err := inv.Amount(); err != nil {
		return err.Error()
	}
	return ""
}

func (d *document) warnIfPaidOtherwise(inv *Invoice) {
	if name, doubtful := doubtfulTypes[inv.TypeCode]; doubtful {
		d.warn("this is %s; check that no other invoice asks for the same money", name)
	}
	for _, code := range d.distinct(means) {
		if name, doubtful := doubtfulMeans[code]; doubtful {
			d.warn("the invoice names %s as its means of payment; check that it is not paid already", name)
		}
	}
	if len(d.values[mandate]) > 0 {
		d.warn("the invoice names a direct debit mandate; check that the seller will not collect the amount too")
	}
}
