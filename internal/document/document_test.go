package document_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rc4"
	"errors"
	"fmt"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/internal/document"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/pdf/pdftest"
)

var reader = document.NewReader(document.UserCache())

func read(t testing.TB, data []byte) *invoice.Invoice {
	t.Helper()
	got, err := reader.Read(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// xml returns the invoice that printed shows, in a syntax, after replacing pairs of old and new text.
func xml(t testing.TB, syntax string, pairs ...string) []byte {
	data, err := os.ReadFile("../invoice/testdata/" + syntax + ".xml")
	if err != nil {
		t.Fatal(err)
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(data)))
}

func printed(attached []byte) pdftest.Invoice {
	return pdftest.Invoice{
		Seller: "Müller & Söhne GmbH", Buyer: "Acme SAS", Number: "INV-3317", Issued: "4 January 2027", Due: "3 February 2027",
		Lines: []pdftest.Line{{Name: "Paper, A4", Amount: "1.950,00"}, {Name: "Delivery", Amount: "50,00"}},
		Total: "2.350,00 €", IBAN: "DE89 3704 0044 0532 0130 00 or NL91 ABNA 0417 1643 00", XML: attached,
	}
}

// holding makes a PDF with pairs of a name and content as its attachments.
func holding(pairs ...string) []byte {
	f := pdftest.File{Pages: []pdftest.Page{{Content: pdftest.Text(60, 700, 12, "INV-3317 for 2350.00")}}}
	for pair := range slices.Chunk(pairs, 2) {
		f.Attachments = append(f.Attachments, pdftest.Attachment{Name: pair[0], Content: []byte(pair[1])})
	}
	return f.Bytes()
}

// locked makes a PDF that is encrypted by revision 2 of the standard security handler.
func locked(userPassword string) []byte {
	const padding = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"
	digest := func(text string, length int) string {
		sum := md5.Sum([]byte(text))
		return string(sum[:length])
	}
	encrypt := func(key, text string) []byte {
		cipher, _ := rc4.NewCipher([]byte(key))
		out := []byte(text)
		cipher.XORKeyStream(out, out)
		return out
	}
	owner := strings.Repeat("o", 32)
	key := digest((userPassword + padding)[:32]+owner+"\xc0\xff\xff\xffid", 5)
	var f pdftest.File
	first := f.Object(fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(headingAtTop), encrypt(digest(key+"\x01\x00\x00\x00\x00", 10), headingAtTop)))
	f.Pages = []pdftest.Page{{Entries: "/Contents " + first}}
	f.Trailer = "/ID [(id) (id)] /Encrypt " + f.Object(fmt.Sprintf("<< /Filter /Standard /V 1 /R 2 /P -64 /O (%s) /U <%x> >>", owner, encrypt(key, padding)))
	return f.Bytes()
}

func TestFacturX(t *testing.T) {
	data := printed(xml(t, "cii")).Bytes()
	want := read(t, xml(t, "cii"))
	want.Format, want.Pages = "pdf+cii", 1
	if got, err := reader.Skim(t.Context(), data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("skimmed %+v, %v\nwant %+v", got, err, want)
	}
	want.Text = "Müller & Söhne GmbH\nInvoice INV-3317\nBilled to  Acme SAS\nIssued  4 January 2027\nDue  3 February 2027\n" +
		"Description  Amount\nPaper, A4  1.950,00\nDelivery  50,00\nAmount due  2.350,00 €\n" +
		"Please pay by transfer, quoting INV-3317.\nIBAN DE89 3704 0044 0532 0130 00 or NL91 ABNA 0417 1643 00"
	for _, junk := range []string{"", "\xef\xbb\xbf\r\n", "<br><b>Notice</b>: " + strings.Repeat("junk ", 1000)} {
		if got := read(t, append([]byte(junk), data...)); !reflect.DeepEqual(got, want) {
			t.Errorf("after %.10q, read %+v\nwant %+v", junk, got, want)
		}
	}
}

func TestPlainPDF(t *testing.T) {
	plain := printed(nil)
	plain.White = order
	got := read(t, plain.Bytes())
	if wantHidden(t, got, 1, "colour"); got.Format != "pdf-plain" || got.Structured || !got.Payable || got.Number != "" || !got.ShowsNumber("INV-3317") {
		t.Errorf("got %+v", got)
	}
	if got := read(t, locked("")); got.Text != heading {
		t.Errorf("with only an owner's password, the text is %q", got.Text)
	}
}

