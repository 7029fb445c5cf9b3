package sepa_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func onePayment(t testing.TB) (*books, pain.File, pain.Transfer) {
	b := newBooks(t)
	file := b.send(4, line{"A", 10, 0})
	return b, file, file.Transfers[0]
}

func zipped(files ...[]byte) []byte {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for n, file := range files {
		member, _ := archive.Create(fmt.Sprint(n, ".xml"))
		_, _ = member.Write(file)
	}
	_ = archive.Close()
	return b.Bytes()
}

func TestDebitMovesOnlyWhatItMatches(t *testing.T) {
	const booked = `</Refs><Amt Ccy="EUR">10.00</Amt>`
	for name, c := range map[string]struct {
		edits      []string
		want, note string
	}{
		"as it is":             {nil, "succeeded", ""},
		"a day early":          {[]string{"2027-01-04", "2027-01-03"}, "succeeded", ""},
		"no day":               {[]string{"BookgDt", "X", "ValDt", "Y"}, "succeeded", ""},
		"national account":     {[]string{"<IBAN>" + account + "</IBAN>", "<Othr><Id>" + account[4:] + "</Id></Othr>"}, "succeeded", ""},
		"only a total":         {[]string{"AmtDtls", "X", booked, "</Refs>"}, "succeeded", ""},
		"charges on top":       {[]string{booked, `</Refs><Amt Ccy="EUR">10.20</Amt><Chrgs/>`}, "succeeded", ""},
		"pending":              {[]string{"BOOK", "PDNG"}, "submitted", ""},
		"more than instructed": {[]string{booked, `</Refs><Amt Ccy="EUR">10.20</Amt>`}, "unknown", `"10.20 EUR"`},
		"amount":               {[]string{"10.00", "10.01"}, "unknown", `"10.01 EUR"`},
		"currency":             {[]string{"EUR", "USD"}, "unknown", `"10.00 USD"`},
		"account":              {[]string{account, gatetest.Stranger}, "unknown", "on the account"},
		"payee":                {[]string{gatetest.Northwind, gatetest.Stranger}, "unknown", "went to another account"},
		"run":                  {[]string{"CS-0", "CS-1"}, "unknown", "of the run CS-1"},
		"too early":            {[]string{"2027-01-04", "2027-01-02"}, "unknown", "before the payment left"},
		"plain credit":         {[]string{"DBIT", "CRDT"}, "unknown", "neither a debit nor"},
		"reversed credit":      {[]string{"<Sts>", "<RvslInd>true</RvslInd><Sts>"}, "unknown", "neither a debit nor"},
		"no status":            {[]string{"Sts>", "X>"}, "unknown", "neither a debit nor"},
		"reversal":             {[]string{"DBIT", "CRDT", "<Sts>", "<RvslInd>true</RvslInd><Sts>"}, "returned", ""},
		"one line of a batch":  {[]string{"AmtDtls", "X", booked, "</Refs>", "<TxDtls>", "<Btch><NbOfTxs>2</NbOfTxs></Btch><TxDtls>"}, "unknown", "no amount of its own"},
	} {
		t.Run(name, func(t *testing.T) {
			b, file, _ := onePayment(t)
			b.sent[0].State = action.Unknown
			b.want(edit(t, camt(banktest.Debits(file, on(4))...), c.edits...), c.want, slices.DeleteFunc([]string{c.note}, func(s string) bool { return s == "" })...)
		})
	}
}

func TestReturn(t *testing.T) {
	b, _, transfer := onePayment(t)
	b.want(camt(debit(transfer, 4)), "succeeded")
	back := banktest.Return(transfer, on(6), "AC04")
	back.Charge = 250
	b.want(edit(t, camt(back), "BOOK", "PDNG"), "succeeded")
	b.want(edit(t, camt(back), "InstdAmt", "X"), "succeeded", `"7.50 EUR"`)
	if got := b.want(camt(back), "returned").News[0].Message; got != "the money came back (AC04): the account is closed" {
		t.Errorf("got %q", got)
	}
	b.want(camt(banktest.Return(transfer, on(8), "AC04")), "returned", "came back on 2027-01-06 already")
}

