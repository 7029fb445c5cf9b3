package op

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Differences says in plain words how one stored configuration differs from
// another. It compares the JSON itself, so a key that it has no words for is still shown.
func Differences(before, after jsontext.Value) []string {
	var d differ
	d.compare(nil, before, after)
	return d
}

type differ []string

// nouns names one member of each section.
var nouns = map[string]string{
	"people": "person", "workloads": "workload", "lists": "list", "connectors": "connector",
	"tools": "tool", "roles": "role", "notify": "notification channel",
}

// itemWords words the coming and going of a list's item. The first verb takes the item, the second its owner.
var itemWords = map[string][2]string{
	"tools":      {"Give %[2]s the tool %[1]s", "Take the tool %s from %s"},
	"started_by": {"Let %s start tasks of %s", "Stop %s from starting tasks of %s"},
	"groups":     {"Put %[2]s in the group %[1]s", "Take %[2]s out of the group %[1]s"},
	"signers":    {"Let %s sign for %s", "Stop %s from signing for %s"},
	"ssh_keys":   {"Give %[2]s the key %[1]s", "Take the key %s from %s"},
	"rules":      {"Add to %[2]s the rule %[1]s", "Remove from %[2]s the rule %[1]s"},
	"limits":     {"Add to %[2]s a limit of %[1]s", "Remove from %[2]s the limit of %[1]s"},
}

func (d *differ) say(format string, args ...any) { *d = append(*d, fmt.Sprintf(format, args...)) }

func (d *differ) compare(path []string, before, after jsontext.Value) {
	if bytes.Equal(before, after) {
		return
	}
	owner, field := describePath(path)
	said := len(*d)
	_, listed := itemWords[field]
	switch {
	case before.Kind() == '{' && after.Kind() == '{' || len(path) == 1 && nouns[path[0]] != "":
		was, is := members(before), members(after)
		both := maps.Clone(was)
		maps.Copy(both, is)
		for _, name := range slices.Sorted(maps.Keys(both)) {
			d.compare(append(slices.Clip(path), name), was[name], is[name])
		}
	case listed && len(path) > 1:
		d.compareItems(owner, field, itemsOr(before, field), itemsOr(after, field))
	case field == "" && before == nil:
		d.say("Add %s: %s", owner, flow(after))
	case field == "" && after == nil:
		d.say("Remove %s", owner)
	case before == nil:
		d.say("Set %s of %s to %s", field, owner, flow(after))
	case after == nil:
		d.say("Remove %s from %s; it was %s", field, owner, flow(before))
	default:
		d.say("Change %s of %s from %s to %s", field, owner, flow(before), flow(after))
	}
	if len(*d) == said {
		d.say("Reorder %s of %s", field, owner)
	}
}

func describePath(path []string) (owner, field string) {
	switch {
	case len(path) > 1 && nouns[path[0]] != "":
		return "the " + nouns[path[0]] + " " + path[1], strings.Join(path[2:], ".")
	case len(path) > 1:
		return path[0], strings.Join(path[1:], ".")
	}
	return "the gate", strings.Join(path, ".")
}

func (d *differ) compareItems(owner, field string, before, after []string) {
	gone := slices.DeleteFunc(slices.Clone(before), func(item string) bool { return slices.Contains(after, item) })
	word := func(item string) string { return flow(jsontext.Value(item)) }
	if field == "limits" {
		word = func(item string) string { return limitOf(item).String() }
	}
	for _, item := range after {
		if slices.Contains(before, item) {
			continue
		}
		sameLimit := func(old string) bool {
			return field == "limits" && limitOf(old).Measures(limitOf(item)) && limitOf(old).Per == limitOf(item).Per
		}
		if i := slices.IndexFunc(gone, sameLimit); i < 0 {
			d.say(itemWords[field][0], word(item), owner)
		} else {
			verb := map[bool]string{true: "Lower", false: "Raise"}[limitOf(item).Implies(limitOf(gone[i]))]
			d.say("%s a limit of %s from %s to %s", verb, owner, word(gone[i]), word(item))
			gone = slices.Delete(gone, i, i+1)
		}
	}
	for _, item := range gone {
		d.say(itemWords[field][1], word(item), owner)
	}
}

// The stored form has been compiled, so each of these reads what it expects, or nothing where a key is absent.

func members(object jsontext.Value) map[string]jsontext.Value {
	found := map[string]jsontext.Value{}
	_ = json.Unmarshal(object, &found)
	return found
}

// itemsOr returns an array's items, or what holds where the field is absent.
func itemsOr(array jsontext.Value, field string) (found []string) {
	if array == nil && field == "signers" {
		return []string{`"governance, with its quorum,"`}
	}
	var values []jsontext.Value
	_ = json.Unmarshal(array, &values)
	for _, value := range values {
		found = append(found, string(value))
	}
	return found
}

func limitOf(item string) (l Limit) {
	_ = json.Unmarshal([]byte(item), &l)
	return l
}

// flow writes a value on one line. Only a lone string loses its quotes, so no text can pass for structure.
func flow(value jsontext.Value) string {
	var text string
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil && text != "" && !jsontext.Value(text).IsValid() {
		return text
	}
	spaced, _ := jsontext.AppendFormat(nil, value, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	return string(spaced)
}