func TestXMLThatMentionsAPDF(t *testing.T) {
	if got := read(t, xml(t, "ubl", "30 days net", "%PDF-1.7")); got.Format != "ubl" {
		t.Errorf("the format is %s", got.Format)
	}
}

func TestPageThatDisagreesWithItsXML(t *testing.T) {
	for want, change := range map[string]func(*pdftest.Invoice){
		"number, INV-3317":                func(i *pdftest.Invoice) { i.Number = "INV-33170" },
		"amount due, 2350.00 EUR":         func(i *pdftest.Invoice) { i.Total, i.White = "235,00", "2.350,00" },
		"shows FR7630006000011234567890":  func(i *pdftest.Invoice) { i.IBAN = "FR76 3000 6000 0112 3456 7890 189" },
		"account, NL91ABNA0417164300, is": func(i *pdftest.Invoice) { i.IBAN = "DE89370400440532013000" },
	} {
		page := printed(xml(t, "cii"))
		change(&page)
		got := read(t, page.Bytes())
		if len(got.Disagreements) != 1 || !strings.Contains(got.Disagreements[0], want) || !strings.Contains(fmt.Sprint(got.Warnings), want) {
			t.Errorf("got %q and the warnings %q; want %q in both", got.Disagreements, got.Warnings, want)
		}
	}
}

func TestAttachments(t *testing.T) {
	cii, ubl, other := string(xml(t, "cii")), string(xml(t, "ubl")), string(xml(t, "cii", "INV-3317", "INV-1"))
	for name, c := range map[string]struct {
		data          []byte
		format        string
		disagreements int
	}{
		"no invoices":               {holding("hours.xml", "<hours/>", "empty.xml", "", "terms.txt", "<Invoice"), "pdf-plain", 0},
		"an invoice among others":   {holding("a.xml", "<a>", "ZUGFeRD-invoice.xml", cii, "z.csv", "1"), "pdf+cii", 0},
		"CII under another name":    {holding("INV-3317.XML", cii), "pdf+cii", 0},
		"UBL as XRechnung":          {holding("xrechnung.xml", ubl), "pdf+ubl", 0},
		"a name with its folder":    {holding(`C:\out\XRechnung.xml`, ubl), "pdf+ubl", 0},
		"UBL as an enclosure":       {holding("copy.xml", ubl), "pdf-plain", 0},
		"one invoice twice":         {holding("factur-x.xml", cii, "xrechnung.xml", ubl), "pdf+cii", 0},
		"another invoice enclosed":  {holding("earlier.xml", other, "factur-x.xml", cii), "pdf+cii", 1},
		"a bomb that is not opened": {holding("data.bin", strings.Repeat("0", 2*invoice.MaxBytes), "factur-x.xml", cii), "pdf+cii", 0},
	} {
		if got := read(t, c.data); got.Format != c.format || len(got.Disagreements) != c.disagreements || got.Structured && got.Number != "INV-3317" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	cii := string(xml(t, "cii"))
	for _, c := range []struct {
		data  []byte
		cause string
	}{
		{[]byte("Dear customer"), "not XML or PDF"},
		{append([]byte("PK\x03\x04"), holding()...), "archive"},
		{[]byte("%PDF-1.7\nnothing"), "damaged"},
		{holding()[:200], "damaged"},
		{pdftest.File{}.Bytes(), "damaged"},
		{append(holding(), make([]byte, invoice.MaxBytes)...), "over 32 MiB"},
		{locked("secret"), "encrypted"},
		{holding("factur-x.xml", cii[:len(cii)/2]), "ends too soon"},
		{holding("invoice.xml", cii[:len(cii)/2]), "ends too soon"},
		{holding("factur-x.xml", ""), "cannot be read"},
		{holding("factur-x.xml", "<hours/>"), "not a UBL or CII invoice"},
		{holding("factur-x.xml", cii, "xrechnung.xml", strings.ReplaceAll(cii, "2350.00", "9350.00")), "different payments"},
		{holding("factur-x.xml", cii+strings.Repeat(" ", invoice.MaxBytes)), "memory limit"},
		{holding(slices.Repeat([]string{"a.txt", "a"}, 201)...), "over 200 attachments"},
	} {
		for _, read := range []func(context.Context, []byte) (*invoice.Invoice, error){reader.Read, reader.Skim} {
			if got, err := read(t.Context(), c.data); got != nil || err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v; want an error with %q", err, c.cause)
			}
		}
	}
}

