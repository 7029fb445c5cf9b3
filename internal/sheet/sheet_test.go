package sheet_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/sheet"
	"github.com/countersign-gate/countersign/internal/visible"
)

const (
	de = "DE89370400440532013000"
	fr = "FR7630006000011234567890189"
)

type fields = map[string]string

// accounts lets a sample say $DE and $FR.
var accounts = strings.NewReplacer("$DE", de, "$FR", fr)

func read(text, key string) ([]sheet.Row, []string, error) {
	return sheet.Read([]byte(accounts.Replace(text)), key)
}

func encode(e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(accounts.Replace(text))
	if err != nil {
		panic(err)
	}
	return encoded
}

const plain = "IBAN;Name\n$DE;Müller, Söhne\n$FR;L’Œuf\n"

var spellings = map[string]string{
	"plain":               plain,
	"US":                  "Vendor,IBAN\r\n\"Müller, Söhne\",$DE\r\nL’Œuf,$FR\r\n",
	"French":              encode(charmap.Windows1252, "RAISON SOCIALE;N° IBAN\r\nMüller, Söhne;$DE\r\nL’Œuf;$FR\r\n"),
	"German":              "\ufeffKreditor;IBAN-Nr.\r\nMüller, Söhne;de89 3704 0044 0532 0130 00\r\nL’Œuf;$FR",
	"Unicode text":        encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(plain, ";", "\t")),
	"big-endian":          encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), plain),
	"late accents":        encode(charmap.Windows1252, strings.Replace(plain, "\n", strings.Repeat("\n;", 50_000)+"\n", 1)),
	"old Mac":             strings.ReplaceAll(plain, "\n", "\r"),
	"decomposed":          strings.ReplaceAll(plain, "ü", "u\u0308"),
	"no-break space":      strings.ReplaceAll(plain, " ", "\u00a0"),
	"sep line":            "\ufeffsep=|\r\n" + strings.ReplaceAll(plain, ";", "|"),
	"title":               "Fournisseurs, \"2027\", mars, avril\nIBAN;\n;\n\n" + plain,
	"trailing separators": strings.ReplaceAll(plain, "\n", ";;\n") + ";;;\n",
	"one trailing":        strings.Replace(plain, "Œuf", "Œuf;", 1),
	"trailing in rows":    "IBAN;Name;Ort\n$DE;Müller, Söhne;Köln;\n$FR;L’Œuf;Paris;\n",
	"short rows":          "IBAN;Name;BIC;Ort\n$DE;Müller, Söhne\n$FR;L’Œuf;;\"Paris;\nFrance\"\n",
	"padded":              " iban , Bénéficiaire *\n $DE , \"Müller, Söhne\"\n$FR,\u00a0L’Œuf \n",
}

func TestEverySpellingGivesTheSameEntries(t *testing.T) {
	want := []fields{{"iban": de, "name": "Müller, Söhne"}, {"iban": fr, "name": "L’Œuf"}}
	for name, text := range spellings {
		rows, _, err := read(text, "iban")
		if err != nil || !slices.EqualFunc(rows, want, func(r sheet.Row, f fields) bool { return maps.Equal(r.Fields, f) }) {
			t.Errorf("%s: got %v, %v", name, rows, err)
		}
	}
}

func TestOptionalFieldsLinesAndWarnings(t *testing.T) {
	rows, warnings, err := read("sep=;\nKreditoren\nLieferant;Kontoinhaber;IBAN;BIC/SWIFT;Notiz;;\n"+
		"Acme;Acme Factoring;$DE;cobadeff;\"two\nlines\";;x\n\n;Bolt;$FR;;;;\n;Bolt;$FR;;other note;;\n", "iban")
	want := []sheet.Row{
		{Line: 4, Fields: fields{"iban": de, "name": "Acme Factoring", "supplier": "Acme", "bic": "COBADEFF"}},
		{Line: 7, Fields: fields{"iban": fr, "name": "Bolt"}},
	}
	wantWarnings := []string{
		"line 3 is the header, and the text above it is ignored",
		`these columns are ignored: "Notiz", column 7`,
		"line 8: repeats line 7, and counts once",
	}
	if err != nil || !reflect.DeepEqual(rows, want) || !slices.Equal(warnings, wantWarnings) {
		t.Errorf("got %v, %q, %v", rows, warnings, err)
	}
}

