package config

import "github.com/countersign-gate/countersign/internal/strict"

// A WitnessSpec is a C2SP witness.
type WitnessSpec struct{}

// An AnchorSpec is a store to which checkpoints are written, create-only.
type AnchorSpec struct{}

func (c *compiler) protection(strict.Place, *AuditSpec) {}
