// Package entry is the format of the log. An entry has facts, which stay, and a
// payload, which holds whatever may name a person and can be erased. A small
// leaf commits to each of them separately.
package entry

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
)

// An Entry is one record of the log. It is never changed once made.
type Entry struct {
	Index   int64
	Time    time.Time
	Facts   Facts
	Payload Payload
	// Hash is the Merkle hash of the entry's leaf.
	Hash action.Hash
	// Erased is set when the payload is gone.
	Erased bool
}

// A Payload is the part of an entry that can be erased. Each kind of entry uses a few fields.
type Payload struct {
	Config  jsontext.Value `json:"config,omitzero"`
	HashKey action.Hash    `json:"hash_key,omitzero"`

	Instruction string            `json:"instruction,omitzero"`
	Bindings    map[string]string `json:"bindings,omitempty"`

	// Task is, in a rail's log, the gate's word for the task that proposed an action.
	Task *TaskName `json:"task,omitzero"`

	// Tool, Args and Unparsed keep a call that did not get as far as a request.
	Tool     string         `json:"tool,omitzero"`
	Args     jsontext.Value `json:"args,omitzero"`
	Unparsed string         `json:"unparsed,omitzero"`
	Request  jsontext.Value `json:"request,omitzero"`
	// Definition and RequestSalt let a signer recompute a held action's line.
	Definition  jsontext.Value `json:"definition,omitzero"`
	RequestSalt action.Salt    `json:"request_salt,omitzero"`
	// Context holds the ids by which a caller joins the action to its own records.
	Context map[string]string `json:"context,omitempty"`
	// Note is the agent's own words.
	Note string `json:"note,omitzero"`

	// Source is what the gate read in the file that a payment names, and Twin the payment that it may repeat.
	Source *op.Source `json:"source,omitzero"`
	Twin   action.ID  `json:"twin,omitzero"`
	// Origins are where the gate found the values of a call in what its task had read.
	Origins []provenance.Origin `json:"origins,omitempty"`
	// Hidden is the hidden text of an invoice that was read.
	Hidden []op.Hidden `json:"hidden,omitempty"`
	// Document is the content of a file that is kept.
	Document  []byte     `json:"document,omitempty"`
	Statement *Statement `json:"statement,omitzero"`

	Envelope jsontext.Value `json:"envelope,omitzero"`
	Message  string         `json:"message,omitzero"`
	Result   jsontext.Value `json:"result,omitzero"`
	// Because lists why a held action needs more than its tool usually does.
	Because []string `json:"because,omitempty"`
	// Alarms are the serious warnings.
	Alarms   []string `json:"alarms,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// A TaskName is what a rule can see of a task, beside its instruction and bindings.
type TaskName struct {
	ID      action.ID `json:"id"`
	Role    string    `json:"role"`
	Starter string    `json:"starter"`
}

// A Statement is what came of importing a file from the bank.
type Statement struct {
	File    string      `json:"file"`
	SHA256  action.Hash `json:"sha256"`
	Kind    string      `json:"kind"`
	Entries int         `json:"entries"`
	// Moved counts payments by the state that the file took them to.
	Moved map[action.State]int `json:"moved,omitempty"`
	Notes []string             `json:"notes,omitempty"`
}
