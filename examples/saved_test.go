package examples_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/payables"
	"github.com/countersign-gate/countersign/internal/sheet"
)

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

func encoding(e interface{ String(string) (string, error) }) func(string) string {
	return func(text string) string {
		encoded, _ := e.String(text) // the samples have only letters that it knows
		return encoded
	}
}

// The ways in which editors, spreadsheets and chats hand a file back.
var forms = map[string]func(string) string{
	"CRLF":             replacing("\n", "\r\n"),
	"CR":               replacing("\n", "\r"),
	"BOM":              encoding(xunicode.UTF8BOM.NewEncoder()),
	"UTF-16":           encoding(xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM).NewEncoder()),
	"UTF-16BE":         encoding(xunicode.UTF16(xunicode.BigEndian, xunicode.UseBOM).NewEncoder()),
	"Windows-1252":     encoding(charmap.Windows1252.NewEncoder()),
	"no last line end": strings.TrimSpace,
	"blank lines":      func(text string) string { return text + "\n  \n\n" },
	"trailing spaces":  replacing("\n", "  \n"),
	"tabs":             replacing("\n  ", "\n\t"),
	"fenced":           func(text string) string { return "```\n" + text + "```\n" },
	"empty":            func(string) string { return "" },
}

func TestAnExampleReadsTheSameHoweverItIsSavedOrNamesTheCause(t *testing.T) {
	for _, c := range []struct {
		files string
		read  func([]byte) (any, error)
		// refused has the words for each form that cannot be read.
		refused map[string]string
	}{
		{"*/*.yaml", func(file []byte) (any, error) {
			c, err := config.Parse(file, "/gate", app.Kinds)
			if err != nil {
				return nil, err
			}
			return string(c.Stored), nil
		}, map[string]string{"Windows-1252": "not UTF-8", "tabs": "indented with a tab", "fenced": "Markdown fence"}},
		{"*/suppliers.csv", func(file []byte) (any, error) {
			rows, _, err := sheet.Read(file, "iban")
			for i := range rows {
				rows[i].Line = 0
			}
			return rows, err
		}, nil},
		{"*/paid.csv", func(file []byte) (any, error) {
			paid, err := payables.ReadPaid(file, "")
			if err != nil {
				return nil, err
			}
			return paid.Calls, nil
		}, nil},
		{"payables/*/*.xml", func(file []byte) (any, error) { return invoice.Read(file) }, map[string]string{"Windows-1252": "not UTF-8", "fenced": "not XML or PDF"}},
	} {
		paths, _ := filepath.Glob(c.files) // the pattern is sound
		if paths == nil {
			t.Fatalf("nothing matches %s", c.files)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			gatetest.Check(t, err)
			text := replacing("Acme SAS", "Société Acme", "Northwind", "Nörthwind")(string(content))
			want, err := c.read([]byte(text))
			gatetest.Check(t, err)
			for name, save := range forms {
				cause := cmp.Or(c.refused[name], map[string]string{"empty": "is empty"}[name])
				got, err := c.read([]byte(save(text)))
				if err == nil && !reflect.DeepEqual(got, want) || err != nil && (cause == "" || !strings.Contains(err.Error(), cause)) {
					t.Errorf("%s, saved as %s, gives %.300v, %v", path, name, fmt.Sprint(got), err)
				}
			}
		}
	}
}
