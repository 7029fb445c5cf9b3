// Package op is what the core knows of an operation: how it is configured, what
// it takes, and how arguments become the request that is signed and sent.
package op

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Kinds maps each connector type to a function that returns its empty settings.
type Kinds map[string]func() Settings

// Settings is the pure half of a connector: a pointer to a struct with json
// tags, which is filled from the configuration and stored in the log.
type Settings interface {
	// Resolve checks the settings and fills in defaults. Paths are relative to dir.
	Resolve(at strict.Place, dir string)
	// Operations lists what may follow the dot in a tool's `use`.
	Operations() []string
	// Bind fits one of those operations to a tool. It returns nil after reporting a problem.
	Bind(at strict.Place, tool Tool) *Operation
}

// A Funded connector moves money out of one account.
type Funded interface {
	// Account names the funding account, to which limits and business keys belong.
	Account() string
	// Currencies lists what it can pay in.
	Currencies() []string
	// PayeeArgument names the argument that must be on a list.
	PayeeArgument() string
}

// A Catalog is a connector whose upstream defines the operations, so it lists none itself.
// The configuration pins each one's definition, and nothing is asked of the upstream when the log is read.
type Catalog interface {
	// Definitions asks the upstream, and returns each operation's definition by name.
	Definitions(context.Context) (map[string]jsontext.Value, error)
}

// A Tool is what the configuration says of one use of an operation.
type Tool struct {
	Connector string
	Operation string
	With      jsontext.Value
	// Input is the operator's schema, for an operation that has none of its own.
	Input jsontext.Value
	// Pin is the upstream's definition, for an operation of a Catalog.
	Pin jsontext.Value
	// OnList maps arguments to the lists that they must be on.
	OnList map[string]string
}

// An Operation is one thing that a connector can do, fitted to one tool.
type Operation struct {
	Description string
	// Effect is the laxest that a tool may declare. It is empty where only the operator can know.
	Effect action.Effect
	// Writes keeps an operation whose effect the operator declares from being declared a read.
	Writes bool
	// Unfunded marks an operation of a Funded connector that pays nothing, so the account's limits are not its own.
	Unfunded bool
	// NoInputs promises that Prepare goes by the arguments alone. It may then be run early, and handed nil.
	NoInputs bool
	// BoundBy names a binding that holds even where the contract lacks that argument, and then denies the tool.
	BoundBy string
	// Input is the operation's own schema. It is nil where the operator writes one.
	Input jsontext.Value
	// Pinned is set for an operation of a Catalog.
	Pinned *Pinned
	// Prepare turns arguments that passed the contract into the request. It is
	// pure, and gives the same request when handed that request's Args.
	Prepare func(args jsontext.Value, in Inputs) (*Request, error)
}

// Pinned is an upstream's definition of an operation, whose results are MCP tool results.
type Pinned struct {
	// Definition is what the configuration keeps, and Digest is the same for the same definition in any order.
	Definition         jsontext.Value
	Digest             action.Hash
	Title, Description string
	// Input and Output are the upstream's schemas. Output may be nil.
	Input, Output jsontext.Value
	// Fixed names the arguments that the tool's `with` gives.
	Fixed []string
}

// Inputs is what Prepare may know beside the arguments.
type Inputs interface {
	// Proposed is when the action was proposed, however much later it is prepared again.
	Proposed() time.Time
	// ListEntry returns nil for a key that is not on the list.
	ListEntry(list, key string) *ListEntry
}

// A ListEntry is one row of a list.
type ListEntry struct {
	Fields map[string]string `json:"fields"`
	// Added starts the cooling-off.
	Added time.Time `json:"added"`
	// Action is the signed action that put the entry there.
	Action action.ID `json:"action"`
	// SoleSigner is set when one person alone signed that action.
	SoleSigner string `json:"sole_signer,omitzero"`
	// Follows lists the accounts that the supplier had when this one was added.
	Follows []string `json:"follows,omitempty"`
}

// Invalid returns the denial for an argument that passed the contract and still cannot be used.
func Invalid(argument string, cause error) error {
	return action.Because(action.InvalidArgument, "%s: %v", argument, cause)
}

// NotOnList returns the denial for an argument whose value is not on its list.
func NotOnList(argument, value, list string) *action.Reason {
	return action.Because(action.NotOnList, "%s: %.80q is not on the list %s; a person must add it first", argument, value, list)
}
