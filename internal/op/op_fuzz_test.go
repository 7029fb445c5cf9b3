package op_test

import (
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign-gate/countersign/internal/op"
)

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"90s", "1h30m", "7d", "0d", "1.5h", "10m0s", "3661d", "65535d", "-1s", "1d2h", "1ns"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d, again op.Duration
		if d.UnmarshalText([]byte(text)) != nil {
			return
		}
		want, err := time.ParseDuration(strings.Replace(text, "d", "h", 1))
		if strings.HasSuffix(text, "d") {
			want *= 24
		}
		if err != nil || time.Duration(d) != want || want < 0 || again.UnmarshalText([]byte(d.String())) != nil || again != d {
			t.Fatalf("%q is read as %s, and that as %s", text, d, again)
		}
	})
}

// However an invoice's number or a supplier's name is typed again, its business key is the same.
func FuzzFold(f *testing.F) {
	for _, seed := range []string{"INV-003317", "1-23", "Müller & Söhne", "Straße ½", "ＩＮＶ１２", "ǅ ᾳ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.ToValidUTF8(text, ""); strings.ContainsFunc(norm.NFKD.String(text), func(r rune) bool { return r == 'ı' || unicode.Is(unicode.Cherokee, r) }) {
			t.Skip("FoldText names these as its exceptions")
		}
		for name, fold := range map[string]func(string) string{"invoice": op.FoldInvoice, "name": op.FoldName} {
			for _, typed := range []string{" " + text + ".", norm.NFC.String(text), norm.NFD.String(text), strings.ToLower(text), strings.ToUpper(text)} {
				if fold(typed) != fold(text) {
					t.Fatalf("the %s %+q is %+q, and %+q is %+q", name, text, fold(text), typed, fold(typed))
				}
			}
		}
	})
}

// A stored request keeps its meaning when it is written again, and any that can be read can be shown.
func FuzzParseRequest(f *testing.F) {
	f.Add(`{"args":{"a":1.10},"payment":{"from":"A","to":"B","name":"N","supplier":"S","amount":"1.00 EUR","invoice":"1","part":2},"details":{"a":["\u202e",{"b":null}]}}`)
	f.Add(`{"args":{},"change":{"freeze":{"because":"x"}}}`)
	f.Add(`{"args":null,"change":{}}`)
	for _, change := range reflect.VisibleFields(reflect.TypeFor[op.Change]()) {
		name, _, _ := strings.Cut(change.Tag.Get("json"), ",")
		f.Add(`{"args":{},"change":{"` + name + `":{}}}`)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		request, err := op.ParseRequest([]byte(stored))
		if err != nil {
			return
		}
		title, lines := request.Title(), request.Lines()
		written, err := op.Encode(request)
		if err != nil {
			return // such as a payment with no amount, which no gate stores
		}
		again, err := op.ParseRequest(written)
		if err != nil || request.Args != nil && (again.Title() != title || len(again.Lines()) != len(lines)) {
			t.Fatalf("%s is written as %s, which gives %+v, %v", stored, written, again, err)
		}
	})
}
