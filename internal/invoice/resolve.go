package invoice

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/iban"
)

// invoice settles on one value for each field.
func (d *document) invoice() (*Invoice, error) {
	for _, f := range []field{number, typeCode, currency, amountDue} {
		if stated := d.distinct(f); len(stated) > 1 {
			return nil, fmt.Errorf("the invoice states its %s twice, as %.40q and %.40q; ask for a corrected invoice", f, stated[0], stated[1])
		}
	}
	unit, err := d.currency()
	if err != nil {
		return nil, err
	}
	inv := &Invoice{
		Format: d.format, Structured: true, Number: d.first(number), TypeCode: d.first(typeCode), Currency: unit, AmountDue: d.first(amountDue),
		Seller: cmp.Or(d.first(seller), d.first(sellerTrade)), Payee: cmp.Or(d.first(payee), d.first(payeeLegal)),
		Buyer: cmp.Or(d.first(buyer), d.first(buyerTrade)), IssueDate: d.date(issueDate), DueDate: d.date(dueDate),
		PaymentReference: d.first(reference), Notes: d.notes, Lines: d.lines,
	}
	if d.lineCount > maxLines {
		d.warn("only the first %d of %d lines are listed", maxLines, d.lineCount)
	}
	d.checkSums(unit)
	if inv.Reason = d.whyNotPayable(inv); inv.Reason == "" {
		inv.Payable = true
		d.warnIfPaidOtherwise(inv)
	}
	inv.IBANs, inv.OtherAccounts = d.accounts()
	d.warnings = append(d.warnings, warnHidden(d.hidden)...)
	inv.Warnings, inv.Hidden = d.warnings, d.hidden
	return inv, nil
}

// distinct returns the texts of a field, taking 336.9 and 336.90 for one amount.
func (d *document) distinct(f field) []string {
	var texts, keys []string
	for _, v := range d.values[f] {
		key := v.text
		if amount, ok := canonical(key); ok && f == amountDue {
			key = amount
		}
		if !slices.Contains(keys, key) {
			texts, keys = append(texts, v.text), append(keys, key)
		}
	}
	return texts
}

func (d *document) first(f field) string {
	stated := d.distinct(f)
	if len(stated) == 0 {
		return ""
	}
	if len(stated) > 1 {
		d.warn("the %s is stated as %.70q and also as %.70q; the first is shown", f, stated[0], stated[1])
	}
	return stated[0]
}

func (d *document) currency() (string, error) {
	unit := strings.ToUpper(d.first(currency))
	for _, due := range d.values[amountDue] {
		// Outside EN 16931, UBL may name a currency on its amounts alone.
		if unit = cmp.Or(unit, due.currency); !due.in(unit) {
			return "", fmt.Errorf("the invoice is in %.12q but its amount due is in %.12q; ask for a corrected invoice", unit, due.currency)
		}
	}
	// The tax is not among these: it is often repeated in the currency of the seller's accounts.
	for _, f := range []field{lineAmount, linesTotal, netTotal, grandTotal, prepaid, rounding} {
		if at := slices.IndexFunc(d.values[f], func(v value) bool { return !v.in(unit) }); at >= 0 {
			d.warn("the invoice is in %.12q but states a %s in %.12q", unit, f, d.values[f][at].currency)
		}
	}
	return unit, nil
}

func (v value) in(unit string) bool { return v.currency == "" || v.currency == unit }

func (d *document) date(f field) string {
	text := d.first(f)
	if text == "" {
		return ""
	}
	for _, layout := range []string{time.DateOnly, "20060102", "2006-01-02Z07:00"} {
		if day, err := time.Parse(layout, text); err == nil {
			return day.Format(time.DateOnly)
		}
	}
	d.warn("the %s, %.40q, is not a date in the form YYYY-MM-DD or YYYYMMDD, and is left out", f, text)
	return ""
}

var ibanShape = regexp.MustCompile(`^[A-Z]{2}\d\d[A-Z0-9]{11,30}$`)

func (d *document) accounts() (ibans, others []string) {
	ibans, others = []string{}, []string{}
	for _, text := range d.distinct(account) {
		parsed, err := iban.Parse(text)
		compact := cmp.Or(parsed.String(), iban.Compact(text))
		if !ibanShape.MatchString(compact) {
			others = append(others, text)
			continue
		}
		if !slices.Contains(ibans, compact) {
			ibans = append(ibans, compact)
			if err != nil {
				d.warn("the payee account %v", err)
			}
		}
	}
	return ibans, others
}
