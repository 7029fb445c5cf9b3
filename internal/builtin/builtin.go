// Package builtin is the connector named gate: the operations that read or
// change the gate itself. They take the same road as any other action.
package builtin

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Name is the connector's name and type.
const Name = "gate"

// The operations that a role may be given.
const (
	ListAdd    = "list_add"
	ListRemove = "list_remove"
	ListFind   = "list_find"
	RaiseLimit = "raise_limit"
	Delegate   = "delegate"
)

// The operations that no agent can have.
const (
	ListImport = "list_import"
	Freeze     = "freeze"
	Unfreeze   = "unfreeze"
	Settle     = "settle"
	Override   = "override"
	PaidImport = "paid_import"
	Erase      = "erase"
	RotateKeys = "rotate_keys"
	Apply      = "apply"
	Invite     = "invite"
	Enrol      = "enrol_key"
	RevokeKey  = "revoke_key"
	Recover    = "recover"
)

// RecoverTool is the name under which a recovery is called and recorded.
const RecoverTool = Name + "." + Recover

// MostErased is how many actions and tasks one erasure can name.
const MostErased = 1000

// VetoPeriod is how long a recovery is announced before it takes effect.
const VetoPeriod = 72 * time.Hour

// Gate is the op.Inputs that these operations are prepared with. Each method
// that returns a change works it out from the gate's state, or says why there can be none.
type Gate interface {
	op.Inputs
	// Accounts returns the accounts that stand under a folded supplier or name on a list of payees.
	Accounts(list, name string) []string
	// Recorded returns the stored request that is being made again, or nil for a new one.
	Recorded() *op.Request

	Freeze(op.Freeze) (*op.Change, error)
	Unfreeze(UnfreezeArgs) (*op.Change, error)
	Settle(SettleArgs) (*op.Change, error)
	Override(OverrideArgs) (*op.Change, error)
	ImportPaid(PaidArgs) (*op.Change, error)
	Erase(EraseArgs) (*op.Change, error)
	RotateKeys(op.GateKeys) (*op.Change, error)
	Apply(ApplyArgs) (*op.Change, error)
	RaiseLimit(RaiseArgs) (*op.Change, error)
	Delegate(DelegateArgs) (*op.Change, error)
	Invite(op.Invitation) (*op.Change, error)
	Enrol(KeyArgs) (*op.Change, error)
	Recover(KeyArgs) (*op.Change, error)
	RevokeKey(RevokeArgs) (*op.Change, error)
}

// The arguments of the operations.
type (
	// UnfreezeArgs are empty for the gate's own freeze.
	UnfreezeArgs struct {
		RailFreeze string `json:"rail_freeze,omitzero"`
	}
	// OverrideArgs has an amount, like "500.00 EUR", for each part. Connector may be left out if only one pays.
	OverrideArgs struct {
		Connector string   `json:"connector,omitzero"`
		IBAN      string   `json:"iban"`
		Invoice   string   `json:"invoice"`
		Amounts   []string `json:"amounts"`
		Because   string   `json:"because"`
	}
	// PaidArgs lists invoices that were paid without the gate.
	PaidArgs struct {
		Connector string           `json:"connector,omitzero"`
		Invoices  []op.PaidInvoice `json:"invoices"`
	}
	// EraseArgs names actions and tasks, or else a day as YYYY-MM-DD.
	EraseArgs struct {
		IDs     []string `json:"ids,omitempty"`
		Before  string   `json:"before,omitzero"`
		Because string   `json:"because"`
	}
	// SettleArgs names actions whose outcome people have checked.
	SettleArgs struct {
		Actions []string     `json:"actions"`
		Outcome action.State `json:"outcome"`
	}
	// ApplyArgs has the resolved configuration as JSON text, so that the order of its keys is kept.
	ApplyArgs struct {
		Config string `json:"config"`
	}
	// RaiseArgs picks a limit of a tool by its present cap.
	RaiseArgs struct {
		Tool string `json:"tool"`
		From string `json:"from"`
		To   string `json:"to"`
		Per  string `json:"per,omitzero"`
		By   string `json:"by,omitzero"`
	}
	// DelegateArgs asks for a task that is narrower than the caller's.
	DelegateArgs struct {
		Role        string            `json:"role"`
		Instruction string            `json:"instruction,omitzero"`
		Bindings    map[string]string `json:"bindings,omitempty"`
		TTL         string            `json:"ttl,omitzero"`
	}
	// KeyArgs is a new key. Attestation is what the authenticator said when it made a passkey.
	KeyArgs struct {
		op.Key      `json:",embed"`
		Attestation []byte `json:"attestation,omitempty"`
	}
	// RevokeArgs names a key by its fingerprint.
	RevokeArgs struct {
		Key string `json:"key"`
	}
)

const keyInput = `{"type":"object","required":["person"],"properties":{
	"person":{"type":"string","maxLength":64},"label":{"type":"string","maxLength":64},
	"ssh":{"type":"string","maxLength":4096},"attestation":{"type":"string","maxLength":32768},
	"passkey":{"type":"object","required":["id","public_key"],"properties":{
		"id":{"type":"string","maxLength":2048},"public_key":{"type":"string","maxLength":4096},"device_bound":{"type":"boolean"}}}}}`

