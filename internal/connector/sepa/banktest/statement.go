// Package banktest stands in for a bank: it answers a pain.001 file, as pain.Read
// gives it, with status reports and statements that pass the ISO 20022 schemas.
package banktest

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"html"
	"io"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

// An Entry books transfers as one amount.
type Entry struct {
	Day       time.Time
	Transfers []pain.Transfer
	// MessageID and BlockID name the original, where the bank does.
	MessageID, BlockID string
	// Batch leaves out the transfers' details.
	Batch   bool
	Pending bool
	// Return, a code such as AC04, makes it a credit. Charge is how many cents the banks kept of each transfer.
	Return string
	Charge int64
}

// Debits books each of a file's transfers by itself.
func Debits(file pain.File, day time.Time) (entries []Entry) {
	for at, t := range file.Transfers {
		entries = append(entries, Entry{
			Day: day, Transfers: file.Transfers[at : at+1 : at+1], MessageID: file.MessageID, BlockID: pain.BlockID(file.MessageID, t.ExecuteOn),
		})
	}
	return entries
}

// Batches books each of a file's blocks as one sum, without details.
func Batches(file pain.File, day time.Time) (entries []Entry) {
	for _, block := range blocksOf(file) {
		entries = append(entries, Entry{Day: day, Transfers: block, BlockID: pain.BlockID(file.MessageID, block[0].ExecuteOn), Batch: true})
	}
	return entries
}

// Return gives a transfer's money back.
func Return(t pain.Transfer, day time.Time, reason string) Entry {
	return Entry{Day: day, Transfers: []pain.Transfer{t}, Return: reason}
}

// A Statement is a camt.053 or camt.054 file.
type Statement struct {
	// Format is camt.053 or camt.054, and then .001.02 or .001.08. By default it is camt.053.001.08.
	Format  string
	Account iban.IBAN
	Entries []Entry
	// Others is how many debits to add that are not the gate's.
	Others int
}

// Bytes returns the file.
func (s Statement) Bytes() []byte {
	var b bytes.Buffer
	_ = s.Write(&b) // a buffer takes everything
	return b.Bytes()
}

// Write streams the file.
func (s Statement) Write(to io.Writer) error {
	format := cmp.Or(s.Format, "camt.053.001.08")
	w := writer{bufio.NewWriter(to), strings.HasSuffix(format, ".02")}
	day := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	for _, e := range s.Entries {
		if e.Day.After(day) {
			day = e.Day
		}
	}
	message, statement, balance := "BkToCstmrDbtCdtNtfctn", "Ntfctn", ""
	if strings.HasPrefix(format, "camt.053") {
		message, statement = "BkToCstmrStmt", "Stmt"
		balance = `<Bal><Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">100000.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>` + day.Format(time.DateOnly) + "</Dt></Dt></Bal>"
	}
	id, created := "S"+day.Format("20060102"), day.Format(time.RFC3339)
	w.printf(opening+"<%s><GrpHdr><MsgId>%s</MsgId><CreDtTm>%s</CreDtTm></GrpHdr>\n", format, message, id, created)
	w.printf("<%s><Id>%s</Id><CreDtTm>%s</CreDtTm><Acct><Id><IBAN>%s</IBAN></Id></Acct>%s\n", statement, id, created, s.Account, balance)
	for n, e := range s.Entries {
		w.entry(e, n)
	}
	for n := range s.Others {
		w.entry(Entry{Day: day, MessageID: "PAYROLL", BlockID: "PAYROLL-1", Transfers: []pain.Transfer{{
			EndToEndID: fmt.Sprint("OTHER-", n), Amount: money.FromMinor(int64(n%500_000+1), "EUR"), Reference: fmt.Sprint("Order ", n),
			Creditor: pain.Party{Name: "Fabrikam GmbH", IBAN: "DE02120300000000202051"},
		}}}, len(s.Entries)+n)
	}
	w.printf("</%s></%s></Document>\n", statement, message)
	return w.Flush()
}

const opening = `<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:%s">`

type writer struct {
	*bufio.Writer
	v02 bool
}

func (w writer) printf(format string, args ...any) { fmt.Fprintf(w, format, args...) }

// since wraps content in an element that version .02 lacks.
func (w writer) since(name, content string) string {
	if w.v02 {
		return content
	}
	return element(name, content)
}

// element returns nothing for no content.
func element(name, content string) string {
	if content == "" {
		return ""
	}
	return "<" + name + ">" + content + "</" + name + ">"
}

func euros(name string, cents int64) string {
	return "<" + name + ` Ccy="EUR">` + money.FromMinor(cents, "EUR").Number() + "</" + name + ">"
}

func (w writer) entry(e Entry, n int) {
	direction, status, code := "DBIT", "BOOK", "ESCT"
	if e.Return != "" {
		direction, code = "CRDT", "RRTN"
	}
	if e.Pending {
		status = "PDNG"
	}
	day, ids := e.Day.Format(time.DateOnly), element("MsgId", e.MessageID)+element("PmtInfId", e.BlockID)
	w.printf("<Ntry>%s<CdtDbtInd>%s</CdtDbtInd><Sts>%s</Sts><BookgDt><Dt>%s</Dt></BookgDt><ValDt><Dt>%[4]s</Dt></ValDt><AcctSvcrRef>%[4]s-%d</AcctSvcrRef>\n",
		euros("Amt", pain.Sum(e.Transfers).Minor()-e.Charge*int64(len(e.Transfers))), direction, w.since("Cd", status), day, n)
	w.printf("<BkTxCd><Domn><Cd>PMNT</Cd><Fmly><Cd>ICDT</Cd><SubFmlyCd>%s</SubFmlyCd></Fmly></Domn></BkTxCd><NtryDtls>\n", code)
	if e.Batch || len(e.Transfers) > 1 {
		w.printf("<Btch>%s<NbOfTxs>%d</NbOfTxs></Btch>\n", ids, len(e.Transfers))
	}
	if e.Batch {
		e.Transfers = nil
	}
	for _, t := range e.Transfers {
		booked := euros("Amt", t.Amount.Minor()-e.Charge)
		w.printf("<TxDtls><Refs>%s<EndToEndId>%s</EndToEndId></Refs>", ids, t.EndToEndID)
		if !w.v02 {
			w.printf("%s<CdtDbtInd>%s</CdtDbtInd>", booked, direction)
		}
		w.printf("<AmtDtls><InstdAmt>%s</InstdAmt><TxAmt>%s</TxAmt></AmtDtls>\n", euros("Amt", t.Amount.Minor()), booked)
		w.printf("<RltdPties><Cdtr>%s</Cdtr><CdtrAcct><Id><IBAN>%s</IBAN></Id></CdtrAcct></RltdPties>%s%s</TxDtls>\n",
			w.since("Pty", element("Nm", html.EscapeString(t.Creditor.Name))), t.Creditor.IBAN,
			element("RmtInf", element("Ustrd", html.EscapeString(t.Reference))), element("RtrInf", element("Rsn", element("Cd", e.Return))))
	}
	w.printf("</NtryDtls></Ntry>\n")
}
