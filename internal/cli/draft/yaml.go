package draft

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/visible"
)

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// comment keeps an upstream's words on one line, where they cannot become configuration.
func (p *page) comment(indent, text string) { p.line("%s# %s", indent, OneLine(text, 400)) }

// OneLine makes an upstream's words fit for a comment or a terminal.
func OneLine(text string, limit int) string {
	return strings.ReplaceAll(visible.Text(op.Abbreviate(strings.Join(strings.Fields(text), " "), limit)), "\ufffd", "?")
}

// keys writes an object's members as they stand under the name of a connector or tool.
func (p *page) keys(v any) {
	wrapped := strict.ToYAML(encode(map[string]any{"x": v}))
	for line := range strings.Lines(wrapped[strings.IndexByte(wrapped, '\n')+1:]) {
		p.WriteString("  " + line)
	}
}

func flow(v any) string { return strict.Flow(encode(v)) }

// YAML returns the configuration file.
func (d *Draft) YAML() string {
	p := new(page)
	p.line("name: %s   # names the log, for good", flow(d.Person+"/gate"))
	if d.URL != "" {
		p.line("url: %s", flow(d.URL))
	}
	p.line("\n# Who signs. Someone with no ssh_keys enrols a passkey during `countersign init`.")
	p.line("people:\n  %s: %s", flow(d.Person), flow(d.Keys))
	p.line("governance: { signers: [%s] }\n", flow(d.Person))
	starter := Workload
	if d.WorkloadKey != "" {
		p.line("workloads:\n  %s: { ssh_keys: [%s] }", Workload, flow(d.WorkloadKey))
	} else {
		starter = d.Person
		p.line("# `countersign connect` needs a workload, with a key of its own. Name it under started_by too.")
		p.line("# workloads:\n#   %s: { ssh_keys: [\"ssh-ed25519 AAAA…\"] }", Workload)
	}
	p.line("\nconnectors:")
	for _, c := range d.Connectors {
		p.line("  %s:", flow(c.Name))
		for _, note := range c.notes {
			p.comment("    ", note)
		}
		p.keys(c.settings)
	}
	p.line("\n# A tool with no effect is irreversible: a person signs each call. A suggestion rests on the")
	p.line("# upstream's own word. Once you know that it is right, remove the # before that effect.\ntools:")
	for _, t := range d.Tools() {
		t.write(p)
	}
	p.line("roles:\n  %s:\n    started_by: [%s]\n    ttl: 1h\n    tools:", Role, flow(starter))
	for _, t := range d.Tools() {
		p.line("      - %s", flow(t.Name))
	}
	if d.LeftOut != nil {
		p.line("\n# Left out:")
	}
	for _, why := range d.LeftOut {
		p.comment("", "- "+why)
	}
	return p.String()
}

func (t *Tool) write(p *page) {
	p.line("  %s:", flow(t.Name))
	if t.spec.Description == "" && t.Summary != "" {
		p.comment("    ", "The upstream says: "+op.Abbreviate(t.Summary, 100))
	}
	p.line("    use: %s", flow(t.spec.Use))
	switch {
	case t.Effect != "":
		p.line("    effect: %s", t.Effect)
	case t.Suggested != action.Irreversible:
		p.line("    # effect: %s   # suggested, since %s", t.Suggested, t.Because)
	}
	for _, note := range t.notes {
		p.comment("    ", note)
	}
	p.keys(struct {
		Description string         `json:"description,omitzero"`
		With        jsontext.Value `json:"with,omitzero"`
		Input       jsontext.Value `json:"input,omitzero"`
	}{t.spec.Description, t.spec.With, t.spec.Input})
	if t.spec.Rules != nil {
		p.line("    rules:")
	}
	for _, rule := range t.spec.Rules {
		p.line("      - { when: '%s', then: %s, because: %s }", strings.ReplaceAll(rule.When, "'", "''"), config.ThenSign, flow(rule.Because))
	}
	if t.spec.Pin != nil {
		p.line("    pin: %s", strict.Flow(t.spec.Pin))
	}
	p.line("")
}
