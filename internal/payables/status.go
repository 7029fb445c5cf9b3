package payables

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-gate/countersign/internal/sheet"
)

// A standing is how far a row says that its invoice is paid.
type standing int

const (
	unpaid standing = iota + 1
	partlyPaid
	paid
)

//nolint:misspell // some are French
var standings = byWord(map[standing]string{
	paid: `paid, fully paid, paid in full, settled, closed, cleared, reconciled, completed, in payment, succeeded, yes, y, true, x,
		bezahlt, gezahlt, vollständig bezahlt, beglichen, ausgeglichen, überwiesen, erledigt, in Zahlung, ja, j, wahr,
		payé, payée, réglé, réglée, soldé, soldée, acquittée, lettré, lettrée, en paiement, oui, vrai`,
	partlyPaid: `partial, partly paid, partially paid, part paid, teilbezahlt, teilweise bezahlt, Teilzahlung,
		partiel, partiellement payé, partiellement payée, partiellement réglé, partiellement réglée`,
	unpaid: `, unpaid, not paid, open, outstanding, due, overdue, past due, to pay, pending, awaiting payment, awaiting approval, approved, authorised,
		draft, on hold, disputed, void, voided, cancelled, canceled, deleted, rejected, reversed, returned, failed, no, n, false,
		offen, unbezahlt, nicht bezahlt, fällig, überfällig, ausstehend, zu zahlen, freigegeben, Entwurf, storniert, abgelehnt, nein, falsch,
		impayé, impayée, non payé, non payée, non réglé, non réglée, à payer, à régler, ouvert, ouverte, en attente, en attente de paiement, en retard, échue,
		brouillon, annulé, annulée, rejeté, rejetée, non, faux`,
})

func byWord(words map[standing]string) map[string]standing {
	table := map[string]standing{}
	for meaning, list := range words {
		for word := range strings.SplitSeq(list, ",") {
			table[sheet.Fold(word)] = meaning
		}
	}
	return table
}

// standingOf goes by the surest column that has an answer, and says what that holds. In a file with none of them, every row is paid.
func standingOf(row sheet.Cells) (_ standing, because string, unclear error) {
	for _, field := range []string{paymentStatusField, paidField, statusField, paidOnField, balanceField} {
		cell, has := row[field]
		if !has {
			continue
		}
		because = fmt.Sprintf("the column for %s has %.40q", field, cell)
		number, positive := strings.ContainsAny(cell, "0123456789"), strings.ContainsAny(cell, "123456789")
		switch word := standings[sheet.Fold(cell)]; {
		case field == balanceField && (number || cell == "" || cell == "-"):
			return paidIf(!positive), because, nil
		case field != statusField && field != paymentStatusField && number: // a date, an amount, or 1 and 0
			return paidIf(positive), because, nil
		case strings.ContainsAny(cell, "✓✔☑✅"):
			return paid, because, nil
		case word != 0 && field != balanceField:
			return word, because, nil
		}
		unclear = cmp.Or(unclear, fmt.Errorf("%s, which does not say whether it is paid; write paid or unpaid, or remove the column if all are paid", because))
	}
	return paid, "", unclear
}

func paidIf(so bool) standing {
	if so {
		return paid
	}
	return unpaid
}
