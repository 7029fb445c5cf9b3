package statement_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/internal/connector/sepa/statement"
	"github.com/countersign-gate/countersign/internal/money"
)

type contents struct {
	statement.Summary
	entries []*statement.Entry
	reports []*statement.Report
}

func read(ctx context.Context, content []byte) (c contents, err error) {
	c.Summary, err = statement.Read(ctx, bytes.NewReader(content), int64(len(content)), statement.Handler{
		Entry:  func(e *statement.Entry) { c.entries = append(c.entries, e) },
		Report: func(r *statement.Report) { c.reports = append(c.reports, r) },
	})
	return c, err
}

func mustRead(t *testing.T, content []byte) contents {
	t.Helper()
	c, err := read(t.Context(), content)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// zipped takes names and contents in turn.
func zipped(files ...string) string {
	var b strings.Builder
	archive := zip.NewWriter(&b)
	for at := 0; at < len(files); at += 2 {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: files[at]})
		_, _ = member.Write([]byte(files[at+1]))
	}
	_ = archive.Close()
	return b.String()
}

const (
	camt = `<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><Stmt>
<Acct><Id><IBAN>FR7630006000011234567890189</IBAN></Id><Ownr><Nm>Société</Nm></Ownr></Acct>
<Bal><Amt Ccy="EUR">9.00</Amt></Bal>
<Ntry><Amt Ccy="EUR">7.50</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts><Cd>BOOK</Cd></Sts>
<BookgDt><Dt>2027-01-05</Dt></BookgDt><ValDt><Dt>2027-01-04</Dt></ValDt>
<NtryDtls><Btch><PmtInfId>B</PmtInfId><NbOfTxs>1</NbOfTxs></Btch>
<TxDtls><Refs><MsgId>M</MsgId><EndToEndId>E-1</EndToEndId></Refs>
<AmtDtls><InstdAmt><Amt Ccy="EUR">10</Amt></InstdAmt></AmtDtls><Chrgs><Rcrd><Amt Ccy="EUR">2.50</Amt></Rcrd></Chrgs>
<RltdPties><CdtrAcct><Id><IBAN>NL91ABNA0417164300</IBAN></Id></CdtrAcct></RltdPties>
<RtrInf><Rsn><Cd>AC04</Cd></Rsn></RtrInf></TxDtls></NtryDtls></Ntry>
</Stmt></BkToCstmrStmt></Document>`
	report = `<Document><CstmrPmtStsRpt><OrgnlGrpInfAndSts><OrgnlMsgId>M</OrgnlMsgId><GrpSts>ACCP</GrpSts></OrgnlGrpInfAndSts></CstmrPmtStsRpt></Document>`
)

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(camt) }

func TestFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := contents{Summary: statement.Summary{Kinds: []string{"camt.053"}, Entries: 1}, entries: []*statement.Entry{{
		Statement: 1, Account: "FR7630006000011234567890189", Status: "BOOK", Day: time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC),
		Movement: statement.Movement{Amount: statement.Amount{Number: "7.50", Currency: "EUR"}, Credit: true},
		Batches: []statement.Batch{{BlockID: "B", Count: "1", Transactions: []statement.Transaction{{
			MessageID: "M", EndToEndID: "E-1", Creditor: "NL91ABNA0417164300",
			Movement: statement.Movement{Instructed: statement.Amount{Number: "10", Currency: "EUR"}, Charged: true, Undoes: true, Reason: "AC04"},
		}}}},
	}}}
	in := func(e encoding.Encoding, label string) string {
		text, _ := e.NewEncoder().String(edited("UTF-8", label))
		return text
	}
	for name, content := range map[string]string{
		"plain":           camt,
		"BOM":             "\ufeff" + camt,
		"blank first":     "\r\n " + camt + "\r\n\x1a",
		"UTF-16":          in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
		"UTF-16BE":        in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "UTF-16"),
		"UTF-16, no BOM":  in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16"),
		"ISO-8859-1":      in(charmap.ISO8859_1, "ISO-8859-1"),
		"mislabelled":     in(charmap.ISO8859_1, "UTF-8"),
		"no namespace":    regexp.MustCompile(` xmlns="[^"]*"`).ReplaceAllString(camt, ""),
		"prefixed":        regexp.MustCompile(`<(/?)(\w)`).ReplaceAllString(camt, "<${1}ns2:$2"),
		"indented":        edited("><", ">\r\n\t<", "E-1", "\n E-1\n", "</Ntry>", "</Ntry >"),
		"in an envelope":  edited("<Document", "<BizData><AppHdr><Id>1</Id></AppHdr><Document", "</Document>", "</Document></BizData>"),
		"version .02":     edited("<Cd>BOOK</Cd>", "BOOK"),
		"version .01":     edited("BkToCstmrStmt", "BkToCstmrStmtV01", "<NtryDtls>", "", "</NtryDtls>", ""),
		"booking time":    edited("<Dt>2027-01-05</Dt>", "<DtTm>2027-01-05T00:10:00+01:00</DtTm>"),
		"other attribute": edited(` Ccy="EUR"`, ` a='>' Ccy = 'EUR'`),
		"markup in text":  edited("E-1", "<![CDATA[E]]><!-- <Ntry> ' -->&#45;<?x y?>1", "Société", "<![CDATA[</Nm>]]><Empty/>"),
		"grouped IBAN":    edited("FR763000", "fr76 3000 "),
		"long comment":    edited("<Ntry>", "<!--"+strings.Repeat(">", 200_000)+"--><Ntry>"),
		"zipped":          zipped("day/", "", "day/1.xml", camt, "__MACOSX/day/._1.xml", "\x00"),
	} {
		if got, err := read(t.Context(), []byte(content)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestZIPFileMayMixKinds(t *testing.T) {
	notification := edited("BkToCstmrStmt", "BkToCstmrDbtCdtNtfctn", "Stmt>", "Ntfctn>")
	got := mustRead(t, []byte(zipped("1", camt, "2.pdf", "%PDF-1.7 <<", "3", report, "4", notification)))
	want := statement.Summary{Kinds: []string{"camt.053", "pain.002", "camt.054"}, Entries: 3, Skipped: []string{"2.pdf"}}
	if !reflect.DeepEqual(got.Summary, want) || got.entries[0].Statement == got.entries[1].Statement || got.reports[0].Code != "ACCP" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	var bomb strings.Builder
	archive := zip.NewWriter(&bomb)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "1.xml", UncompressedSize64: statement.MaxBytes + 1})
	_ = archive.Close()
	var many []string
	for n := range statement.MaxFiles + 1 {
		many = append(many, fmt.Sprint(n), "")
	}
	for _, c := range [][2]string{
		{"", "not a pain.002"},
		{":20:MT940\n:25:1234", "not a pain.002"},
		{"<Document><CstmrCdtTrfInitn/></Document>", "not a pain.002"},
		{edited("</Sts>", ""), `line 11: "Ntry" is closed, but "Sts" is open`},
		{camt + "</More>", "is closed"},
		{edited("<Document", `<!DOCTYPE d [<!ENTITY a "b">]><Document`), "DOCTYPE"},
		{edited("Société", strings.Repeat("<a>", statement.MaxDepth)), "nested over 64"},
		{edited("Société", strings.Repeat("a", statement.MaxToken+1)), "over 1 MiB long"},
		{edited("<TxDtls>", strings.Repeat("<TxDtls/>", statement.MaxItems)+"<TxDtls>"), "over 250000 transactions"},
		{zipped("a.pdf", "%PDF"), "holds no pain.002"},
		{zipped("1.xml", camt, "2.xml", camt[:300]), `"2.xml" in the ZIP file`},
		{strings.Replace(zipped("1.xml", camt), "7.50", "7.60", 1), "checksum"},
		{zipped("1.xml", camt)[:200], "ZIP file is damaged"},
		{zipped(many...), "over 10000 files"},
		{bomb.String(), "over 512 MiB"},
	} {
		if _, err := read(t.Context(), []byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v; want %q", err, c[1])
		}
	}
	if _, err := statement.Read(t.Context(), nil, statement.MaxBytes+1, statement.Handler{}); err == nil || !strings.Contains(err.Error(), "over 512 MiB") {
		t.Errorf("a huge file gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := read(ctx, []byte(camt)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled reading gives %v", err)
	}
}

func TestFileThatIsStillBeingWrittenIsRefused(t *testing.T) {
	for length := range len(camt) {
		if _, err := read(t.Context(), []byte(camt[:length])); err == nil {
			t.Fatalf("read %q", camt[:length])
		}
	}
}

func TestAmountIsExact(t *testing.T) {
	for number, want := range map[string]bool{
		"10": true, "10.": true, "010.0000": true, "+10.00": true,
		"100": false, "1": false, "10.001": false, "-10": false, "10,00": false, "1e1": false, "": false,
	} {
		if (statement.Amount{Number: number, Currency: "EUR"}).Is(money.FromMinor(1000, "EUR")) != want {
			t.Errorf("%q is 10.00: want %t", number, want)
		}
	}
}