func TestListsWithOtherKeys(t *testing.T) {
	for _, c := range []struct {
		key, text string
		want      fields
	}{
		{"email", "E-Mail\nZoe@acme.example\n", fields{"email": "Zoe@acme.example"}},
		{"email", "email\nzoe@acme.example,\n", fields{"email": "zoe@acme.example"}},
		{"host_id", "Nom;Host ID;BIC;Lieferant\nWeb;007;x;y\n", fields{"host_id": "007", "name": "Web"}},
		{"name", "Nom\n\"Acme, Inc\"\n", fields{"name": "Acme, Inc"}},
		{"supplier", "Fournisseur;Nom\n401;Acme\n", fields{"supplier": "401", "name": "Acme"}},
	} {
		if rows, _, err := read(c.text, c.key); err != nil || len(rows) != 1 || !maps.Equal(rows[0].Fields, c.want) {
			t.Errorf("%q: got %v, %v; want %v", c.text, rows, err, c.want)
		}
	}
}

func TestAllBadRowsAreNamedAtOnce(t *testing.T) {
	cases := [][2]string{
		{"DE88370400440532013000,A,,", "check digits"},
		{"$FR,,,", "the name is missing"},
		{",,NOPE,", "the iban is missing; fill it in, or remove the row. Also, the name is missing"},
		{"$FR,A\u202eB,,", "U+202E"},
		{"$FR," + strings.Repeat("é", 257) + ",,", "257 characters"},
		{"$FR,A,NOPE,", "not a BIC"},
		{"$FR,Acme, Inc,,Paris", "5 cells where the header has 4"},
		{"$FR,A \"B\",,", "quotation mark"},
		{"$FR,#NV,,", "formula"},
		{"$FR,Soci\ufffdt\ufffd,,", "damaged character"},
		{"de89 3704 0044 0532 0130 00,Other,,", "same iban as line 2"},
		{"$FR,\"A\nB\",,", "line break"},
	}
	text := "IBAN,Name,BIC,City\n$DE,Good,,\n"
	for _, c := range cases {
		text += c[0] + "\n"
	}
	rows, _, err := read(text, "iban")
	if err == nil || rows != nil {
		t.Fatalf("got %v, %v", rows, err)
	}
	lines := strings.Split(err.Error(), "\n")[1:]
	if len(lines) != len(cases) {
		t.Fatalf("got %v", err)
	}
	for i, c := range cases {
		if !strings.HasPrefix(lines[i], fmt.Sprintf("line %d: ", i+3)) || !strings.Contains(lines[i], c[1]) {
			t.Errorf("%q: got %q, want %q", c[0], lines[i], c[1])
		}
	}
}

func TestWhatCouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{"iban", "", "the file is empty"},
		{"iban", "PK\x03\x04\x14\x00", "save it as CSV"},
		{"iban", "\xd0\xcf\x11\xe0\xa1\xb1", "save it as CSV"},
		{"iban", encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), plain), "CSV UTF-8"},
		{"iban", "$DE;Acme\n", "no header was found"},
		{"iban", "Title\nIBAN;Wer\n$DE;Acme\n", `line 2: the header has no column for name; give that name to the right one of "IBAN", "Wer"`},
		{"iban", "IBAN;Name\n;\n", "nothing follows the header"},
		{"iban", "IBAN;Nom;Titulaire\n$DE;A;B\n", `"Nom", "Titulaire" could each be the name`},
		{"iban", "IBAN;Vendor;Supplier\n$DE;A;B\n", `"Vendor", "Supplier" could each be the name`},
		{"iban", "IBAN;Nom;Nouvel IBAN\n$DE;A;$FR\n", `"IBAN", "Nouvel IBAN" could each be the iban`},
		{"iban", "IBAN;Kreditor\n$DE;70001\n", "supplier's number"},
		{"iban", "IBAN,Name,Note\n$DE,Acme, Inc,\n$FR,Bolt,\n", "line 2: has 4 cells"},
		{"iban", "IBAN,Name,,\n$DE,Acme, Inc,,\n", "line 2: has 5 cells"},
		{"iban", "IBAN;Name;Note\n$DE;A;\"open\n$FR;B;\n", "line 2: a quotation mark"},
		{"iban", "\ufeffIBAN;Name\n$DE;Soci\xe9t\xe9\n", "damaged character"},
		{"email", "email\na@b.example,Ann\n", "line 2: has 2 cells"},
		{"email", "email\na@b.example\nEmail\n", "line 3: the email is \"Email\", as in the header"},
		{"account", "account;name\n1,23457E+15;A\n", "rounded"},
		{"iban", plain + strings.Repeat(";", 3<<20), "the row after line 3 is longer than 2 MiB"},
		{"iban", strings.Repeat(" ", sheet.MaxBytes+1), "32 MiB"},
	} {
		if rows, _, err := read(c.text, c.key); rows != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, %v; want %q", c.text, rows, err, c.want)
		}
	}
}

func TestErrorsAndWarningsAreBounded(t *testing.T) {
	_, _, err := read("IBAN;Name\n"+strings.Repeat("x;y\n", 1000), "iban")
	if err == nil || strings.Count(err.Error(), "\nline ") != 50 || !strings.HasSuffix(err.Error(), "\nand 950 more") {
		t.Errorf("got %v", err)
	}
	rows, warnings, err := read("IBAN;Name"+strings.Repeat(";x", 500)+strings.Repeat("\n$DE;A", 1000), "iban")
	if err != nil || len(rows) != 1 || len(warnings) != 52 || !strings.HasSuffix(warnings[0], "and 480 more") {
		t.Errorf("got %v, %q, %v", rows, warnings, err)
	}
}

func TestTheLimitOnRows(t *testing.T) {
	data := []byte("id\n")
	for i := range sheet.MaxRows {
		data = fmt.Appendln(data, i)
	}
	if rows, _, err := sheet.Read(data, "id"); err != nil || len(rows) != sheet.MaxRows {
		t.Errorf("got %d rows, %v", len(rows), err)
	}
	if _, _, err := sheet.Read(append(data, 'x'), "id"); err == nil || !strings.Contains(err.Error(), "split it before line 200002") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range spellings {
		if len(text) < 1000 {
			f.Add([]byte(accounts.Replace(text)), true)
		}
	}
	f.Add([]byte("Title\nemail,name,note\na@b.example,\"A \"\"B\"\"\",x\n"), false)
	f.Fuzz(func(t *testing.T, data []byte, ofPayees bool) {
		key := "email"
		if ofPayees {
			key = "iban"
		}
		rows, warnings, err := sheet.Read(data, key)
		if (err == nil) == (rows == nil) {
			t.Fatalf("got %v and %v", rows, err)
		}
		if said := fmt.Sprint(warnings, err); len(said) > 100_000 || !utf8.ValidString(said) {
			t.Fatalf("said %q", said)
		}
		seen, line := map[string]bool{"": true}, 1
		for _, row := range rows {
			if seen[row.Fields[key]] || row.Line <= line {
				t.Fatalf("%v has no key of its own, or is out of order", row)
			}
			seen[row.Fields[key]], line = true, row.Line
			if account, _ := iban.Parse(row.Fields[key]); ofPayees && (account.String() != row.Fields[key] || row.Fields["name"] == "") {
				t.Fatalf("%v is not a payee", row)
			}
			for _, value := range row.Fields {
				if value == "" || value != strings.TrimSpace(value) || visible.Check(value) != nil || utf8.RuneCountInString(value) > 256 {
					t.Fatalf("%v has the value %q", row, value)
				}
			}
		}
	})
}
