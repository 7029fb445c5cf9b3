package relay

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/evm/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wallet"
)

var vaultABI = must(abi.JSON(strings.NewReader(contract.ABI)))

// must is for what this package has written itself, and so can fail only by a mistake in it.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Method declares a function by its name and the plain types that it takes and gives, with spaces between them.
func Method(name, takes, gives string) abi.Method {
	arguments := func(types string) (all abi.Arguments) {
		for name := range strings.FieldsSeq(types) {
			all = append(all, abi.Argument{Type: must(abi.NewType(name, "", nil))})
		}
		return all
	}
	return abi.NewMethod(name, name, abi.Function, "", false, false, arguments(takes), arguments(gives))
}

func callTo(to wallet.Address, method abi.Method, args ...any) evm.Call {
	return evm.Call{To: to, Data: append(method.ID[:4:4], must(method.Inputs.Pack(args...))...)}
}

// A refusal is a contract's own no, as opposed to a node's failure to say.
type refusal struct {
	// name is that of one of the vault's errors, if it is one.
	name, text string
}

func (r *refusal) Error() string { return r.text }

func refuse(format string, args ...any) error { return &refusal{text: fmt.Sprintf(format, args...)} }

func refused(err error) bool {
	_, is := errors.AsType[*refusal](err)
	return is
}

const howToUpdate = "its signers must update it, on the console's Vault page"

var vaultSays = map[string]string{
	"BadStatement": "the vault was deployed for another gate",
	"Expired":      "its signatures have expired",
	"NotSigned":    "the signatures are not of this request, on this chain",
	"UnknownKey":   "the vault does not have a passkey that signed",
	"BadSignature": "a signature does not verify, or was made at another URL than the vault's",
	"NoQuorum":     "the vault needs more people to sign",
	"ActionSpent":  "the vault has carried this action out already",
	"InvoicePaid":  "the vault has paid this invoice to this wallet already",
	"NotRelayer":   "the vault has another relayer than this rail's key; " + howToUpdate,
	"IsPaused":     "the vault is paused",
	"NotAPayee":    "the vault does not have this wallet among its payees yet; " + howToUpdate,
	"NoCap":        "the vault has no cap for this token, and so pays none of it; " + howToUpdate,
	"OverCap":      "this would pass a cap that the vault itself keeps; wait, or if the limit has been raised at the gate, " + howToUpdate,
	"StaleChange":  "the vault has been changed or paused since this was proposed; propose it again",
	"TooEarly":     "the vault announces for 72 hours a change that does not come from its relayer",
	"BadTerms":     "no quorum could sign under these terms",
}

// judge turns a node's report of a revert into a refusal.
func judge(err error) error {
	data, reverted := ethclient.RevertErrorData(err)
	if answer, ok := errors.AsType[rpc.Error](err); !reverted && (!ok || !strings.Contains(answer.Error(), "revert")) {
		return err
	}
	if len(data) >= 4 {
		if known, err := vaultABI.ErrorByID([4]byte(data)); err == nil && vaultSays[known.Name] != "" {
			return &refusal{known.Name, vaultSays[known.Name]}
		}
	}
	if reason, err := abi.UnpackRevert(data); err == nil {
		return refuse("the contract refuses, with the words %q", op.Abbreviate(reason, 200))
	}
	return refuse("the contract refuses, with the code 0x%.4x", data)
}

// try runs a call on the state at a block, or with nil the latest, and changes nothing.
func (n *node) try(ctx context.Context, from wallet.Address, call evm.Call, at *big.Int) ([]byte, error) {
	out, err := n.client.CallContract(ctx, ethereum.CallMsg{From: common.Address(from), To: recipient(call), Data: call.Data}, at)
	return out, judge(err)
}

// usualGas is enough for a payment, and for a call to a registry.
const usualGas = 400_000

// gasFor leaves room for the state to change before the transaction is in a block. What is not used is not paid for.
func (n *node) gasFor(ctx context.Context, call evm.Call) (uint64, error) {
	gas, err := n.client.EstimateGas(ctx, ethereum.CallMsg{From: common.Address(n.from), To: recipient(call), Data: call.Data})
	return gas + gas/4 + 60_000, judge(err)
}

// A reading is a series of reads of the state at a block, or with nil the latest. After one has failed the rest give zero values, so check err before believing any.
type reading struct {
	*node
	ctx context.Context
	at  *big.Int
	err error
}

func (n *node) read(ctx context.Context) *reading { return &reading{n, ctx, nil, n.checkChain(ctx)} }

func (r *reading) all(to wallet.Address, method abi.Method, args ...any) []any {
	if r.err != nil {
		return nil
	}
	out, err := r.try(r.ctx, r.from, callTo(to, method, args...), r.at)
	if err != nil && !refused(err) {
		r.err = err
		return nil
	}
	values, unreadable := method.Outputs.Unpack(out)
	if err != nil || unreadable != nil {
		r.err = refuse("%s does not answer %s, so it is not the contract that it should be", to, method.Sig)
		return nil
	}
	return values
}

func get[T any](r *reading, to wallet.Address, method abi.Method, args ...any) (value T) {
	if values := r.all(to, method, args...); values != nil {
		value = *abi.ConvertType(values[0], new(T)).(*T)
	}
	return value
}

func (r *reading) number(to wallet.Address, method abi.Method, args ...any) *big.Int {
	if values := r.all(to, method, args...); values != nil {
		return values[0].(*big.Int)
	}
	return new(big.Int)
}

// refuse says no, unless a read on which that rests has failed.
func (r *reading) refuse(format string, args ...any) error {
	if r.err != nil {
		return r.err
	}
	return refuse(format, args...)
}
