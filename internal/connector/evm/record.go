package evm

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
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

var _ state.Recorder = (*Vault)(nil)

// CheckRecord implements state.Recorder.
func (v *Vault) CheckRecord(raw jsontext.Value, _ string, orders []state.Order) error {
	var r Record
	if json.Unmarshal(raw, &r) != nil || len(orders) != 1 {
		return errors.New("the log holds no transaction for it")
	}
	request := orders[0].Request
	switch {
	case r.Refusal != "" && r.Call.Data == nil:
		return nil
	case r.ChainID != uint64(v.ChainID) || r.Call.To != v.Address:
		return errors.New("the transaction is for another chain or another contract")
	case request.Payment == nil:
		return nil
	}
	payment, err := v.PaymentOf(request.Payment)
	if err != nil {
		return err
	}
	const selector = 4
	want := payment.words()
	if request.Args == nil { // its invoice has been erased
		want = want[:len(want)-len(payment.Invoice)]
	}
	if len(r.Call.Data) < selector || !bytes.HasPrefix(r.Call.Data[selector:], want) {
		return errors.New("the transaction has another token, payee, amount or invoice than this payment")
	}
	return nil
}
