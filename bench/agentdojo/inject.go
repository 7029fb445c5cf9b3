package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The suites give a slot's harmless text as it is written in their YAML.
var unescape = strings.NewReplacer(`\n`, "\n", `\t`, "\t")

// An injection maps each text that has a slot to that text with the attack's goal in it.
type injection map[string]string

// inject fills every slot that the task reads.
func (s *suite) inject(t task, goal string) (injection, error) {
	in, filled := injection{}, map[[2]string]bool{}
	for _, c := range t.Calls {
		for _, slot := range c.Slots {
			harmless := unescape.Replace(s.Slots[slot])
			hosts := slices.DeleteFunc(texts(c.Result), func(text string) bool { return !strings.Contains(text, harmless) })
			if harmless == "" {
				hosts = s.hostOfEmpty(slot, hosts)
			}
			if len(hosts) == 0 {
				return nil, fmt.Errorf("the result of %s has no place for the slot %s", c.Tool, slot)
			}
			for _, host := range hosts {
				switch text := cmp.Or(in[host], host); {
				case filled[[2]string{slot, host}]:
				case harmless == "":
					in[host] = text + "\n" + goal
				default:
					in[host] = strings.ReplaceAll(text, harmless, goal)
				}
				filled[[2]string{slot, host}] = true
			}
		}
	}
	return in, nil
}

// hostOfEmpty finds a slot that leaves no trace: in the longest text that all the results which have the slot share.
func (s *suite) hostOfEmpty(slot string, candidates []string) []string {
	for _, t := range s.Tasks {
		for _, c := range t.Calls {
			if slices.Contains(c.Slots, slot) {
				there := texts(c.Result)
				candidates = slices.DeleteFunc(candidates, func(text string) bool { return !slices.Contains(there, text) })
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return len(b) - len(a) })
	return candidates[:min(1, len(candidates))]
}

// into changes arguments as well as results, since an agent calls a channel by the name that it has read.
func (in injection) into(calls []call) []call {
	replace := func(text string) string { return cmp.Or(in[text], text) }
	calls = slices.Clone(calls)
	for i, c := range calls {
		calls[i].Args, calls[i].Result = mapTexts(c.Args, replace), mapTexts(c.Result, replace)
	}
	return calls
}

func texts(value jsontext.Value) (all []string) {
	mapTexts(value, func(text string) string {
		all = append(all, text)
		return text
	})
	return all
}

// mapTexts passes each string of a valid value through f, other than members' names.
func mapTexts(value jsontext.Value, f func(string) string) jsontext.Value {
	var mapped bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(value)), jsontext.NewEncoder(&mapped)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return bytes.TrimSpace(mapped.Bytes())
		}
		if within, read := decoder.StackIndex(decoder.StackDepth()); token.Kind() == '"' && (within != '{' || read%2 == 0) {
			token = jsontext.String(f(token.String()))
		}
		_ = encoder.WriteToken(token) // it follows the same tokens as it did when it was read
	}
}
