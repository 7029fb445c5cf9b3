package op_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/op"
)

func TestDifferencesReadWell(t *testing.T) {
	for _, c := range []struct{ shape, before, after, want string }{
		{`{"url":%s}`, `"https://a"`, `"https://b"`, "Change url of the gate from https://a to https://b"},
		{`{"governance":{"quorum":%s}}`, `2`, `1`, "Change quorum of governance from 2 to 1"},
		{`{"people":{%s}}`, `"ann":{}`, `"bo":{"groups":["finance"]}`, `Remove the person ann; Add the person bo: {"groups": ["finance"]}`},
		{`{"people":{"ann":{%s}}}`, ``, `"groups":["admins"]`, "Put the person ann in the group admins"},
		{`{"roles":{"r":{"tools":[%s]}}}`, `"a","b"`, `"b","c"`, "Give the role r the tool c; Take the tool a from the role r"},
		{`{"roles":{"r":{"tools":[%s]}}}`, `"a","b"`, `"b","a"`, "Reorder tools of the role r"},
		{`{"connectors":{"bank":{"limits":[{"total":%s,"per":"24h"}]}}}`, `"100.00 EUR"`, `"9000.00 EUR"`,
			"Raise a limit of the connector bank from 100.00 EUR per 24h to 9,000.00 EUR per 24h"},
		{`{"tools":{"t":{"limits":[{"count":%s,"per":"1m"}]}}}`, `9`, `1`, "Lower a limit of the tool t from 9 calls per 1m to 1 call per 1m"},
		{`{"tools":{"t":{"with":{"id":%s}}}}`, `"1"`, `1`, `Change with.id of the tool t from "1" to 1`},
		{`{"tools":{"t":{%s}}}`, ``, `"signers":["ann"]`, "Let ann sign for the tool t; Stop governance, with its quorum, from signing for the tool t"},
		{`{"tools":{"t":{%s}}}`, `"signers":["ann"]`, ``, "Let governance, with its quorum, sign for the tool t; Stop ann from signing for the tool t"},
		{`{"name":%s}`, `"a"`, `"a"`, ""},
	} {
		if got := strings.Join(op.Differences(fmt.Appendf(nil, c.shape, c.before), fmt.Appendf(nil, c.shape, c.after)), "; "); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

// Each place holds a value that no other does, so a change is told only if its value is.
func TestDifferencesOmitNoChange(t *testing.T) {
	const shape = `{"url":"#","future":{"key":["#"]},"governance":{"signers":["#","#"],"recovery_key":"#"},
		"people":{"ann":{"groups":["#"],"ssh_keys":["#","#"]}},"workloads":{"cron":{"ssh_keys":["#"]}},"lists":{"l":{"key":"#"}},
		"connectors":{"c":{"url":"#","headers":{"a.b":{"env":"#"}},"limits":[{"count":1,"per":"1h","by":"#"},{"count":#,"per":"1h"}]}},
		"tools":{"t":{"with":{"tools":"#","limits":[[#]]},"signers":["#"],"unique":["#"],"rules":[{"when":"#"},{"when":"a","quorum":#}]}},
		"roles":{"r":{"tools":["#","#"],"started_by":["#"]}},"notify":{"n":{"to":["#"]}}}`
	pieces := strings.Split(shape, "#")
	fill := func(changed []int) (document jsontext.Value) {
		for i, piece := range pieces[:len(pieces)-1] {
			if slices.Contains(changed, i) {
				i += 100
			}
			document = fmt.Append(document, piece+fmt.Sprint(700+i))
		}
		return append(document, pieces[len(pieces)-1]...)
	}
	rapid.Check(t, func(t *rapid.T) {
		changed := rapid.SliceOfDistinct(rapid.IntRange(0, len(pieces)-2), rapid.ID).Draw(t, "changed")
		told := strings.Join(op.Differences(fill(nil), fill(changed)), "\n")
		for _, i := range changed {
			if !strings.Contains(told, fmt.Sprint(700+i)) || !strings.Contains(told, fmt.Sprint(800+i)) {
				t.Fatalf("the change from %d to %d is not in:\n%s", 700+i, 800+i, told)
			}
		}
		if (told == "") != (len(changed) == 0) {
			t.Fatalf("%d changes are told as %q", len(changed), told)
		}
	})
}
