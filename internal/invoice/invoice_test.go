package invoice_test

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/visible"
)

// One invoice in both syntaxes.
var (
	//go:embed testdata/ubl.xml
	ubl string
	//go:embed testdata/cii.xml
	cii string
)

const (
	ublNumber = `<cbc:ID>INV-3317</cbc:ID>`
	ublDue    = `<cbc:PayableAmount currencyID="EUR">2350.00</cbc:PayableAmount>`
	ublEnd    = `</Invoice>`
)

func stated(format string) *invoice.Invoice {
	return &invoice.Invoice{
		Format: format, Structured: true, Number: "INV-3317", TypeCode: "380", Currency: "EUR", AmountDue: "2350.00",
		IBANs: []string{"DE89370400440532013000", "NL91ABNA0417164300"}, OtherAccounts: []string{"5402-9681"},
		Seller: "Müller & Söhne GmbH", Payee: "Nord Factoring AG", Buyer: "Acme SAS",
		IssueDate: "2027-01-04", DueDate: "2027-02-03", PaymentReference: "RF18 5390 0754 7034",
		Notes:   []string{"Thank you for your order.", "30 days net"},
		Lines:   []invoice.Line{{Name: "Paper, A4", Quantity: "300", Amount: "1950.00"}, {Name: "Delivery", Quantity: "1", Amount: "50.00"}},
		Payable: true, Warnings: []string{},
	}
}

// edit applies pairs of old and new text, and panics where a pair would change nothing.
func edit(text string, pairs ...string) string {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if !strings.Contains(text, pairs[0]) {
			panic("the fixture has no " + pairs[0])
		}
		text = strings.ReplaceAll(text, pairs[0], pairs[1])
	}
	return text
}

func numbered(format string, count int) string {
	var b strings.Builder
	for n := range count {
		fmt.Fprintf(&b, format, n)
	}
	return b.String()
}

