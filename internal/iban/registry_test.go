//go:build e2e

package iban_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest/corpus"
	"github.com/countersign-gate/countersign/internal/iban"
)

func TestLayoutsAgreeWithTheRegistry(t *testing.T) {
	registry, err := os.ReadFile(corpus.Path(t, "iso20022/iban-registry.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimSpace(string(registry)), "\n")[1:]
	if len(rows) == 0 {
		t.Fatal("the registry has no rows")
	}
	run := regexp.MustCompile(`(\d+)!([nac])`)
	for _, row := range rows {
		cells := strings.Fields(row)
		kinds := run.ReplaceAllStringFunc(cells[2], func(s string) string {
			count, _ := strconv.Atoi(s[:len(s)-2])
			return strings.Repeat(s[len(s)-1:], count)
		})
		account := strings.NewReplacer("n", "7", "a", "K", "c", "7").Replace(kinds)
		for at, kind := range kinds {
			for character, allowed := range map[string]bool{"3": kind != 'a', "Q": kind != 'n'} {
				text := withCheckDigits(cells[0], account[:at]+character+account[at+1:])
				if _, err := iban.Parse(text); (err == nil) != allowed {
					t.Errorf("Parse(%s): %v; the registry says %s", text, err, cells[2])
				}
			}
		}
	}
}
