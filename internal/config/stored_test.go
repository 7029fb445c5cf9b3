package config_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/strict"
)

func wantSame(t *testing.T, a, b *config.Config) {
	t.Helper()
	if string(a.Stored) != string(b.Stored) || len(a.Tools) != len(b.Tools) {
		t.Fatalf("stored differently:\n%s\n%s", a.Stored, b.Stored)
	}
	for name, tool := range a.Tools {
		if other := b.Tools[name]; tool.Digest != other.Digest {
			t.Errorf("defined differently:\n%s\n%s", tool.Definition, other.Definition)
		}
	}
}

func TestSameConfigurationHoweverItIsWritten(t *testing.T) {
	plain := edited(t, "Acme SAS", "Société Acme")
	reference, err := parse(plain)
	gatetest.Check(t, err)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
		gatetest.Check(t, err)
		return text
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, source := range map[string]string{
		"BOM":          "\ufeff" + plain,
		"CRLF":         with("\n", "\r\n"),
		"UTF-16LE":     utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
		"markers":      "---\n" + plain + "...\n",
		"quotes":       with("20000.00 EUR", `"20000.00 EUR"`, "type: sepa", `"type": 'sepa'`),
		"anchors":      with("controller: { groups: [", "controller: { groups: &all [", "treasurer:  { groups: [finance, admins]", "treasurer: { groups: *all"),
		"lists of one": with("signers: finance", "signers: [finance]"),
		"other units":  with("720h", "30d", "ttl: 1h", "ttl: 60m", "50000.00 EUR", "50000 EUR"),
		"spaced IBAN":  with("FR7630006000011234567890189", "fr76 3000 6000 0112 3456 7890 189", "key: iban", "key: IBAN"),
		"paths":        with("dir: inbox", "dir: ./inbox/", "8470", "8470/"),
		"JSON":         string(reference.Stored),
	} {
		t.Run(name, func(t *testing.T) {
			c, err := parse(source)
			gatetest.Check(t, err)
			wantSame(t, reference, c)
		})
	}
}

// FuzzParse checks that a file is either refused with places, or loads again from the log as the same thing.
func FuzzParse(f *testing.F) {
	f.Add(edited(f))
	f.Add(keys.Fill(gatetest.Payables))
	f.Add(edited(f, "type: integer", "type: number, maximum: 1.10, description: \"<\\u2028\\u00e9>\"", "env: TICKETS_TOKEN", "file: token"))
	f.Add("name: a\npeople: {b: }\ngovernance: {signers: b}\nlists: {c: {key: d}}\nroles: {e: {tools: [], started_by: b}}")
	f.Add("name: &a [*a]\npeople: {b: {ssh_keys: [~]}}\nconnectors: {c: {type: sepa}}\ntools: {d: {use: c.transfer, rules: [~], limits: [~]}}")
	f.Fuzz(func(t *testing.T, source string) {
		c, err := parse(source)
		if err != nil {
			if problems, _ := errors.AsType[strict.Problems](err); len(problems) == 0 || problems[0].Line < 1 {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		loaded, err := config.Load(c.Stored, app.Kinds)
		gatetest.Check(t, err)
		wantSame(t, c, loaded)
	})
}
