package app

import "github.com/countersign-gate/countersign/internal/connector/kinds"

// Kinds are the types of connector.
var Kinds = kinds.All
