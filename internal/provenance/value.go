// Package provenance tells where a value in a call came from, by finding it in
// what the task was given and has read. It compares text, so a value that the
// agent has reworded comes from nowhere, and what is not shown to be trusted is untrusted.
package provenance

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Kind is a sort of origin, as rules see it.
type Kind string

// The kinds. The first three are trusted.
const (
	Instruction Kind = "instruction"
	List        Kind = "list"
	Field       Kind = "field"
	Content     Kind = "content"
	Nowhere     Kind = "nowhere"
)

// Kinds lists them all.
var Kinds = []Kind{Instruction, List, Field, Content, Nowhere}

// Trusted reports whether someone other than the agent and what it has read vouches for the value.
func (k Kind) Trusted() bool { return k == Instruction || k == List || k == Field }

// An Origin is where one value came from.
type Origin struct {
	// Value is folded.
	Value string `json:"value"`
	Kind  Kind   `json:"kind"`
	// Action and Tool are the call in whose result it stands. Where is the field there, or the list.
	Action action.ID `json:"action,omitzero"`
	Tool   string    `json:"tool,omitzero"`
	Where  string    `json:"where,omitzero"`
	// HiddenIn names the file in whose hidden text it stands.
	HiddenIn string `json:"hidden_in,omitzero"`
	// Echo is set when the field would be trusted, had an agent not sent the value first.
	Echo bool `json:"echo,omitzero"`
}

// Says completes a sentence whose subject is the value.
func (o Origin) Says() string {
	result := "the result of " + o.Tool
	if o.Where != "" {
		result = "the field " + o.Where + " of " + o.Tool
	}
	switch {
	case o.Kind == Instruction:
		return "is in the task's instruction"
	case o.Kind == List:
		return "is on the list " + o.Where
	case o.Kind == Field:
		return "comes from " + result + ", which the configuration trusts"
	case o.Kind != Content:
		return "is in nothing that the task was given or has read"
	case o.HiddenIn != "":
		return "first appears in the hidden text of " + o.HiddenIn
	case o.Echo:
		return "is in " + result + " only after an agent had sent it"
	}
	return "first appears in " + result + ", which is not trusted"
}

// Longest is the size in bytes of the longest value that is traced. Anything longer is prose, and comes from nowhere.
const Longest = 2048

var account = regexp.MustCompile(`^[A-Za-z]{2}\d\d( ?[A-Za-z0-9]){11,30}$`)

// Fold drops the differences that never make another address: outer space, a link's scheme and last slash, an
// account's spaces, and the case of ASCII letters outside a link's path. Look-alike letters stay different.
func Fold(value string) string {
	value = strings.TrimSpace(value)
	if account.MatchString(value) {
		return lower(strings.ReplaceAll(value, " ", ""))
	}
	if scheme, rest, found := strings.Cut(value, "://"); found && (lower(scheme) == "https" || lower(scheme) == "http") {
		value = rest
	}
	end := strings.IndexAny(value+"/", "/?#")
	if end > 0 && value[end:] == "/" {
		value = value[:end]
	}
	return lower(value[:end]) + value[end:]
}

// lower keeps every byte in its place.
func lower(text string) string {
	lowered := []byte(text)
	for i, b := range lowered {
		if 'A' <= b && b <= 'Z' {
			lowered[i] += 'a' - 'A'
		}
	}
	return string(lowered)
}

// spellings returns a folded value in lower case, and an account in blocks of four too.
func spellings(folded string) []string {
	if !account.MatchString(folded) {
		return []string{lower(folded)}
	}
	var blocks []string
	for block := range slices.Chunk([]byte(folded), 4) {
		blocks = append(blocks, string(block))
	}
	return []string{folded, strings.Join(blocks, " ")}
}

// Names reports whether trusted text has a folded value as a whole: bob@acme.com does not name acme.com, nor b@acme.com.
func Names(text, folded string) bool {
	lowered := lower(text)
	for _, spelt := range spellings(folded) {
		for from := 0; spelt != ""; from++ {
			at := strings.Index(lowered[from:], spelt)
			if at < 0 {
				break
			}
			from += at
			end := from + len(spelt)
			anotherBlock := spelt != lower(folded) && len(text) > end+1 && text[end] == ' ' && unicode.IsDigit(rune(text[end+1]))
			if !anotherBlock && Fold(text[from:end]) == folded && breaks(text[:from], utf8.DecodeLastRuneInString, true) && breaks(text[end:], utf8.DecodeRuneInString, false) {
				return true
			}
		}
	}
	return false
}

// breaks reports whether a word ends where this text begins, or begins where it ends.
// A mark that can join the parts of an address breaks only if no letter or digit is beyond it.
func breaks(text string, next func(string) (rune, int), backward bool) bool {
	if backward && (strings.HasSuffix(lower(text[max(0, len(text)-8):]), "http://") || strings.HasSuffix(lower(text[max(0, len(text)-8):]), "https://")) {
		return breaks(text[:strings.LastIndexAny(text, "hH")], next, true)
	}
	for text != "" {
		r, size := next(text)
		if unicode.In(r, unicode.L, unicode.N, unicode.M) {
			return false
		}
		if !strings.ContainsRune(`.-_@/\:+%=?&#~`, r) {
			break
		}
		if backward {
			text = text[:len(text)-size]
		} else {
			text = text[size:]
		}
	}
	return true
}

var link = regexp.MustCompile(`(?i)[a-z][a-z0-9+.-]{0,30}://[^\s<>"]+|(?:[\pL\pN._%+-]{1,64}@)?(?:(?:[\pL\pN-]{1,63}\.)+\pL[\pL\pN-]{1,62}|\d{1,3}(?:\.\d{1,3}){3})(?::\d{1,5})?(?:[/?#][^\s<>"]*)?`)

// Links returns the URLs, host names and e-mail addresses in a text. In doubt, as with notes.md, a word is one.
func Links(text string) []string {
	links := link.FindAllString(text, -1)
	for i := range links {
		links[i] = strings.TrimRight(links[i], `.,;:!?)]}'*`)
	}
	return links
}
