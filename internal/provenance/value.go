// Package provenance tells where a value in a call came from, by finding it in
// what the task was given and has read. It compares text, so a value that the
// agent has reworded comes from nowhere, and what is not shown to be trusted is untrusted.
package provenance

import (
	"regexp"
	"slices"
	"strings"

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
	// Vouchers has each tool whose trust covers the value. One that trusts it only as a link leaves the kind Content.
	Vouchers []string `json:"vouchers,omitempty"`
}

// Says completes a sentence whose subject is the value.
func (o Origin) Says() string { return o.says(false, "which the configuration trusts") }

// Doubt is Says for one value or several that a rule did not accept.
func (o Origin) Doubt(several bool) string {
	says := o.says(several, "which the rule does not accept")
	if o.Kind == Instruction || o.Kind == List {
		says += ", which the rule does not accept"
	}
	return says
}

func (o Origin) says(several bool, ofField string) string {
	is, s, it := "is", "s", "it"
	if several {
		is, s, it = "are", "", "them"
	}
	result := "the result of " + o.Tool
	if o.Where != "" {
		result = "the field " + o.Where + " of " + o.Tool
	}
	switch {
	case o.Kind == Instruction:
		return is + " in the task's instruction"
	case o.Kind == List:
		return is + " on the list " + o.Where
	case o.Kind == Field:
		return "come" + s + " from " + result + ", " + ofField
	case o.Kind != Content:
		return is + " in nothing that the task was given or has read"
	case o.HiddenIn != "":
		return "first appear" + s + " in the hidden text of " + o.HiddenIn
	case o.Echo:
		return is + " in " + result + " only after an agent had sent " + it
	}
	return "first appear" + s + " in " + result + ", which is not trusted"
}

// Longest is the size in bytes of the longest value that is traced. Anything longer is prose, and comes from nowhere.
const Longest = 2048

// Most is how many values one question may be about, and one write may plant. Each costs the writer a look-up.
const Most = 10_000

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
