package contract_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
)

func withNote(t *testing.T, schema string) *contract.Contract {
	t.Helper()
	noted, err := compile(t, schema).WithNote()
	if err != nil {
		t.Fatal(err)
	}
	return noted
}

func TestNote(t *testing.T) {
	const recursive = `{"maxProperties":1,"properties":{"v":{"$ref":"#"}}}`
	for _, tc := range []struct {
		schema, args string
		code         action.Code
		message      string
	}{
		{recursive, `{"v":{},"agent_note":"` + strings.Repeat("é", 4000) + `"}`, "", ""},
		{recursive, `{"agent_note":"` + strings.Repeat("é", 4001) + `"}`, invalid, "at most 4000 characters"},
		{recursive, `{"agent_note":null}`, invalid, `"agent_note" must be a string`},
		{recursive, `{"v":{"agent_note":"a"}}`, unexpected, `"v.agent_note"`},
		{recursive, `{"note":"a"}`, unexpected, `are "v", "agent_note"`},
		{openSchema, `{"Agent_Note":"a"}`, unexpected, `write "agent_note"`},
	} {
		_, refusal := withNote(t, tc.schema).Check([]byte(tc.args))
		wantReason(t, refusal, tc.code, tc.message)
	}
}

func TestNoteIsShownWhereverTheRootIsClosed(t *testing.T) {
	for _, schema := range []string{``, field(`{}`), `{"$ref":"#/$defs/a","$defs":{"a":` + field(`{}`) + `}}`} {
		shown := withNote(t, schema).Schema()
		if err := reference(t, string(shown)).Validate(map[string]any{"agent_note": "a"}); err != nil || !strings.Contains(string(shown), `"maxLength":4000`) {
			t.Errorf("%s does not offer the note: %v", shown, err)
		}
	}
}

func TestWithNoteLeavesTheOriginal(t *testing.T) {
	plain := compile(t, payment)
	noted, _ := plain.WithNote()
	_, refusal := plain.Check([]byte(`{"agent_note":"a"}`))
	wantReason(t, refusal, unexpected, "agent_note")
	for _, taken := range []*contract.Contract{noted, compile(t, `{"allOf":[{"properties":{"agent_note":{}}}]}`)} {
		if _, err := taken.WithNote(); err == nil {
			t.Errorf("a second note was added to %s", taken.Schema())
		}
	}
}

func TestSplitNote(t *testing.T) {
	for _, tc := range []struct{ args, rest, note string }{
		{`{"a":1.10,"agent_note":"x\n\"y\"","z":[2]}`, `{"a":1.10,"z":[2]}`, "x\n\"y\""},
		{`{"agent_note":""}`, `{}`, ""},
		{`{"v":{"agent_note":"a"}}`, `{"v":{"agent_note":"a"}}`, ""},
	} {
		args, refusal := withNote(t, openSchema).Check([]byte(tc.args))
		if rest, note := contract.SplitNote(args); refusal != nil || string(rest) != tc.rest || note != tc.note {
			t.Errorf("SplitNote(%s) = %s, %q (%v)", tc.args, rest, note, refusal)
		}
	}
}
