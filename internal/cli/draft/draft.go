// Package draft writes a configuration for tools that exist already. It believes nothing
// that an upstream says: an effect is only suggested, and the upstream's words stay text.
package draft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// The names of the one role, and of the workload that starts its tasks.
const (
	Role     = "agent"
	Workload = "bridge"
)

// A Draft is a configuration in the making.
type Draft struct {
	// URL is the gate's, and may be empty.
	URL    string
	Person string
	// Keys are the person's. With none they enrol a passkey.
	Keys config.PersonSpec
	// WorkloadKey is the line of a public key, and may be empty.
	WorkloadKey string
	Connectors  []*Connector
	// LeftOut says of each server and tool that is missing why it is.
	LeftOut []string
}

// New returns a draft with a stand-in for its one person.
func New() *Draft { return &Draft{Person: "owner"} }

// A Connector is an upstream and its tools.
type Connector struct {
	Name    string
	Secrets []*Secret
	Tools   []*Tool

	settings settings
	notes    []string
}

// settings has the keys of the mcp and http connectors that a draft uses.
type settings struct {
	Type    string              `json:"type"`
	Command []string            `json:"command,omitempty"`
	Dir     string              `json:"dir,omitzero"`
	Env     map[string]variable `json:"env,omitempty"`
	URL     string              `json:"url,omitzero"`
	Bearer  *Secret             `json:"bearer,omitzero"`
	Headers map[string]*Secret  `json:"headers,omitempty"`
	OAuth   *oauth              `json:"oauth,omitzero"`
}

type oauth struct {
	TokenURL     string  `json:"token_url"`
	ClientID     string  `json:"client_id"`
	ClientSecret *Secret `json:"client_secret"`
}

// A Secret is written into the draft as its Reference, and never as its Value.
type Secret struct {
	Reference op.Secret
	// Name is that of the variable or header that carries it.
	Name  string
	Value string
	// Variables are those of the environment that the value came from.
	Variables []string
}

// MarshalJSON implements json.Marshaler.
func (s *Secret) MarshalJSON() ([]byte, error) { return op.Encode(s.Reference) }

// A variable is text, unless it is a secret.
type variable struct {
	text   string
	secret *Secret
}

func (v variable) MarshalJSON() ([]byte, error) {
	if v.secret != nil {
		return v.secret.MarshalJSON()
	}
	return op.Encode(v.text)
}

// secret adds a secret, to be read from a variable that is named after the connector.
func (c *Connector) secret(name string) *Secret {
	prefix, own := strings.ToUpper(c.Name)+"_", strings.ToUpper(snake(name))
	s := &Secret{Name: name, Reference: op.Secret{Env: prefix + strings.TrimPrefix(own, prefix)}}
	c.Secrets = append(c.Secrets, s)
	return s
}

// A Tool is one drafted tool.
type Tool struct {
	Name string `json:"name"`
	// Upstream is the server's name for it, or its method and path.
	Upstream string `json:"upstream"`
	// Summary is in the upstream's words.
	Summary   string        `json:"summary"`
	Tags      []string      `json:"tags"`
	Suggested action.Effect `json:"suggested_effect"`
	Because   string        `json:"because"`
	// Effect is what a person has confirmed, if anything.
	Effect action.Effect `json:"-"`

	operation string
	spec      config.ToolSpec
	notes     []string
	// fault is why the tool cannot be drafted.
	fault error
}

// Tools returns the tools of all connectors.
func (d *Draft) Tools() (tools []*Tool) {
	for _, c := range d.Connectors {
		tools = append(tools, c.Tools...)
	}
	return tools
}

// LeaveOut records why something is not in the draft.
func (d *Draft) LeaveOut(what string, why error) {
	d.LeftOut = append(d.LeftOut, fmt.Sprintf("%s: %v", op.Abbreviate(what, 100), why))
}

// Pick keeps the tools whose name, tag, path, or method and path match one of the patterns, in which * is any text.
func (d *Draft) Pick(patterns []string) error {
	picked := map[*Tool]bool{}
	for _, pattern := range patterns {
		matches, found := regexp.MustCompile("(?i)^"+strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "")), `\*`, ".*")+"$").MatchString, false
		for _, t := range d.Tools() {
			_, path, _ := strings.Cut(t.Upstream, " ")
			if slices.ContainsFunc(append([]string{t.Name, t.Upstream, path}, t.Tags...), matches) {
				picked[t], found = true, true
			}
		}
		if !found {
			return fmt.Errorf("nothing matches %q; --list shows what there is", pattern)
		}
	}
	for _, c := range d.Connectors {
		c.Tools = slices.DeleteFunc(c.Tools, func(t *Tool) bool { return len(patterns) > 0 && !picked[t] })
	}
	return nil
}

// Overflows reports, before any tool is compiled, that together they are more than a configuration can hold.
func (d *Draft) Overflows() bool {
	size := 0
	for _, t := range d.Tools() {
		size += len(t.spec.Description) + len(t.spec.With) + len(t.spec.Input) + len(t.spec.Pin)
	}
	return size > contract.MaxBytes
}

// Finish gives each tool its rules, and leaves out those that a gate would not load, and connectors with no tool.
func (d *Draft) Finish() {
	for _, c := range d.Connectors {
		c.Tools = slices.DeleteFunc(c.Tools, func(t *Tool) bool {
			if t.fault == nil {
				t.fault = c.guard(t)
			}
			if t.fault != nil {
				d.LeaveOut(fmt.Sprintf("%s (%s)", t.Name, t.Upstream), t.fault)
			}
			return t.fault != nil
		})
	}
	d.Connectors = slices.DeleteFunc(d.Connectors, func(c *Connector) bool { return len(c.Tools) == 0 })
}

func (c *Connector) guard(t *Tool) error {
	compiled, err := c.compile(t)
	if err == nil {
		if t.spec.Rules = rulesFor(compiled.Tools[t.Name].Contract); t.spec.Rules != nil {
			_, err = c.compile(t)
		}
	}
	return err
}

// compile reads a draft of this tool alone, as `check` would.
func (c *Connector) compile(t *Tool) (*config.Config, error) {
	alone := New()
	alone.Connectors = []*Connector{{Name: c.Name, settings: c.settings, Tools: []*Tool{t}}}
	return alone.Compile()
}

// Compile reads the draft as `check` would.
func (d *Draft) Compile() (*config.Config, error) {
	compiled, err := config.Parse([]byte(d.YAML()), "/", app.Kinds)
	if problems, ok := errors.AsType[strict.Problems](err); ok {
		problems[0].Line = 0 // of a file that nobody has seen
		err = errors.New(op.Abbreviate(problems[0].String(), 300))
	}
	return compiled, err
}

func encode(v any) jsontext.Value {
	raw, _ := op.Encode(v) // all of it was read as JSON, or is text
	return raw
}
