// Package config reads the configuration file, and compiles it into what the
// gate decides with. The log stores the resolved Document; the same code
// compiles it again wherever the log is read.
package config

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A Document is the configuration as it is written. Compiling fills in its
// defaults, so that a later release cannot change what a stored one means.
type Document struct {
	Name       string                    `json:"name"`
	URL        string                    `json:"url"`
	People     map[string]PersonSpec     `json:"people"`
	Workloads  map[string]WorkloadSpec   `json:"workloads,omitempty"`
	Governance GovernanceSpec            `json:"governance"`
	Lists      map[string]op.List        `json:"lists,omitempty"`
	Connectors map[string]ConnectorSpec  `json:"connectors,omitempty"`
	Tools      map[string]ToolSpec       `json:"tools,omitempty"`
	Roles      map[string]RoleSpec       `json:"roles,omitempty"`
	Notify     map[string]notice.Channel `json:"notify,omitempty"`
	Audit      AuditSpec                 `json:"audit,omitzero"`
	// Tests are in a file alone. Compiling takes them out.
	Tests []Test `json:"tests,omitempty"`
}

// A PersonSpec is someone who can sign.
type PersonSpec struct {
	Groups  []string           `json:"groups,omitempty"`
	SSHKeys []signature.SSHKey `json:"ssh_keys,omitempty"`
	// SoftwareKeys lets a plain key file count toward a quorum.
	SoftwareKeys bool `json:"software_keys,omitzero"`
}

// A WorkloadSpec is a program that starts tasks and can never sign.
type WorkloadSpec struct {
	Entra   *EntraSpec         `json:"entra,omitzero"`
	OIDC    *OIDCSpec          `json:"oidc,omitzero"`
	SSHKeys []signature.SSHKey `json:"ssh_keys,omitempty"`
}

// GovernanceSpec says who signs widening and audit changes.
type GovernanceSpec struct {
	Signers []string `json:"signers"`
	Quorum  int      `json:"quorum"`
	// RecoveryKey takes the place of the one that init made.
	RecoveryKey signature.SSHKey `json:"recovery_key,omitzero"`
}

// A ConnectorSpec is an upstream. The keys that its type defines are in Settings.
type ConnectorSpec struct {
	Type   string            `json:"type"`
	OnList map[string]string `json:"on_list,omitempty"`
	Limits []op.Limit        `json:"limits,omitempty"`
	// Rail is the URL of the countersign-rail that alone opens this connector.
	Rail     string         `json:"rail,omitzero"`
	Settings jsontext.Value `json:",embed"`
}

// A ToolSpec is one use of a connector's operation.
type ToolSpec struct {
	Use         string            `json:"use"`
	Description string            `json:"description,omitzero"`
	Effect      action.Effect     `json:"effect,omitzero"`
	With        jsontext.Value    `json:"with,omitzero"`
	Input       jsontext.Value    `json:"input,omitzero"`
	OnList      map[string]string `json:"on_list,omitempty"`
	Limits      []op.Limit        `json:"limits,omitempty"`
	Unique      []string          `json:"unique,omitempty"`
	Rules       []RuleSpec        `json:"rules,omitempty"`
	// Trust has the fields of its result that nobody outside can write.
	Trust      []provenance.Path `json:"trust,omitempty"`
	Signers    []string          `json:"signers,omitempty"`
	Quorum     int               `json:"quorum,omitzero"`
	SignWithin *op.Duration      `json:"sign_within,omitzero"`
	// Witnessed makes a call wait until witnesses have cosigned the entry that lets it run.
	Witnessed bool           `json:"witnessed,omitzero"`
	PEP       *PEPSpec       `json:"pep,omitzero"`
	Pin       jsontext.Value `json:"pin,omitzero"`
}

// A RuleSpec denies a call, or holds it for signatures, when its condition holds.
type RuleSpec struct {
	When   string `json:"when"`
	Then   string `json:"then"`
	Quorum int    `json:"quorum,omitzero"`
	// DeviceBound demands keys that cannot be copied to another device.
	DeviceBound bool   `json:"device_bound,omitzero"`
	Because     string `json:"because,omitzero"`
}

// A RoleSpec names the tools of a kind of task.
type RoleSpec struct {
	Tools     []string     `json:"tools"`
	StartedBy []string     `json:"started_by"`
	TTL       *op.Duration `json:"ttl,omitzero"`
	// SuspendAfter is how many forbidden calls end a task's welcome.
	SuspendAfter int `json:"suspend_after,omitzero"`
}
