package evm

import (
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// A Record is what a rail's log has of a transaction: all but its nonce and its fees.
type Record struct {
	Action  action.ID `json:"action"`
	ChainID uint64    `json:"chain_id"`
	Call    Call      `json:"call"`
	// Probe is a call that answers Done once the action has had its effect, whoever sent it.
	Probe Call   `json:"probe"`
	Done  []byte `json:"done"`
	// Since is a block in which the probe gave another answer. What it answers in an earlier one is not this action's doing.
	Since uint64 `json:"since,omitzero"`
	// Expires is the Unix time at which the last of the signatures runs out.
	Expires int64 `json:"expires"`
	// Guarded is set where the contract itself takes the action once, and not after Expires.
	Guarded bool `json:"guarded,omitzero"`
	// Refusal, if set, is why there is nothing to send.
	Refusal string `json:"refusal,omitzero"`
}

// A Call is to a contract.
type Call struct {
	To   wallet.Address `json:"to,omitzero"`
	Data []byte         `json:"data,omitempty"`
}