func TestBatch(t *testing.T) {
	type entries = []banktest.Entry
	whole := func(file pain.File, day int, transfers ...pain.Transfer) []byte {
		return camt(banktest.Entry{Day: on(day), Transfers: transfers, MessageID: file.MessageID, Batch: true})
	}
	t.Run("by block", func(t *testing.T) {
		b, file := twoBlocks(t)
		first := camt(banktest.Batches(file, on(4))[0])
		b.want(edit(t, first, "30.00", "40.00"), "submitted submitted submitted", `"40.00 EUR"`)
		b.want(edit(t, first, "Txs>2", "Txs>3"), "submitted submitted submitted", "another number")
		b.want(edit(t, first, account, gatetest.Stranger), "submitted submitted submitted", "on the account")
		b.want(edit(t, first, "CS-0", "CS-1"), "submitted submitted submitted", "no run of this account")
		b.want(edit(t, first, "<Btch>", "<TxDtls><Refs>", "<NbOfTxs>2</NbOfTxs></Btch>", "<EndToEndId>NOTPROVIDED</EndToEndId></Refs></TxDtls>"), "succeeded succeeded submitted")
		b.want(camt(banktest.Debits(file, on(4))[:2]...), "succeeded succeeded submitted")
		b.want(edit(t, first, "DBIT", "CRDT", "ESCT", "RRTN"), "returned returned submitted")
	})
	t.Run("by file", func(t *testing.T) {
		b, file := twoBlocks(t)
		b.want(whole(file, 4, file.Transfers...), "succeeded succeeded succeeded")
	})
	t.Run("blocks of one sum", func(t *testing.T) {
		b := newBooks(t)
		file := b.send(4, line{"A", 10, 0}, line{"B", 10, 11})
		b.want(whole(file, 11, file.Transfers[1]), "submitted submitted", "no one block")
		b.want(whole(file, 4, file.Transfers[0]), "succeeded submitted")
	})
	t.Run("less a rejected line", func(t *testing.T) {
		b, file := twoBlocks(t)
		net := whole(file, 4, file.Transfers[1:]...)
		b.want(net, "submitted submitted submitted", "Import the bank's status report")
		b.want(zipped(net, report(file, "PART", "", "RJCT AC01")), "failed succeeded succeeded")
	})
	t.Run("details count, and the total does not", func(t *testing.T) {
		b, file := twoBlocks(t)
		swapped := slices.Clone(file.Transfers)
		swapped[0].Amount, swapped[1].Amount = swapped[1].Amount, swapped[0].Amount
		content := banktest.Statement{Format: "camt.054.001.02", Account: account, Entries: entries{{Day: on(4), Transfers: swapped, MessageID: file.MessageID}}}.Bytes()
		b.want(edit(t, content, "AmtDtls", "X"), "submitted submitted submitted", "no amount", "no amount", "no amount")
		b.want(content, "submitted submitted succeeded", `"20.00 EUR"`, `"10.00 EUR"`)
	})
}

func TestSecondDebitIsAnAlarm(t *testing.T) {
	t.Run("on another day", func(t *testing.T) {
		b, _, transfer := onePayment(t)
		b.want(camt(debit(transfer, 9)), "succeeded")
		b.want(camt(debit(transfer, 5)), "succeeded", "DEBITED TWICE")
		b.want(camt(debit(transfer, 300)), "succeeded", "DEBITED TWICE")
	})
	t.Run("on the same day", func(t *testing.T) {
		b, file, transfer := onePayment(t)
		b.want(zipped(camt(debit(transfer, 4)), camt(banktest.Batches(file, on(4))...)), "succeeded")
		b.want(camt(debit(transfer, 4), debit(transfer, 4)), "succeeded", "DEBITED TWICE")
	})
	t.Run("after a report settled it", func(t *testing.T) {
		b, file, transfer := onePayment(t)
		b.want(report(file, "ACSC", "", ""), "succeeded")
		b.want(camt(debit(transfer, 5)), "succeeded")
		b.want(camt(debit(transfer, 6)), "succeeded", "DEBITED TWICE")
	})
	t.Run("after people settled it", func(t *testing.T) {
		b, _, transfer := onePayment(t)
		b.sent[0].State = action.Succeeded
		b.want(camt(debit(transfer, 5)), "succeeded", "settled before")
	})
	t.Run("after its return", func(t *testing.T) {
		b, _, transfer := onePayment(t)
		b.want(camt(banktest.Return(transfer, on(6), "AC06")), "returned")
		b.want(camt(debit(transfer, 7)), "returned", "DEBITED TWICE")
	})
	t.Run("among many notes", func(t *testing.T) {
		b, _, transfer := onePayment(t)
		entries := []banktest.Entry{debit(transfer, 4), debit(transfer, 300)}
		for day := range 100 {
			entries = append(entries, debit(transfer, 5+day))
			entries[2+day].Transfers[0].Creditor.IBAN = gatetest.Stranger
		}
		if notes := b.take(camt(entries...)).Notes; len(notes) != 51 || !strings.Contains(notes[0], "DEBITED TWICE") || notes[50] != "And 51 more." {
			t.Errorf("got %q", notes)
		}
	})
}

