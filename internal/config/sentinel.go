package config

import (
	"regexp"
	"strings"

	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A SentinelSpec says where the log's events are shipped.
type SentinelSpec struct {
	// Endpoint is the base URL of the Logs Ingestion API, and Rule the immutable id of a data collection rule.
	Endpoint string `json:"endpoint"`
	Rule     string `json:"rule"`
	// ClientID picks a user-assigned Azure identity.
	ClientID string `json:"client_id,omitzero"`
}

var (
	ingestionURL   = regexp.MustCompile(`^https://[a-z0-9.-]+\.ingest\.(monitor\.azure\.(?:com|us|cn))(?::443)?$`)
	collectionRule = regexp.MustCompile(`^dcr-[0-9A-Fa-f]{32}$`)
	identityID     = regexp.MustCompile(`^[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}$`)
)

// Audience is what a token for the endpoint is asked for. A token for Azure Monitor goes nowhere else.
func (s SentinelSpec) Audience() string {
	if match := ingestionURL.FindStringSubmatch(strings.ToLower(s.Endpoint)); match != nil {
		return "https://" + match[1]
	}
	return s.Endpoint
}

func (c *compiler) sentinel(at strict.Place, spec *SentinelSpec) {
	if spec == nil {
		return
	}
	spec.Endpoint = strings.TrimRight(spec.Endpoint, "/")
	if base, err := origin.Parse(spec.Endpoint); err != nil || spec.Audience() == spec.Endpoint && !origin.IsLoopback(base.Hostname()) {
		at.At("endpoint").Errorf("write the logs ingestion URL with no path, like https://NAME.REGION.ingest.monitor.azure.com")
	}
	if !collectionRule.MatchString(spec.Rule) {
		at.At("rule").Errorf("write the data collection rule's immutable id, which is dcr- and 32 digits, and not its name")
	}
	if spec.ClientID != "" && !identityID.MatchString(spec.ClientID) {
		at.At("client_id").Errorf("write the id, a GUID, and not a name")
	}
}