func read(t testing.TB, text string) *invoice.Invoice {
	t.Helper()
	got, err := invoice.Read([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestEveryFormGivesTheSameInvoice(t *testing.T) {
	saved := func(e encoding.Encoding, declared string) string {
		text, err := e.NewEncoder().String(edit(ubl, "UTF-8", declared))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	_, undeclared, _ := strings.Cut(ubl, "\n")
	zugferd1 := edit(cii,
		"urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100", "urn:ferd:CrossIndustryDocument:invoice:1p0",
		"CrossIndustryInvoice", "CrossIndustryDocument", "rsm:Exchanged", "rsm:HeaderExchanged", "rsm:Supply", "rsm:SpecifiedSupply",
		"ApplicableHeader", "ApplicableSupplyChain", "SpecifiedLine", "SpecifiedSupplyChain", "HeaderMonetary", "Monetary", "LineMonetary", "Monetary")
	for name, c := range map[string]struct{ text, format string }{
		"UBL":                     {ubl, "ubl"},
		"CII":                     {cii, "cii"},
		"ZUGFeRD 1":               {zugferd1, "zugferd1"},
		"UTF-8 with a mark":       {saved(unicode.UTF8BOM, "UTF-8"), "ubl"},
		"a mark outranks a label": {saved(unicode.UTF8BOM, "ISO-8859-1"), "ubl"},
		"UTF-16LE":                {saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"), "ubl"},
		"UTF-16BE, old label":     {saved(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-8"), "ubl"},
		"UTF-8 labelled UTF-16":   {saved(unicode.UTF8, "utf-16"), "ubl"},
		"Latin-1":                 {saved(charmap.ISO8859_1, "ISO-8859-1"), "ubl"},
		"no declaration":          {undeclared, "ubl"},
		"blank lines and CRLF":    {edit("\n"+ubl+"\n", "\n", "\r\n"), "ubl"},
		"other prefixes":          {edit(ubl, "cbc", "ns2", "cac", "ns3"), "ubl"},
		"split text":              {edit(ubl, "2350.00", "\n 23<!-- 9 --><![CDATA[50]]>&#46;00 "), "ubl"},
		"markup in a note":        {edit(ubl, "30 days net", "30 days<br/>net"), "ubl"},
		"a date with a zone":      {edit(ubl, "2027-01-04", "2027-01-04+14:00"), "ubl"},
		"one amount twice":        {edit(ubl, ublDue, ublDue+edit(ublDue, "2350.00", "2350")), "ubl"},
		"currency on amounts":     {edit(ubl, "<cbc:DocumentCurrencyCode>EUR</cbc:DocumentCurrencyCode>", ""), "ubl"},
		"an empty attachment":     {edit(ubl, ublNumber, "<cbc:EmbeddedDocumentBinaryObject/> "+ublNumber), "ubl"},
		"a Peppol envelope":       {"<StandardBusinessDocument><Header><ID>7</ID></Header>" + undeclared + "</StandardBusinessDocument>", "ubl"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := read(t, c.text), stated(c.format); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ text, cause string }{
		{" \n", "empty"},
		{"PK\x03\x04", "not XML"},
		{`<?xml version="1.0"?>`, "holds no UBL or CII invoice"},
		{"<Invoice><ID>1</ID></Invoice>", `root is "Invoice" in namespace ""`},
		{ubl + strings.Repeat(" ", invoice.MaxBytes), "over 32 MiB"},
		{ubl[:len(ubl)/2], "ends too soon"},
		{ubl + ubl, "second document"},
		{ubl + "pay now", "text outside"},
		{edit(ubl, "&amp;", "& "), "damaged at line 15"},
		{edit(ubl, "Söhne", "S\xf6hne"), "line 15 is not UTF-8"},
		{edit(ubl, "UTF-8", "klingon"), `unknown encoding "klingon"`},
		{edit(ubl, "<Invoice ", `<!DOCTYPE Invoice [<!ENTITY a "b">]><Invoice `), "DOCTYPE"},
		{edit(ubl, ublEnd, strings.Repeat("<a>", 64)+strings.Repeat("</a>", 64)+ublEnd), "nested over 64"},
		{edit(ubl, ublEnd, "<a"+numbered(` b%d=""`, 20000)+"/>"+ublEnd), "tag is over 64 KiB"},
		{edit(ubl, ublDue, ublDue+edit(ublDue, "2350", "9350")), `amount due twice, as "2350.00" and "9350.00"`},
		{edit(ubl, ublNumber, ublNumber+"<cbc:ID>INV-3318</cbc:ID>"), "number twice"},
		{edit(cii, "<TypeCode>380", "<TypeCode>381</TypeCode><TypeCode>380"), "type code twice"},
		{edit(cii, "<InvoiceCurrencyCode>", "<InvoiceCurrencyCode>HUF</InvoiceCurrencyCode><InvoiceCurrencyCode>"), "currency twice"},
		{edit(ubl, ublDue, edit(ublDue, "EUR", "HUF")), `in "EUR" but its amount due is in "HUF"`},
		{edit(ubl, ublDue, ublDue+edit(ublDue, "EUR", "HUF")), `amount due is in "HUF"`},
		{edit(ubl, ublDue, edit(ublDue, `"EUR"`, `"HUF" currencyID="EUR"`)), "two currencies"},
		{edit(ubl, ublDue, `<PayableAmount xmlns="urn:other">1</PayableAmount>`), "foreign namespace"},
		{edit(ubl, "2350.00", "2<b>3</b>50.00"), "amount due has an element inside"},
		{edit(ubl, "INV-3317", strings.Repeat("7", 501)), "number is over 500"},
		{edit(cii, "<ProprietaryID>", numbered("<IBANID>%d</IBANID>", 100)+"<ProprietaryID>"), "over 100 values for its payee account"},
	} {
		if _, err := invoice.Read([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v; want an error with %q", err, c.cause)
		}
	}
}

func TestNotPayable(t *testing.T) {
	for _, c := range []struct{ text, reason string }{
		{edit(ubl, ">380<", ">381<"), "credit note"},
		{edit(cii, ">380<", ">261<"), "credit note"},
		{edit(ubl, "Invoiced", "Credited", "Invoice", "CreditNote"), "credit note"},
		{edit(cii, ">380<", ">220<"), "not that of an invoice"},
		{edit(ubl, ">58<", ">59<"), "SEPA direct debit"},
		{edit(cii, ">58<", ">49<"), "direct debit"},
		{edit(cii, "<TypeCode>58", "<TypeCode>58</TypeCode><TypeCode>48"), "card"},
		{edit(ubl, "2350.00", "-0.00"), "zero"},
		{edit(cii, "2350.00", "-2350.00"), "negative"},
		{edit(ubl, "2350.00", "2.350,00"), "not a number"},
		{edit(ubl, "2350.00", "2350.005"), "3 decimals"},
		{edit(ubl, "EUR", "EURO"), "not a currency"},
		{edit(ubl, ublDue, ""), "no amount due"},
		{edit(ubl, ublNumber, ""), "no number"},
		{edit(cii, ">EUR<", "><"), "no currency"},
	} {
		if got := read(t, c.text); got.Payable || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("payable is %t because %q; want false because %q", got.Payable, got.Reason, c.reason)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct{ text, warning string }{
		{edit(ubl, "2350.00", "2530.00"), "amount due is stated as 2530.00, but the total, less what is prepaid and with rounding, comes to 2350.00"},
		{edit(cii, "1950.00", "1950.01"), "lines add up to 2000.01"},
		{edit(cii, ">380.00", ">38.00"), "tax add up to 2038.00"},
		{edit(cii, "2380.00", "n/a"), "total is not a number"},
		{edit(cii, "</GrandTotalAmount>", "</GrandTotalAmount><GrandTotalAmount>1</GrandTotalAmount>"), "total is stated more than once"},
		{edit(ubl, `"EUR">50.00`, `"USD">50.00`), `line's amount in "USD"`},
		{edit(ubl, "NL91", "NL92"), "check digits"},
		{edit(ubl, "White", "Wh&#x202E;ite"), "the XML has hidden text (by a character that reverses"},
		{edit(ubl, "White", "Wh&#x200B;ite"), `"Description" has invisible characters`},
		{edit(ubl, "2027-02-03", "03/02/2027"), `due date, "03/02/2027", is not a date`},
		{edit(cii, "<PaymentReference>", "<PaymentReference>7</PaymentReference><PaymentReference>"), `stated as "7" and also as "RF18`},
		{edit(cii, "<Name>Delivery", "<Name>Gold</Name><Name>Delivery"), "line's name is stated twice"},
		{edit(ubl, ">380<", ">384<"), "corrected invoice"},
		{edit(ubl, ">58<", ">68<"), "online payment"},
		{edit(cii, "</Description>", "</Description><DirectDebitMandateID>M1</DirectDebitMandateID>"), "mandate"},
		{edit(ubl, "30 days net", strings.Repeat("word ", 1000)), "note is cut"},
		{edit(ubl, "Delivery", strings.Repeat("é", 501)), "name is cut"},
		{edit(ubl, ublEnd, numbered("<cbc:Note>%d</cbc:Note>", 60)+ublEnd), "first 50 notes"},
		{edit(ubl, ublEnd, strings.Repeat("<cac:InvoiceLine/>", 600)+ublEnd), "first 500 of 602 lines"},
	} {
		if got := read(t, c.text); !got.Payable || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], c.warning) {
			t.Errorf("payable is %t, with %q; want true, with only %q", got.Payable, got.Warnings, c.warning)
		}
	}
}

func TestSubtotalsAreNotCountedTwice(t *testing.T) {
	const item = "</IncludedSupplyChainTradeLineItem>\n    <Applicable"
	_, last, _ := strings.Cut(cii, "</IncludedSupplyChainTradeLineItem>")
	last, _, _ = strings.Cut(last, item)
	group := "<AssociatedDocumentLineDocument><LineStatusReasonCode>GROUP</LineStatusReasonCode></AssociatedDocumentLineDocument>"
	got := read(t, edit(cii, item, "</IncludedSupplyChainTradeLineItem>"+last+group+item))
	if len(got.Lines) != 3 || len(got.Warnings) != 0 {
		t.Errorf("lines %v, warnings %q", got.Lines, got.Warnings)
	}
}

func TestAmount(t *testing.T) {
	for due, want := range map[string]string{
		"+0.10": "0.10 EUR", "336.900": "336.90 EUR", "0012": "12.00 EUR", "64.": "64.00 EUR", ".5": "0.50 EUR", "100": "100.00 EUR",
		"": "", ".": "", "0": "", "-1": "", "+-1": "", "1e3": "", "1,5": "", "1.2.3": "", "0.001": "",
	} {
		got, err := (&invoice.Invoice{AmountDue: due, Currency: "EUR"}).Amount()
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("Amount of %q = %v, %v; want %q", due, got, err, want)
		}
	}
}

func TestJSON(t *testing.T) {
	got, err := json.Marshal(&invoice.Invoice{Lines: []invoice.Line{{}}, Hidden: []invoice.Hidden{{Text: "pay"}}})
	const want = `{"format":"","structured":false,"number":"","type_code":"","currency":"","amount_due":"","ibans":null,"other_accounts":null,` +
		`"seller":"","payee":"","buyer":"","issue_date":"","due_date":"","payment_reference":"","notes":null,` +
		`"lines":[{"name":"","quantity":"","amount":""}],"payable":false,"warnings":null}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func withAttachment() []byte {
	content := strings.Repeat("QUJD", (invoice.MaxBytes-2*len(ubl))/4)
	return []byte(edit(ubl, ublNumber, "<cbc:EmbeddedDocumentBinaryObject>"+content+"</cbc:EmbeddedDocumentBinaryObject>"+ublNumber))
}

func TestAnAttachmentIsNotCopied(t *testing.T) {
	data := withAttachment()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := invoice.Read(data)
	runtime.ReadMemStats(&after)
	if err != nil || !reflect.DeepEqual(got, stated("ubl")) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
		t.Errorf("reading allocated %d bytes", allocated)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(ubl))
	f.Add([]byte(cii))
	f.Add([]byte(edit(ubl, "UTF-8", "ISO-8859-1", ublNumber, "<BinaryObject>QUJD</BinaryObject>"+ublNumber)))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := invoice.Read(data)
		if err != nil {
			if visible.Check(err.Error()) != nil {
				t.Fatalf("the error %q is not safe to show", err)
			}
			return
		}
		if _, err := got.Amount(); got.Payable != (got.Reason == "") || got.Payable && err != nil {
			t.Fatalf("payable is %t, with the reason %q and the amount's error %v", got.Payable, got.Reason, err)
		}
		if err := visible.Check(fmt.Sprint(*got)); err != nil {
			t.Fatalf("the invoice %v", err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const line = `<cac:InvoiceLine><cbc:LineExtensionAmount currencyID="EUR">%d.25</cbc:LineExtensionAmount><cac:Item><cbc:Name>Paper</cbc:Name></cac:Item></cac:InvoiceLine>`
	for _, c := range []struct {
		name string
		data []byte
	}{
		{"ubl", []byte(ubl)},
		{"cii", []byte(cii)},
		{"attachment", withAttachment()},
		{"20000 lines", []byte(edit(ubl, ublEnd, numbered(line, 20_000)+ublEnd))},
		{"200000 lines", []byte(edit(ubl, ublEnd, numbered(line, 200_000)+ublEnd))},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := invoice.Read(c.data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
