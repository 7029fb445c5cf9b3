package invoice

import "math/big"

// checkSums only warns: sound invoices break these rules too, as when a profile has no field for a prepayment.
func (d *document) checkSums(unit string) {
	if d.lineCount > 0 {
		d.compare(linesTotal, d.amount(linesTotal, unit), "the lines add up to", d.lineSum)
	}
	total := d.amount(grandTotal, unit)
	if net, tax := d.amount(netTotal, unit), d.amount(taxTotal, unit); net != nil && tax != nil {
		d.compare(grandTotal, total, "the total before tax and the tax add up to", net.Add(net, tax))
	}
	if total == nil {
		return
	}
	if paid := d.amount(prepaid, unit); paid != nil {
		total.Sub(total, paid)
	}
	if rounded := d.amount(rounding, unit); rounded != nil {
		total.Add(total, rounded)
	}
	d.compare(amountDue, d.amount(amountDue, unit), "the total, less what is prepaid and with rounding, comes to", total)
}

func (d *document) compare(f field, stated *big.Rat, how string, computed *big.Rat) {
	if stated != nil && computed != nil && stated.Cmp(computed) != 0 {
		d.warn("the %s is stated as %s, but %s %s", f, formatDecimal(stated), how, formatDecimal(computed))
	}
}

// amount returns nil unless the field is a number in the given currency.
func (d *document) amount(f field, unit string) (first *big.Rat) {
	for _, v := range d.values[f] {
		if !v.in(unit) {
			continue
		}
		switch amount := decimal(v.text); {
		case amount == nil:
			d.warn("the %s is not a number like 2350.00, so the sums are not fully checked", f)
		case first == nil:
			first = amount
		case first.Cmp(amount) != 0:
			d.warn("the %s is stated more than once, with different values", f)
		}
	}
	return first
}
