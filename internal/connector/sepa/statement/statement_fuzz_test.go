package statement_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/sepa/statement"
	"github.com/countersign-gate/countersign/internal/money"
)

// rewritten returns a document as encoding/xml reads it, in the plainest markup.
func rewritten(content []byte) (plain []byte, ok bool) {
	for d := xml.NewDecoder(bytes.NewReader(content)); ; {
		token, err := d.Token()
		switch token := token.(type) {
		case nil:
			return plain, errors.Is(err, io.EOF)
		case xml.StartElement:
			plain = append(plain, "<"+token.Name.Local...)
			if i := slices.IndexFunc(token.Attr, func(a xml.Attr) bool { return a.Name == xml.Name{Local: "Ccy"} }); i >= 0 {
				plain = append(plain, ` Ccy="`+html.EscapeString(token.Attr[i].Value)+`"`...)
			}
			plain = append(plain, '>')
		case xml.EndElement:
			plain = append(plain, "</"+token.Name.Local+">"...)
		case xml.CharData:
			plain = append(plain, html.EscapeString(string(token))...)
		}
	}
}

// The scanner finds in a file what it finds in encoding/xml's reading of that file.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		camt, report, zipped("1", camt), "<>", "</>", "<!>", "<?>", "<![CDATA[]]>",
		edited("E-1", "<![CDATA[E]]><!-- <Ntry> ' -->&#45;<?x y?>1"), edited(` Ccy="EUR"`, ` a='>' Ccy = 'EUR'`), edited("<Ntry>", `<c:Ntry xmlns:c="c">`, "</Ntry>", "</c:Ntry >"),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		content = bytes.ReplaceAll(content, []byte("\r"), nil) // which stays in a value, and which no id, code or amount has
		got, err := read(t.Context(), content)
		if err != nil {
			return
		}
		if len(got.Kinds) == 0 {
			t.Fatal("a file of no kind was read")
		}
		if plain, ok := rewritten(content); ok && content[0] == '<' {
			if want, err := read(t.Context(), plain); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q is not read as %q is: %v", content, plain, err)
			}
		}
	})
}

// A bank's amount matches a payment only if math/big finds them equal.
func FuzzAmountIs(f *testing.F) {
	for _, seed := range []string{"10", "10.", "+010.0000", "10.001", "10.0.0", "1e1", "10..", "-10"} {
		f.Add(seed, uint32(1000))
	}
	xsd := regexp.MustCompile(`^\+?(\d+(\.\d*)?|\.\d+)$`)
	f.Fuzz(func(t *testing.T, number string, cents uint32) {
		want := xsd.MatchString(number) && cents > 0
		if want {
			value, _ := new(big.Rat).SetString(number)
			want = value.Cmp(big.NewRat(int64(cents), 100)) == 0
		}
		if got := (statement.Amount{Number: number, Currency: "EUR"}).Is(money.FromMinor(int64(cents), "EUR")); got != want {
			t.Fatalf("%q is %d cents: %t", number, cents, got)
		}
	})
}
