package console

import (
	"html/template"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// longText is the length from which a value could push its neighbours off a phone's screen.
const longText = 280

var templateFuncs = template.FuncMap{
	"text":   text,
	"brief":  brief,
	"prose":  prose,
	"linked": linked,
	"long":   func(s string) bool { return cut(s, longText) != s || strings.Count(s, "\n") > 5 },
	// An amount with many decimals is set smaller, since one that broke in two could be read as its last digits.
	"wide":   func(amount string) bool { return len(amount) > len("999,999,999.00 EUR") },
	"length": func(s string) string { return number(int64(utf8.RuneCountInString(s))) },
	"number": number,
	"when":   when,
	"utc":    utc,
	"stamp":  stamp,
	"asset":  assetPath,
}

// text is the one way in which outside text enters a page: escaped, with its hidden
// characters spelt out, and isolated so that its direction cannot reorder its neighbours.
// It is laid out left to right, so that a first letter cannot turn a whole sentence round.
func text(s string) template.HTML {
	var b strings.Builder
	b.WriteString(`<bdi dir="ltr">`)
	for s != "" {
		at := strings.IndexFunc(s, visible.Hidden)
		if at < 0 {
			at = len(s)
		}
		b.WriteString(template.HTMLEscapeString(strings.ToValidUTF8(s[:at], "\ufffd")))
		_, size := utf8.DecodeRuneInString(s[at:])
		if size > 0 {
			b.WriteString("<mark>" + template.HTMLEscapeString(visible.Text(s[at:at+size])) + "</mark>")
		}
		s = s[at+size:]
	}
	b.WriteString("</bdi>")
	return template.HTML(b.String())
}

// brief is text for a row that links to the whole of it.
func brief(s string) template.HTML { return text(cut(s, longText)) }

// cut keeps as much of s as shows in about limit characters, and marks the cut.
func cut(s string, limit int) string {
	for at, r := range s {
		if limit--; visible.Hidden(r) {
			limit -= len("<U+202E>")
		}
		if limit < 0 {
			return s[:at] + "…"
		}
	}
	return s
}

// prose is text that keeps its line ends.
func prose(s string) template.HTML {
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(s, "\r\n", "\n"), "\n") {
		lines = append(lines, string(text(line)))
	}
	return template.HTML(strings.Join(lines, "\n"))
}

var likeAnID = regexp.MustCompile(`\b[0-9a-z]{26}\b`)

// linked is text in which an action's id leads to its page.
func linked(s string) template.HTML {
	return template.HTML(likeAnID.ReplaceAllString(string(text(s)), `<a href="/actions/$0">$0</a>`))
}

func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// count is op.Count with the number grouped.
func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return number(n) + " " + many
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// when is in UTC. The script turns it into the reader's own time.
func when(t time.Time) template.HTML {
	return template.HTML(`<time datetime="` + stamp(t) + `">` + t.UTC().Format("2 Jan 2006, 15:04 UTC") + `</time>`)
}

// utc is for paper, where the reader's own time would mislead the next reader.
func utc(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }

// span words a window or a wait.
func span(d op.Duration) string {
	const day = 24 * time.Hour
	switch length := time.Duration(d); {
	case length > day && length%day == 0:
		return count(int64(length/day), "day", "days")
	case length%time.Hour == 0:
		return count(int64(length/time.Hour), "hour", "hours")
	case length%time.Minute == 0:
		return count(int64(length/time.Minute), "minute", "minutes")
	}
	return d.String()
}

// A fact is a label and a value, either of which may be outside text.
type fact struct {
	Label, Value string
	Account      bool
}

func newFact(label, value string) fact {
	value = iban.Group(value)
	parsed, err := iban.Parse(value)
	_, notAnAddress := wallet.ParseChecked(value)
	return fact{label, value, err == nil && parsed.Grouped() == value || notAnAddress == nil}
}

// capitalised is for the gate's own words, which begin in ASCII.
func capitalised(s string) string {
	if s != "" && 'a' <= s[0] && s[0] <= 'z' {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}
