package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// StatusTool is the MCP tool that every task has, so no other may take its name.
const StatusTool = "action_status"

// A Tool is everything that is needed to decide on a call.
type Tool struct {
	Name        string
	Description string
	Connector   string
	// Settings are the connector's, and SettingsKey changes whenever they do.
	Settings    op.Settings
	SettingsKey string
	// OperationName follows the dot in `use`.
	OperationName string
	Operation     *op.Operation
	Effect        action.Effect
	Contract      *contract.Contract
	// Definition is what a signature pins of the tool, and Digest its SHA-256.
	Definition jsontext.Value
	Digest     action.Hash
	// Account is the funding account of a tool that moves money.
	Account string

	OnList []ListCheck
	Limits []Limit
	Unique []string
	Rules  []Rule

	// Holdable is whether a call can come to wait for signatures.
	Holdable   bool
	Signers    []string
	Quorum     int
	SignWithin time.Duration

	// Delay is how long a signed action is announced, and can be vetoed, before it runs.
	Delay time.Duration

	// PEP is set for a tool that the Logic Apps contract can ask about.
	PEP *PEPSpec

	// Own marks the gate's own tools, which people call and no role has.
	Own bool
	// Tightens marks an own tool that can only take access away, so a governance signer needs no signature.
	Tightens bool
}

// highestQuorum is the most people that any call of the tool can need.
func (t *Tool) highestQuorum() (quorum int) {
	if t.Holdable {
		quorum = t.Quorum
	}
	for _, rule := range t.Rules {
		quorum = max(quorum, rule.Quorum)
	}
	return quorum
}

// A Definition says what a tool does, and leaves out when it may. Changing it voids
// the signatures collected so far; changing a limit or a rule only decides again.
type Definition struct {
	Tool      string         `json:"tool"`
	Effect    action.Effect  `json:"effect"`
	Type      string         `json:"type"`
	Settings  jsontext.Value `json:"settings,omitzero"`
	Rail      string         `json:"rail,omitzero"`
	Operation string         `json:"operation"`
	With      jsontext.Value `json:"with,omitzero"`
	Input     jsontext.Value `json:"input,omitzero"`
	Pin       action.Hash    `json:"pin,omitzero"`
}

func (c *compiler) tools() {
	for name, spec := range sorted(c.doc.Tools) {
		at := c.root.At("tools", name)
		checkName(at, name)
		if name == StatusTool {
			at.Errorf("this name is taken by the gate; choose another")
		}
		connector, operation, _ := strings.Cut(spec.Use, ".")
		settings := c.Connectors[connector]
		_, declared := c.doc.Connectors[connector]
		_, catalog := settings.(op.Catalog)
		switch {
		case settings == nil && declared: // its own problem has been reported
		case settings == nil:
			at.At("use").Errorf("write CONNECTOR.OPERATION; for the connector %s", choices(c.Connectors))
		case !catalog && !slices.Contains(settings.Operations(), operation):
			at.At("use").Errorf("%s has no operation %q; %s", connector, operation, strict.Choices(settings.Operations()))
		case !catalog && spec.Pin != nil:
			at.At("pin").Errorf("only the tools of an MCP server are pinned; remove this")
		case catalog && spec.Pin == nil && !c.findPin(at, &spec):
		default:
			c.tool(at, name, &spec)
			c.doc.Tools[name] = spec
		}
	}
	c.checkGuardsApply()
}