var changes = map[string]*op.Operation{
	Freeze: changing(Gate.Freeze, action.Reversible, "Stop every action that is not yet running.",
		`{"type":"object","properties":{"because":{"type":"string","maxLength":1000}}}`),
	Unfreeze: changing(Gate.Unfreeze, action.Widening, "End the gate's freeze, or one that was made at a rail.",
		`{"type":"object","properties":{"rail_freeze":{"type":"string","maxLength":40}}}`),
	Override: changing(Gate.Override, action.Widening, "Let an invoice be paid in parts, or again.",
		`{"type":"object","required":["iban","invoice","amounts","because"],"properties":{
			"connector":{"type":"string","maxLength":64},"iban":{"type":"string","maxLength":64},"invoice":{"type":"string","minLength":1,"maxLength":100},
			"amounts":{"type":"array","minItems":1,"maxItems":99,"items":{"type":"string","maxLength":40}},
			"because":{"type":"string","minLength":1,"maxLength":1000}}}`),
	PaidImport: changing(Gate.ImportPaid, action.Widening, "Record invoices that were paid without the gate, so that none is paid again.",
		`{"type":"object","required":["invoices"],"properties":{"connector":{"type":"string","maxLength":64},
			"invoices":{"type":"array","minItems":1,"items":{"type":"object","required":["invoice"],"properties":{
				"supplier":{"type":"string","maxLength":256},"iban":{"type":"string","maxLength":64},"invoice":{"type":"string","maxLength":100}}}}}}`),
	Settle: changing(Gate.Settle, action.Widening, "Record what became of submitted or unknown actions. A failure frees their business keys.",
		`{"type":"object","required":["actions","outcome"],"properties":{
			"actions":{"type":"array","minItems":1,"maxItems":1000,"items":{"type":"string"}},
			"outcome":{"type":"string","enum":["succeeded","failed"]}}}`),
	Erase: changing(Gate.Erase, action.Audit, "Erase the payloads of finished actions and ended tasks. The reason stays in the log, so name nobody in it.",
		`{"type":"object","required":["because"],"properties":{
			"ids":{"type":"array","minItems":1,"maxItems":1000,"items":{"type":"string","maxLength":40}},
			"before":{"type":"string","maxLength":32},"because":{"type":"string","minLength":1,"maxLength":1000}}}`),
	RotateKeys: changing(Gate.RotateKeys, action.Audit, "Replace the keys that sign the log and tokens.",
		`{"type":"object","required":["log_key","token_key"],"properties":{"log_key":{"type":"string","maxLength":300},"token_key":{"type":"string","maxLength":100}}}`),
	Apply: changing(Gate.Apply, action.Widening, "Change the configuration.",
		`{"type":"object","required":["config"],"properties":{"config":{"type":"string"}}}`),
	RaiseLimit: changing(Gate.RaiseLimit, action.Widening, "Propose to raise a limit of one of your tools. It stays as it is until people sign.",
		`{"type":"object","required":["tool","from","to"],"properties":{
			"tool":{"type":"string","maxLength":64,"description":"The tool that was denied."},
			"from":{"type":"string","maxLength":40,"description":"The limit as it is, like \"20000.00 EUR\", or \"600\" for a count."},
			"to":{"type":"string","maxLength":40,"description":"What it should be, in the same form."},
			"per":{"type":"string","maxLength":20,"description":"Its window, like \"24h\", or \"each\", if several limits have that cap."},
			"by":{"type":"string","maxLength":64,"description":"What it is counted by, or \"all\", if several limits have that cap and window."}}}`),
	Delegate: changing(Gate.Delegate, action.Widening, "Propose a narrower task for another agent. It starts once people sign.",
		`{"type":"object","required":["role"],"properties":{
			"role":{"type":"string","maxLength":64,"description":"A role that has only tools that you have."},
			"instruction":{"type":"string","maxLength":4000},
			"bindings":{"type":"object","additionalProperties":{"type":"string"},"description":"Values that its calls must carry, beside your own bindings."},
			"ttl":{"type":"string","maxLength":20,"description":"How long it lasts, like \"10m\". It never outlasts your task."}}}`),
	Invite: changing(Gate.Invite, action.Reversible, "Record an invitation to enrol a passkey.",
		`{"type":"object","required":["person"],"properties":{"person":{"type":"string","maxLength":64}}}`),
	Enrol:   changing(Gate.Enrol, action.Widening, "Enrol a key.", keyInput),
	Recover: changing(Gate.Recover, action.Widening, "Replace a person's keys, unless someone else vetoes it within 72 hours.", keyInput),
	RevokeKey: changing(Gate.RevokeKey, action.Reversible, "Revoke a key at once, for good.",
		`{"type":"object","required":["key"],"properties":{"key":{"type":"string","maxLength":100}}}`),
}

func changing[Args any](change func(Gate, Args) (*op.Change, error), effect action.Effect, description, input string) *op.Operation {
	return &op.Operation{Description: description, Effect: effect, Input: jsontext.Value(input), Prepare: func(raw jsontext.Value, in op.Inputs) (_ *op.Request, err error) {
		var args Args
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		request := &op.Request{Args: raw}
		request.Change, err = change(in.(Gate), args)
		return request, err
	}}
}

// Settings has nothing to configure. It knows the lists.
type Settings struct {
	Lists map[string]op.List `json:"-"`
}

// Resolve implements op.Settings.
func (*Settings) Resolve(strict.Place, string) {}

// Operations lists what a role may be given.
func (*Settings) Operations() []string {
	return []string{ListAdd, ListRemove, ListFind, RaiseLimit, Delegate}
}

// Bind implements op.Settings.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	if operation := changes[tool.Operation]; operation != nil {
		at.At("with").Decode(tool.With, &struct{}{})
		return operation
	}
	return s.bindList(at, tool)
}
