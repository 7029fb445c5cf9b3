// Package kinds lists the types of connector. A rail opens few of them, and needs all to read its gate's configuration.
package kinds

import (
	"github.com/countersign-gate/countersign/internal/connector/azure"
	"github.com/countersign-gate/countersign/internal/connector/channel"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	httpconnector "github.com/countersign-gate/countersign/internal/connector/http"
	"github.com/countersign-gate/countersign/internal/connector/invoices"
	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/connector/treasury"
	"github.com/countersign-gate/countersign/internal/op"
)

// All are the types of connector, for a program that speaks to no chain.
var All = With(nil)

// With returns the types of connector, of which those for a chain are opened by relay.
func With(relay evm.Relay) op.Kinds {
	return op.Kinds{
		"azure":    azure.New,
		"channel":  channel.New,
		"erc3643":  evm.NewRegistry(relay),
		"evm":      evm.NewVault(relay),
		"http":     httpconnector.New,
		"invoices": invoices.New,
		"mcp":      mcp.New,
		"sepa":     sepa.New,
		"treasury": treasury.New,
	}
}