func TestThousandsOfPages(t *testing.T) {
	f := pdftest.File{Pages: []pdftest.Page{{Content: headingAtTop}}}
	empty := f.Object("<< /Type /Page /MediaBox [0 0 595 842] >>")
	data := bytes.Replace(f.Bytes(), []byte("/Count 1 /Kids ["), []byte("/Count 5000 /Kids ["+strings.Repeat(empty+" ", 4999)), 1)
	if got := read(t, data); got.Pages != 5000 || got.Text != "" || !strings.Contains(fmt.Sprint(got.Warnings), "of 5000 pages were read") {
		t.Errorf("got %+v", got)
	}
}

func TestAHugePageIsJudgedAsAScreenShowsIt(t *testing.T) {
	page := pdftest.Page{Content: pdftest.Text(9000, 90000, 4000, heading) + orderBelow, Entries: "/MediaBox [0 0 200000 200000]"}
	got := read(t, pdftest.File{Pages: []pdftest.Page{page}}.Bytes())
	if wantHidden(t, got, 1, "small"); got.Text != heading {
		t.Errorf("the text is %q", got.Text)
	}
}

func TestRender(t *testing.T) {
	data := pdftest.File{Pages: []pdftest.Page{{}, {Content: "1 0 0 rg 0 0 100 100 re f", Entries: "/Rotate 90"}}}.Bytes()
	encoded, err := reader.Render(t.Context(), data, 2)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	if size := picture.Bounds().Size(); size.X != 1755 || size.Y != 1240 || picture.At(9, 9) != (color.RGBA{255, 0, 0, 255}) || picture.At(900, 900) != (color.RGBA{255, 255, 255, 255}) {
		t.Errorf("the picture is %v, with %v in its corner", size, picture.At(9, 9))
	}
	for _, page := range []int{0, 3} {
		if _, err := reader.Render(t.Context(), data, page); err == nil || !strings.Contains(err.Error(), "from 1 to 2") {
			t.Errorf("page %d: %v", page, err)
		}
	}
	if _, err := reader.Render(t.Context(), xml(t, "ubl"), 1); err == nil || !strings.Contains(err.Error(), "not a PDF") {
		t.Errorf("XML: %v", err)
	}
}

func TestManyAtOnce(t *testing.T) {
	var all sync.WaitGroup
	for n := range 6 {
		all.Go(func() {
			want := fmt.Sprint("Invoice ", n)
			data := pdftest.File{Pages: []pdftest.Page{{Content: pdftest.Text(60, 700, 12, want)}}}.Bytes()
			if got, err := reader.Read(t.Context(), data); err != nil || got.Text != want {
				t.Errorf("got %+v, %v; want %q", got, err, want)
			}
		})
	}
	all.Wait()
}

func TestXMLDoesNotStartTheEngine(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	idle := document.NewReader(cache)
	_, err := idle.Read(t.Context(), xml(t, "ubl"))
	if err := errors.Join(err, idle.Close(), idle.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(cache); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the cache was made: %v", err)
	}
	if _, err := idle.Read(t.Context(), holding()); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("after Close: %v", err)
	}
}

func BenchmarkReader(b *testing.B) {
	page := printed(xml(b, "cii"))
	page.Lines, page.White = slices.Repeat(page.Lines, 6), order
	plain, data := xml(b, "cii"), page.Bytes()
	read(b, data)
	for _, c := range []struct {
		name string
		run  func() (any, error)
	}{
		{"XML", func() (any, error) { return reader.Read(b.Context(), plain) }},
		{"PDF", func() (any, error) { return reader.Read(b.Context(), data) }},
		{"skim", func() (any, error) { return reader.Skim(b.Context(), data) }},
		{"render", func() (any, error) { return reader.Render(b.Context(), data, 1) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
