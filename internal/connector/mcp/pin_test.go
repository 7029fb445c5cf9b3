package mcp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

func (f *fixture) awaitQuarantine() {
	f.t.Helper()
	gatetest.Eventually(f.t, "the change was noticed", func() bool {
		return strings.Contains(f.overMCP(f.agent.Grant.Token, "tools/call", "gone"), "no longer offers")
	})
}

func TestAChangedToolIsQuarantinedAloneUntilItIsSigned(t *testing.T) {
	eachKind(t, func(t *testing.T, f *fixture) {
		token := f.agent.Grant.Token
		keyed := func(key, arguments, want string) *client.Action {
			made, err := f.agent.CallOnce(t.Context(), "write", []byte(arguments), key)
			gatetest.Check(t, err)
			gatetest.Want(t, made, want)
			return made
		}
		before := keyed("first", `{"id":1}`, "held")
		f.agent.Expect("succeeded", "change", `{}`)
		f.Advance(2 * time.Minute) // a stateless server may have had nobody listening yet
		f.awaitQuarantine()
		wantText(t, f.overMCP(token, "tools/call", "write"), `"state":"denied"`, "quarantined", "countersign apply", "!"+poison)
		wantText(t, f.overMCP(token, "tools/list", ""), "Writes.", "!"+poison)
		wantText(t, f.overMCP(f.Agent("few").Grant.Token, "tools/call", "write"), "you have no tool", "!quarantined")
		keyed("first", `{"id":1}`, "held")
		keyed("second", `{"id":2}`, "denied")
		f.agent.Expect("succeeded", "echo", `{}`)
		_, err := f.TrySign("alice", before.ID)
		gatetest.Check(t, err)
		f.Await("failed upstream quarantined", "alice", before.ID)
		f.wantRuns("write", 0)

		change := f.apply("  gone:     { use: up.gone, effect: read }\n", "", "gone, ", "")
		wantText(t, fmt.Sprint(change.Lines), "Change pin.description of the tool write from Writes. to "+poison, "Remove the tool gone", "!echo")
		f.Sign("succeeded", "alice", change.ID)
		after := f.agent.Expect("held", "write", `{"id":1}`)
		_, err = f.TrySign("alice", after.ID)
		gatetest.Check(t, err)
		f.Await("succeeded", "alice", after.ID)
		f.Verify("alice")
	})
}

func TestAnAnnouncedChangeIsFound(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["old child"])
	f.agent.Expect("succeeded", "change", `{}`)
	f.awaitQuarantine()
}

func TestASilentChangeIsFound(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["new HTTP"])
	held := f.agent.Expect("held", "write", `{}`)
	f.agent.Expect("succeeded", "gone", `{}`)
	f.note("change")
	f.forget()
	_, err := f.TrySign("alice", held.ID)
	gatetest.Check(t, err)
	f.Await("failed upstream quarantined", "alice", held.ID)
	f.wantRuns("write", 0)
}

func TestANewPinVoidsOnlyItsOwnToolAndRestartsAnOlderChild(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["old child"], "up.echo, effect: read", "up.echo", "  gone:     { use: up.gone, effect: read }\n", "", "gone, ", "")
	f.agent.Expect("succeeded", "env", `{}`)
	changed, other := f.agent.Expect("held", "write", `{}`), f.agent.Expect("held", "echo", `{}`)
	f.note("change") // as an upgrade of the program on disk would
	f.Sign("succeeded", "alice", f.apply().ID)
	_, _ = f.TrySign("alice", changed.ID) // it may have been ended already
	f.Await("denied changed", "alice", changed.ID)
	for _, id := range []string{other.ID, f.agent.Expect("held", "write", `{}`).ID} {
		_, err := f.TrySign("alice", id)
		gatetest.Check(t, err)
		f.Await("succeeded", "alice", id)
	}
}

func TestFixedArgumentsAndANarrowerContract(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["new HTTP"], "up.echo, effect: read", "up.echo, effect: read, with: { region: eu }",
		"up.gone, effect: read", "up.gone, effect: read, input: { properties: { id: { enum: [1] } } }")
	wantText(t, string(f.agent.Expect("succeeded", "echo", `{"id":1}`).Result), `{"id":1,"region":"eu"}`)
	f.agent.Expect("denied unexpected_field", "echo", `{"region":"us"}`)
	f.agent.Expect("succeeded", "gone", `{"id":1}`)
	f.agent.Expect("denied invalid_argument", "gone", `{"id":2}`)
}