// tool compiles spec into c.Tools, and fills in spec's defaults.
func (c *compiler) tool(at strict.Place, name string, spec *ToolSpec) *Tool {
	t := &Tool{Name: name, Unique: spec.Unique}
	t.Connector, t.OperationName, _ = strings.Cut(spec.Use, ".")
	settings, connector := c.Connectors[t.Connector], c.doc.Connectors[t.Connector]
	t.Settings, t.SettingsKey = settings, c.SettingsKey(t.Connector)
	if funded, ok := settings.(op.Funded); ok {
		t.Account = cmp.Or(funded.Account(), "?") // a mistyped account has been reported; the tool still moves money
	}
	c.checkLists(at, spec.OnList)
	checkLimits(at, spec.Limits, settings)
	c.signers(at, t, spec)

	t.Operation = settings.Bind(at, op.Tool{Connector: t.Connector, Operation: t.OperationName, With: spec.With, Input: spec.Input, Pin: spec.Pin, OnList: connector.OnList})
	if t.Operation == nil {
		return nil
	}
	if t.Operation.Unfunded {
		t.Account = ""
	}
	spec.Effect = cmp.Or(spec.Effect, t.Operation.Effect, action.Irreversible)
	if spec.Effect.LaxerThan(t.Operation.Effect) && !at.At("effect").Failed() {
		at.At("effect").Errorf("%s is %s; an effect can be made stricter, never laxer", spec.Use, t.Operation.Effect)
	}
	if t.Operation.Writes && spec.Effect == action.Read {
		at.At("effect").Errorf("%s is not a read; write reversible, or leave the effect out to have it signed", spec.Use)
	}
	t.Effect, t.Description = spec.Effect, cmp.Or(spec.Description, t.Operation.Description)
	if !t.Effect.LaxerThan(action.Widening) {
		t.Quorum = max(t.Quorum, c.doc.Governance.Quorum)
	}
	t.Holdable = t.Effect.NeedsSignature() || slices.ContainsFunc(spec.Rules, func(r RuleSpec) bool { return r.Then == ThenSign })
	if t.Holdable {
		checkQuorum(at.At("quorum"), t.Quorum, t.Signers)
	}
	var pin action.Hash
	if pinned := t.Operation.Pinned; pinned != nil {
		spec.Pin, pin, t.Contract = pinned.Definition, pinned.Digest, c.pinnedContract(at, t, spec)
	} else {
		t.Contract = contractOf(at.At("input"), t, spec)
	}
	if t.Contract == nil {
		return nil
	}
	c.guards(at, t, spec)
	if spec.PEP != nil {
		c.pep(at.At("pep"), t, spec.PEP)
	}
	if t.Holdable {
		var err error
		if t.Contract, err = t.Contract.WithNote(); err != nil {
			at.At("input").Errorf("%v", err)
			return nil
		}
	}
	t.Definition, _ = op.Encode(Definition{ // every part is valid JSON already
		Tool: name, Effect: t.Effect, Type: cmp.Or(connector.Type, builtin.Name), Settings: connector.Settings, Rail: connector.Rail,
		Operation: t.OperationName, With: spec.With, Input: spec.Input, Pin: pin,
	})
	t.Digest = action.Sum(t.Definition)
	c.Tools[name] = t
	return t
}

func (c *compiler) signers(at strict.Place, t *Tool, spec *ToolSpec) {
	t.Signers, t.Quorum = c.Governors, cmp.Or(spec.Quorum, c.doc.Governance.Quorum)
	if spec.Signers != nil {
		t.Signers, t.Quorum = c.members(at.At("signers"), spec.Signers, false), cmp.Or(spec.Quorum, 1)
	}
	t.SignWithin = lifetime(at.At("sign_within"), &spec.SignWithin, defaultSignWithin)
}

func contractOf(at strict.Place, t *Tool, spec *ToolSpec) *contract.Contract {
	schema := t.Operation.Input
	if schema == nil {
		schema = spec.Input
	} else if spec.Input != nil {
		at.Errorf("%s has its own contract; remove input, and narrow it with rules", spec.Use)
	}
	compiled, err := contract.Compile(schema)
	if err == nil {
		return compiled
	}
	problems := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok { // only the top level is a list
		problems = joined.Unwrap()
	}
	for _, problem := range problems {
		if inSchema, ok := errors.AsType[*contract.SchemaError](problem); ok {
			at.Under(inSchema.Pointer).Errorf("%s", inSchema.Message)
		} else {
			at.Errorf("%v", problem)
		}
	}
	return nil
}
