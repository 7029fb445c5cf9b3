package strict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/strict"
)

func TestYAMLBecomesJSON(t *testing.T) {
	for source, want := range map[string]string{
		"a: 1.10\nb: 12345678901234567890123":       `{"a":1.10,"b":12345678901234567890123}`,
		"[01234, 0x10, 1_000, '7', no, 2027-01-02]": `["01234","0x10","1_000","7","no","2027-01-02"]`,
		"[true, False, ~, null, 'true']":            `[true,false,null,null,"true"]`,
		"a: &x {b: [1]}\nc: *x":                     `{"a":{"b":[1]},"c":{"b":[1]}}`,
		"a: |\n  x\n  ---\nb: >-\n  y\n  z\n":       `{"a":"x\n---\n","b":"y z"}`,
		"a: \"x\r\n  y\"\r\n":                       `{"a":"x y"}`,
		"# c\n%YAML 1.2\n---\na: 1\n...\n# end\n":   `{"a":1}`,
		"a: |\n  ```\n":                             "{\"a\":\"```\\n\"}",
		"a: 1\n---\n":                               `{"a":1}`,
		"a: Société\u00a0Acme":                      "{\"a\":\"Société\u00a0Acme\"}",
		strings.Repeat("-\n", 200) + "- 1":          "[" + strings.Repeat("null,", 200) + "1]",
	} {
		var report strict.Report
		if got := report.FromYAML([]byte(source)); string(got) != want || report.Err() != nil {
			t.Errorf("%q gave %s, %v; want %s", source, got, report.Err(), want)
		}
	}
}

func TestYAMLMistakesNameTheirCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for name, c := range map[string]struct{ source, want string }{
		"empty":                   {"# nothing\n", "1:1: the file is empty"},
		"two documents":           {"a: 1\n---\nb: 2", "3:1: a second YAML document"},
		"after an empty document": {"a: 1\n---\n---\nb: 2", "4:1: a second YAML document"},
		"duplicate":               {"a: 1\nb: {é: 1, é: 2}", "2:11: b.é: this key is written twice"},
		"duplicate in quotes":     {"a: 1\n'a': 2", "2:1: a: this key is written twice"},
		"CRLF and comments":       {"a: 1\r\n# c\r\n# d\r\na: 2\r\n", "4:1: a: this key is written twice"},
		"tab":                     {"a:\n\tb: 1", "2:1: not valid YAML: this line is indented with a tab"},
		"fence":                   {"```yaml\na: 1\n```\n", "1:1: this is a Markdown fence"},
		"Latin-1":                 {"a: 1\nb: caf\xe9", "2:7: this is not UTF-8"},
		"UTF-16 without a mark":   {"a\x00:\x00 \x001\x00", "1:2: this is not UTF-8"},
		"no-break space":          {"a: 1\nb:\u00a02", "2:3: this is a no-break space"},
		"no-break indent":         {"a:\n \u00a0b: 2", "2:2: this is a no-break space"},
		"unclosed":                {"a: [1,\n", "1:4: not valid YAML"},
		"merge":                   {"a: &x {b: 1}\nc: {<<: *x}", "2:5: c.<<: merged"},
		"anchored key":            {"&k a: 1", "keys are not supported"},
		"alias as key":            {"a: &k x\n*k : 1", "keys are not supported"},
		"tagged key":              {"!!str a: 1", "keys are not supported"},
		"tag":                     {"a: !!binary aGk=", "1:1: a: YAML tags"},
		"infinity":                {"a: .inf", "special numbers"},
		"alias to itself":         {"a: &x [*x]", "1:8: a.0: no anchor"},
		"alias bomb":              {bomb, "larger than 8 MiB"},
		"deep brackets":           {strings.Repeat("[", 50_000), "1:101: the document is nested deeper than 100"},
		"deep dashes":             {strings.Repeat("- ", 50_000), "1:201: the document is nested deeper than 100"},
		"large":                   {strings.Repeat("#", strict.MaxBytes+1), "limit of 8 MiB"},
	} {
		var report strict.Report
		report.FromYAML([]byte(c.source))
		if err := report.Err(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.300v; want %s", name, err, c.want)
		}
	}
}