func TestPinsInForceOrInTheFileNeedNoUpstream(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["old child"])
	stored, err := app.ReadConfig(f.Path("gate.yaml"))
	gatetest.Check(t, err)
	f.note("broken")
	elsewhere := app.Options{Data: t.TempDir(), Founding: app.Founding{ConfigFile: f.Path("gate.yaml")}}
	_, err = app.Init(t.Context(), stored, elsewhere)
	gatetest.Check(t, err)
	opened, err := app.Open(t.Context(), elsewhere)
	gatetest.Check(t, err)
	defer opened.Close()
	source, err := os.ReadFile(f.Path("gate.yaml"))
	gatetest.Check(t, err)
	again, err := config.ParseWith(source, f.Dir, app.Kinds, stored.Pins)
	gatetest.Check(t, err)
	shown, err := config.Parse([]byte(strict.ToYAML(stored.Stored)), "/elsewhere", app.Kinds)
	gatetest.Check(t, err)
	if changes := append(op.Differences(stored.Stored, again.Stored), op.Differences(stored.Stored, shown.Stored)...); changes != nil {
		t.Errorf("the same configuration differs: %s", changes)
	}
	wantText(t, fmt.Sprint(opened.Unapplied()), "[]")
	gatetest.Check(t, os.WriteFile(f.Path("gate.yaml"), []byte(gatetest.Edit(t, string(source), "up.gone", "up.new")), 0o600))
	wantText(t, fmt.Sprint(opened.Unapplied()), "has tools that were never applied")
}

func TestList(t *testing.T) {
	t.Parallel()
	f := start(t, kinds["old JSON"])
	tools, err := (&mcp.Settings{URL: f.upstream.URL, Bearer: &op.Secret{Env: "MCP_TEST_SECRET"}}).List(t.Context())
	gatetest.Check(t, err)
	if len(tools) != 11 {
		t.Fatalf("got %d tools from all pages; want 11", len(tools))
	}
	for _, tool := range tools {
		wantText(t, string(tool.Raw), echoInput, `"name":"`+tool.Name+`"`)
		wantText(t, string(tool.Pin), echoInput, `!"name"`)
	}
}

const pinned = `
name: a
people: { alice: {} }
governance: { signers: alice }
connectors:
  up: { type: mcp, command: [never-run] }
tools:
  t: { use: up.a.b, pin: { inputSchema: { type: object, required: [id], properties: { id: { type: integer }, page: { type: integer } } } } }
`

func TestMistakes(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"command: [never-run]", "", "either a command"},
		{"[never-run]", "[a], url: 'https://a.example'", "either a command"},
		{"[never-run]", "npx -y server", "no shell"},
		{"[never-run]", "[a, 'postgres://u:p@h/db']", "password"},
		{"[never-run]", "[a], bearer: { env: A }", "goes with url"},
		{"[never-run]", "[a], env: { GITHUB_TOKEN: abc }", "never a value"},
		{"[never-run]", "[a], env: { A: '${A}' }", "never a value"},
		{"[never-run]", "[a], env: { A: [b] }", "write text"},
		{"[never-run]", "[a], pass_env: [API_KEY]", "no secret"},
		{"command: [never-run]", "url: 'http://a.example/mcp'", "use https"},
		{"type: mcp, command: [never-run]", "type: invoices, dir: a", "no operation"},
		{"inputSchema", "input_schema", "remove the pin"},
		{"type: integer }, page", "$ref: 'https://a.example/s' }, page", "write one here"},
		{"up.a.b,", "up.a.b, with: { Page: 1 },", "no such argument"},
		{"up.a.b,", "up.a.b, input: { required: [id], properties: { id: {}, size: {} } },", "no such argument"},
		{"up.a.b,", "up.a.b, input: { properties: { page: {} } },", `requires "id"`},
		{"up.a.b,", "up.a.b, rules: [{ when: 'args.size > 1', then: deny }],", "size"},
	} {
		_, err := config.Parse([]byte(gatetest.Edit(t, pinned, c[0], c[1])), t.TempDir(), app.Kinds)
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: got %v; want %q", c[1], err, c[2])
		}
	}
}

func TestAPinsOrderAndIconsDoNotMatter(t *testing.T) {
	t.Parallel()
	definition := func(edits ...string) jsontext.Value {
		c, err := config.Parse([]byte(gatetest.Edit(t, pinned, edits...)), "/srv", app.Kinds)
		gatetest.Check(t, err)
		wantText(t, string(c.Stored), "!icons")
		return c.Tools["t"].Definition
	}
	if got := definition("type: object, required: [id]", "required: [id], type: object", "pin: {", "pin: { icons: [a],"); string(got) != string(definition()) {
		t.Errorf("the definition changed: %s", got)
	}
	bound := func(n string) string { return string(definition("type: integer }", "maximum: "+n+" }")) }
	if bound("9007199254740992") == bound("9007199254740993") {
		t.Error("two bounds share a digest")
	}
}
