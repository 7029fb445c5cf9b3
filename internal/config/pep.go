package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/strict"
)

// A PEPSpec is how the Logic Apps contract names a tool. The names of its keys are that contract's.
type PEPSpec struct {
	AgentName     string `json:"agentName"`
	ToolName      string `json:"toolName"`
	Operation     string `json:"operation"`
	Workspace     string `json:"workspace"`
	QueryID       string `json:"queryId"`
	PolicyVersion string `json:"policyVersion"`
}

// Fields returns the names and values that a request must match, in the order in which they are checked.
func (p *PEPSpec) Fields() [][2]string {
	return [][2]string{{"agentName", p.AgentName}, {"toolName", p.ToolName}, {"operation", p.Operation}, {"workspace", p.Workspace}, {"queryId", p.QueryID}}
}

func (c *compiler) pep(at strict.Place, t *Tool, spec *PEPSpec) {
	for _, field := range spec.Fields() {
		if field[1] == "" {
			at.At(field[0]).Errorf("required: the value that the workflow sends")
		}
	}
	// The original contract's version, sentinel-health-query-policy-v1, follows from its operation in this way.
	spec.PolicyVersion = cmp.Or(spec.PolicyVersion, strings.ReplaceAll(spec.Operation, ".", "-")+"-policy-v1")
	if _, reason := t.Contract.Check(nil); reason != nil || t.Effect.NeedsSignature() {
		at.Errorf("this contract carries no arguments and waits for no signature, so the tool must need neither")
	}
	for name, other := range sorted(c.Tools) {
		if other.PEP != nil && slices.Equal(other.PEP.Fields(), spec.Fields()) {
			at.Errorf("the tool %s has the same values; give each its own queryId", name)
		}
	}
	t.PEP = spec
}
