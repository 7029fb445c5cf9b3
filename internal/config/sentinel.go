package config

import "github.com/countersign-gate/countersign/internal/strict"

// A SentinelSpec says where the log's events are shipped.
type SentinelSpec struct{}

func (c *compiler) sentinel(strict.Place, *SentinelSpec) {}
