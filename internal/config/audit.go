package config

import (
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/op"
)

// AuditSpec says who reads the log, how long its payloads stay, and where else it goes.
type AuditSpec struct {
	// Readers can see everything and do nothing.
	Readers       []string               `json:"readers,omitempty"`
	Retention     *op.Duration           `json:"retention,omitzero"`
	Witnesses     map[string]WitnessSpec `json:"witnesses,omitempty"`
	WitnessQuorum int                    `json:"witness_quorum,omitzero"`
	Anchors       map[string]AnchorSpec  `json:"anchors,omitempty"`
	Sentinel      *SentinelSpec          `json:"sentinel,omitzero"`
}

func (c *compiler) audit() {
	at, spec := c.root.At("audit"), &c.doc.Audit
	if spec.Retention != nil && time.Duration(*spec.Retention) < 24*time.Hour {
		at.At("retention").Errorf("must be at least 1d; leave it out to keep every payload")
	}
	if spec.Readers != nil {
		c.Readers = c.members(at.At("readers"), spec.Readers, true)
	}
	for _, name := range c.Readers {
		acts := slices.Contains(c.Governors, name)
		for _, tool := range c.Tools {
			acts = acts || slices.Contains(tool.Signers, name)
		}
		for _, role := range c.Roles {
			acts = acts || slices.Contains(role.Starters, name)
		}
		if acts {
			at.At("readers").Errorf("%s also signs or starts tasks; a reader does neither", name)
		}
	}
	c.protection(at, spec)
	c.sentinel(at.At("sentinel"), spec.Sentinel)
}
