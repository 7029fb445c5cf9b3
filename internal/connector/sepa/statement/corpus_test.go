//go:build e2e

package statement_test

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
)

// encoding/xml, which the reader does not use, gives the second opinion.
func TestBanksSamplesAreReadWhole(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(corpus.Path(t, "iso20022/samples"), "*.xml"))
	if len(paths) == 0 {
		t.Fatal("there are no samples")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			file := mustRead(t, content)
			var got, want []string
			add := func(to *[]string, texts ...string) {
				*to = append(*to, slices.DeleteFunc(texts, func(text string) bool { return text == "" })...)
			}
			for _, e := range file.entries {
				if e.Account == "" || e.Status == "" || e.Credit == e.Debit || e.Amount.Currency == "" {
					t.Errorf("incomplete: %+v", e)
				}
				add(&got, e.Amount.Number)
				for _, batch := range e.Batches {
					for _, tx := range batch.Transactions {
						add(&got, tx.EndToEndID)
					}
				}
			}
			for _, r := range file.reports {
				add(&got, r.ID, r.Code)
				for _, block := range r.Blocks {
					add(&got, block.ID, block.Code)
					for _, line := range block.Lines {
						add(&got, line.ID, line.Code)
					}
				}
			}
			decoder, open := xml.NewDecoder(bytes.NewReader(content)), []string{"", ""}
			for token, _ := decoder.Token(); token != nil; token, _ = decoder.Token() {
				switch token := token.(type) {
				case xml.StartElement:
					open = append(open, token.Name.Local)
				case xml.EndElement:
					open = open[:len(open)-1]
				case xml.CharData:
					name := open[len(open)-1]
					if open[len(open)-2] == "Ntry" && name == "Amt" || slices.Contains(strings.Fields("EndToEndId OrgnlMsgId GrpSts OrgnlPmtInfId PmtInfSts OrgnlEndToEndId TxSts"), name) {
						add(&want, strings.TrimSpace(string(token)))
					}
				}
			}
			if len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
		})
	}
}
