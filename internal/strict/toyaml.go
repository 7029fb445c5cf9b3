package strict

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/visible"
)

// ToYAML writes a JSON object as YAML that FromYAML reads back as the same JSON, digit for digit and in the same order.
func ToYAML(object jsontext.Value) string {
	var out strings.Builder
	writeBlock(&out, object, "")
	return out.String()
}

func writeBlock(out *strings.Builder, raw jsontext.Value, indent string) {
	const width = 100
	for _, part := range parts(raw) {
		line, block := flow(part.value), part.value.Kind() == '{' || part.value.Kind() == '['
		switch {
		case raw.Kind() == '[':
			out.WriteString(indent + "- " + line + "\n")
		case block && len(part.value) > 2 && (indent == "" || len(indent)+len(part.key)+len(line) > width):
			out.WriteString(indent + part.key + ":\n")
			writeBlock(out, part.value, indent+"  ")
		default:
			out.WriteString(indent + part.key + ": " + line + "\n")
		}
	}
}

var (
	plainWord = regexp.MustCompile(`^"[A-Za-z][A-Za-z0-9_./-]*"$`)
	keywords  = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
	// FromYAML takes these for accidents of copying, unless they are escaped.
	unsnare = strings.NewReplacer("\u00a0", `\u00a0`, "\ufffd", `\ufffd`)
)

func flow(raw jsontext.Value) string {
	var items []string
	for _, part := range parts(raw) {
		items = append(items, strings.TrimPrefix(part.key+": ", ": ")+flow(part.value))
	}
	switch text := string(raw); {
	case raw.Kind() == '{' && items != nil:
		return "{ " + strings.Join(items, ", ") + " }"
	case raw.Kind() == '[':
		return "[" + strings.Join(items, ", ") + "]"
	case plainWord.MatchString(text) && !slices.Contains(keywords, strings.ToLower(strings.Trim(text, `"`))):
		return strings.Trim(text, `"`)
	}
	return unsnare.Replace(visible.JSON(raw))
}

// A part is an item of an array, or a member of an object with its key as YAML writes it.
type part struct {
	key   string
	value jsontext.Value
}

func parts(raw jsontext.Value) (found []part) {
	d := jsontext.NewDecoder(bytes.NewReader(raw))
	if _, err := d.ReadToken(); err != nil || d.StackDepth() == 0 {
		return nil
	}
	for key := ""; ; {
		value, err := d.ReadValue()
		if err != nil {
			return found
		}
		if raw.Kind() == '{' && key == "" {
			key = flow(value)
			continue
		}
		found, key = append(found, part{key, value.Clone()}), ""
	}
}
