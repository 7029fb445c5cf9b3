package sanitize

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Kind is a sort of finding.
type Kind string

// The kinds.
const (
	GUID             Kind = "guid"
	Host             Kind = "host"
	Email            Kind = "email"
	CallbackURL      Kind = "callback_url"
	WebhookURL       Kind = "webhook_url"
	JWT              Kind = "jwt"
	PrivateKey       Kind = "private_key"
	ConnectionString Kind = "connection_string"
	Secret           Kind = "secret"
	SensitiveFile    Kind = "sensitive_file"
)

// A match is where a finding stands in a text.
type match struct {
	start, end int
	kind       Kind
	// before and after are shown around the mask. They come from a pattern's fixed words, never from the value.
	before, after string
	// number marks a JSON number, whose placeholder needs quotes.
	number bool
}

// excerpt shows at most an eighth of a value, and at most four characters.
func (m match) excerpt(text string) string {
	value := []rune(text[m.start:m.end])
	if m.kind == PrivateKey || m.kind == WebhookURL || m.kind == CallbackURL {
		value = nil // they all begin alike
	}
	return fmt.Sprintf("%s%s…%s", m.before, string(value[:min(4, len(value)/8)]), m.after)
}

// A finder also knows the secrets that it has learnt, wherever they recur.
type finder struct{ learnt []string }

func (f *finder) learn(name, text string) {
	for _, m := range slices.Concat(findCredentials(text), findAssigned(name, text)) {
		value := text[m.start:m.end]
		if (m.kind == Secret || m.kind == ConnectionString) && looksRandom(value) && !slices.Contains(f.learnt, value) {
			f.learnt = append(f.learnt, strings.Clone(value))
		}
	}
}

var unbroken = regexp.MustCompile(`^\S{12,}$`)

// looksRandom keeps a password like "postgres" from being taken for a secret wherever the word appears.
func looksRandom(value string) bool {
	return unbroken.MatchString(value) && strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value)
}

// find returns matches in order. Those that overlap become one, of the kind that starts first and reaches furthest.
func (f *finder) find(name, text string) (merged []match) {
	all := slices.Concat(findGUIDs(text), findHosts(text), findEmails(text), findCredentials(text), findAssigned(name, text), f.findLearnt(text))
	slices.SortStableFunc(all, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	for _, m := range all {
		if last := len(merged) - 1; last >= 0 && m.start < merged[last].end {
			merged[last].end = max(merged[last].end, m.end)
		} else {
			merged = append(merged, m)
		}
	}
	return merged
}

func (f *finder) findLearnt(text string) (matches []match) {
	for _, value := range f.learnt {
		for from := 0; ; {
			at := strings.Index(text[from:], value)
			if at < 0 {
				break
			}
			from += at + len(value)
			matches = append(matches, match{start: from - len(value), end: from, kind: Secret})
		}
	}
	return matches
}

// lineBefore returns the start of the line up to an index, or as much as any check needs of a very long line.
func lineBefore(text string, index int) string {
	before := text[max(0, index-256):index]
	return before[strings.LastIndexAny(before, "\r\n")+1:]
}