func TestInvoicePaidAgainKeepsItsStatementsApart(t *testing.T) {
	again := func(b *books, day int, was action.State) pain.File {
		b.sent[0].State = was
		return b.send(day, line{"A", 10, 0})
	}
	t.Run("imported again", func(t *testing.T) {
		b, file, transfer := onePayment(t)
		old := camt(banktest.Return(transfer, on(5), "AC06"), debit(transfer, 4))
		b.want(old, "returned")
		again(b, 5, action.Returned)
		b.want(old, "returned submitted", "is known")
		b.want(report(file, "ACSC", "", ""), "returned submitted")
		b.want(camt(debit(transfer, 5)), "returned succeeded")
		b.want(old, "returned succeeded")
		b.want(camt(banktest.Return(transfer, on(6), "AC06")), "returned returned")
	})
	t.Run("imported late", func(t *testing.T) {
		b, _, transfer := onePayment(t)
		again(b, 12, action.Returned)
		b.want(camt(debit(transfer, 4), banktest.Return(transfer, on(6), "AC06")), "returned submitted")
		b.want(camt(banktest.Return(transfer, on(12), "AC06")), "returned submitted", "earlier payment")
		b.want(camt(debit(transfer, 14)), "returned succeeded")
		b.want(camt(banktest.Return(transfer, on(20), "FOCR")), "returned succeeded", "earlier payment")
	})
	t.Run("all on one day", func(t *testing.T) {
		b, file, transfer := onePayment(t)
		second := again(b, 4, action.Returned)
		b.want(camt(debit(transfer, 4)), "returned submitted", "earlier payment")
		b.want(camt(banktest.Debits(file, on(4))...), "returned submitted")
		b.want(camt(banktest.Debits(second, on(4))...), "returned succeeded")
	})
	t.Run("after a rejection", func(t *testing.T) {
		b, file, transfer := onePayment(t)
		b.want(report(file, "RJCT AM04", "", ""), "failed")
		again(b, 5, action.Failed)
		b.want(report(file, "RJCT AM04", "", ""), "failed submitted")
		b.want(camt(debit(transfer, 4)), "failed submitted", "earlier payment")
		b.want(camt(debit(transfer, 5)), "failed succeeded")
		b.want(camt(banktest.Batches(file, on(6))...), "succeeded succeeded", "after all", "PAID TWICE")
	})
	t.Run("after a cancelled file was uploaded", func(t *testing.T) {
		b, _, transfer := onePayment(t)
		again(b, 12, action.Failed)
		b.want(camt(debit(transfer, 11)), "failed submitted", "earlier payment")
		b.want(camt(debit(transfer, 5)), "succeeded submitted", "after all", "stop that run")
	})
}

func TestOrderOfFilesDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		b, file := twoBlocks(t)
		files := rapid.Permutation([][]byte{
			report(file, "ACTC", "", ""),
			report(file, "PART", "", "RJCT AC01"),
			report(file, "RJCT DU01", "", ""),
			camt(banktest.Batches(file, on(4))[0]),
			banktest.Statement{Format: "camt.054.001.02", Account: account, Entries: banktest.Debits(file, on(4))[:2]}.Bytes(),
			camt(banktest.Return(file.Transfers[0], on(4), "AC01")),
			camt(debit(file.Transfers[2], 11)),
			camt(banktest.Return(file.Transfers[2], on(13), "AC04")),
		}).Draw(r, "files")
		together := rapid.IntRange(1, len(files)).Draw(r, "together")
		for _, content := range append(files[together:], zipped(files[:together]...)) {
			if notes := strings.Join(b.take(content).Notes, "\n"); strings.Contains(notes, "TWICE") {
				r.Fatal(notes)
			}
		}
		if got := b.states(); got != "returned succeeded returned" {
			r.Fatal(got)
		}
	})
}

func TestOtherEntriesCostNoLookup(t *testing.T) {
	b, _, _ := onePayment(t)
	r := b.want(banktest.Statement{Account: account, Others: 500}.Bytes(), "submitted")
	if b.lookups != 0 || r.Entries != 500 || r.Kind != "camt.053" {
		t.Errorf("%d lookups for %+v", b.lookups, r)
	}
}

func TestFileGivesAllOfItsNewsOrNone(t *testing.T) {
	b, _, transfer := onePayment(t)
	content := camt(debit(transfer, 4))
	if r, err := b.reconciler.Reconcile(t.Context(), bytes.NewReader(content), int64(len(content)-20), b); r != nil || err == nil {
		t.Errorf("a cut file gives %+v, %v", r, err)
	}
	b.err = errors.New("the database is away")
	if r, err := b.reconciler.Reconcile(t.Context(), bytes.NewReader(content), int64(len(content)), b); r != nil || !errors.Is(err, b.err) {
		t.Errorf("without books it gives %+v, %v", r, err)
	}
}
