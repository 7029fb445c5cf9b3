package app

import (
	"github.com/countersign-gate/countersign/internal/connector/azure"
	"github.com/countersign-gate/countersign/internal/connector/channel"
	httpconnector "github.com/countersign-gate/countersign/internal/connector/http"
	"github.com/countersign-gate/countersign/internal/connector/invoices"
	"github.com/countersign-gate/countersign/internal/connector/mcp"
	"github.com/countersign-gate/countersign/internal/connector/sepa"
	"github.com/countersign-gate/countersign/internal/connector/treasury"
	"github.com/countersign-gate/countersign/internal/op"
)

// Kinds are the types of connector.
var Kinds = op.Kinds{
	"azure":    azure.New,
	"channel":  channel.New,
	"http":     httpconnector.New,
	"invoices": invoices.New,
	"mcp":      mcp.New,
	"sepa":     sepa.New,
	"treasury": treasury.New,
}
