package evm

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

var (
	_ state.Recorder = (*Vault)(nil)
	_ state.Recorder = (*Registry)(nil)
)

// Each function of a vault ends in a line and its approvals, which the vault checks itself.
const signedArguments = "(bytes16,bytes32,bytes32,bytes32),(bytes,uint256,bytes32[],bytes32,uint256,(bytes32,bytes32,uint256,uint256,bytes,string))[])"

const updateFunction = "update((uint256,(address,uint256,string,(bytes32,bytes32,bytes32)[],(address,uint48,uint256)[]),address[],address[],bool)," + signedArguments

// functions has what each operation calls.
var functions = map[string]string{
	Transfer:       "pay((address,address,uint256,bytes32)," + signedArguments,
	op.VaultUpdate: updateFunction,
	op.VaultResume: updateFunction,
	op.VaultPause:  "pause(" + signedArguments,
	Register:       "registerIdentity(address,address,uint16)",
	Deregister:     "deleteIdentity(address)",
	Attest:         "addClaim(uint256,uint256,address,bytes,bytes,string)",
	Revoke:         "revokeClaimBySignature(bytes)",
}

var errOtherContract = errors.New("the transaction is for another contract")

// recorded returns the call that the log has for one order, less its selector. It is nil if nothing was to be sent.
func (c *Chain) recorded(raw jsontext.Value, orders []state.Order) (*Call, error) {
	var r Record
	switch {
	case json.Unmarshal(raw, &r) != nil || len(orders) != 1:
		return nil, errors.New("the log holds no transaction for it")
	case r.Refusal != "" && r.Call.Data == nil:
		return nil, nil
	case r.ChainID != uint64(c.ChainID):
		return nil, errors.New("the transaction is for another chain")
	}
	arguments, found := bytes.CutPrefix(r.Call.Data, selector(functions[orders[0].Operation]))
	if !found {
		return nil, errors.New("the transaction calls another function")
	}
	return &Call{r.Call.To, arguments}, nil
}

// CheckRecord implements state.Recorder.
func (v *Vault) CheckRecord(raw jsontext.Value, _ string, orders []state.Order) error {
	call, err := v.recorded(raw, orders)
	if call == nil {
		return err
	}
	switch request := orders[0].Request; {
	case call.To != v.Address:
		return errOtherContract
	case request.Payment != nil:
		return v.checkPayment(call.Data, request)
	case orders[0].Operation == op.VaultPause || request.Args == nil: // neither a pause nor an erased update has more to compare
		return nil
	default:
		if change, whole := readChange(call.Data); !whole || v.binding("update", change.digest()) != request.Binding {
			return errors.New("the transaction has other signers, payees, caps or terms than this update")
		}
		return nil
	}
}

func (v *Vault) checkPayment(arguments []byte, request *op.Request) error {
	payment, err := v.PaymentOf(request.Payment)
	if err != nil {
		return err
	}
	want := payment.words()
	if request.Args == nil { // its invoice has been erased
		want = want[:len(want)-len(payment.Invoice)]
	}
	if !bytes.HasPrefix(arguments, want) {
		return errors.New("the transaction has another token, payee, amount or invoice than this payment")
	}
	return nil
}

// CheckRecord implements state.Recorder. Only the chain knows which registry the token has, and which signature is a holder's claim.
func (r *Registry) CheckRecord(raw jsontext.Value, _ string, orders []state.Order) error {
	call, err := r.recorded(raw, orders)
	if call == nil {
		return err
	}
	var h Holder
	order, want := orders[0], []byte(nil)
	if order.Operation == Revoke && call.To != r.Issuer {
		return errOtherContract
	}
	if order.Request.Args == nil { // it has been erased
		return nil
	}
	if err := json.Unmarshal(order.Request.Details, &h); err != nil {
		return err
	}
	switch order.Operation {
	case Register:
		want = slices.Concat(word(h.Wallet[:]), word(h.Identity[:]), number(uint64(h.Country)))
	case Deregister:
		want = word(h.Wallet[:])
	case Attest:
		topic, err := h.TopicNumber()
		if err != nil {
			return err
		}
		if call.To != h.Identity {
			return errOtherContract
		}
		want = slices.Concat(word(topic.Bytes()), number(SchemeECDSA), word(h.Issuer[:]))
	}
	if !bytes.HasPrefix(call.Data, want) {
		return errors.New("the transaction has another wallet, identity, country, topic or issuer than this request")
	}
	return nil
}
