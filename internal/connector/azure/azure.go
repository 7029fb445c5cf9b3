// Package azure reads from Microsoft Sentinel, Defender XDR and Service Health, and acts on
// incidents and their machines. The gate holds the identity, and the configuration fixes the
// workspace, the endpoints and every query: an agent's arguments only ever fill in values.
package azure

import (
	"regexp"
	"time"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Settings configures one Sentinel workspace.
type Settings struct {
	Workspace string `json:"workspace"`
	// ClientID picks a user-assigned identity.
	ClientID string `json:"client_id,omitzero"`
	// Resource Manager knows the workspace by these three, not by its id.
	Subscription  string `json:"subscription,omitzero"`
	ResourceGroup string `json:"resource_group,omitzero"`
	WorkspaceName string `json:"workspace_name,omitzero"`

	Endpoints Endpoints   `json:"endpoints"`
	Timeout   op.Duration `json:"timeout"`
}

var (
	guid         = regexp.MustCompile(`^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$`)
	resourceName = regexp.MustCompile(`^[\pL\pN_().-]{0,89}[\pL\pN_()-]$`)
)

// New returns the default settings.
func New() op.Settings { return &Settings{Timeout: op.Duration(time.Minute)} }

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, _ string) {
	if !guid.MatchString(s.Workspace) {
		at.At("workspace").Errorf("write the workspace's id, a GUID; the portal shows it as Workspace ID")
	}
	for key, id := range map[string]string{"client_id": s.ClientID, "subscription": s.Subscription} {
		if id != "" && !guid.MatchString(id) {
			at.At(key).Errorf("write the id, a GUID, and not a name")
		}
	}
	for key, name := range map[string]string{"resource_group": s.ResourceGroup, "workspace_name": s.WorkspaceName} {
		if name != "" && !resourceName.MatchString(name) {
			at.At(key).Errorf("write the name alone, as the portal shows it")
		}
	}
	s.Endpoints.resolve(at.At("endpoints"))
	if timeout := time.Duration(s.Timeout); timeout < time.Second || timeout > 10*time.Minute {
		at.At("timeout").Errorf("must be from 1s to 10m")
	}
}
