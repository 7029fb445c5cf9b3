package relay

import (
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
)

// outbidAfter is how long a transaction may wait before one with higher fees takes its place.
const outbidAfter = time.Minute

// receiptLag is how long a node, or one of the servers behind its address, may show what a transaction did before it has the receipt.
const receiptLag = time.Minute

// receiptMayCome reports whether it is too early to say that none of a slot's transactions was mined.
func (r *round) receiptMayCome(s *slot) bool {
	since, seen := r.journal.unexplained[s.Record.Action]
	if !seen {
		r.journal.unexplained[s.Record.Action] = r.now()
	}
	return !seen || r.now().Sub(since) < receiptLag
}

// tend closes a slot whose nonce a final block has used, and otherwise sees that the node has a transaction for it.
func (r *round) tend(s slot) error {
	used, err := r.nonces(s.From)
	switch {
	case err != nil:
		return err
	case used.final > s.Nonce:
		return r.conclude(s)
	case used.latest > s.Nonce:
		return nil
	}
	done, err := r.done(&s.Record)
	if err != nil {
		return err
	}
	if done || r.expired(&s.Record) {
		if err := r.giveUp(s); err != nil {
			return err
		}
		s.GivenUp = true
	}
	return r.push(s)
}

func (r *round) giveUp(s slot) error {
	if s.GivenUp {
		return nil
	}
	s.GivenUp = true
	return r.journal.save(s)
}

// push sends a slot's last transaction again if the node has lost it, or replaces it.
func (r *round) push(s slot) error {
	last, err := s.transaction(len(s.Signed) - 1)
	if err != nil {
		return err
	}
	stale := s.GivenUp && len(last.Data()) > 0
	if s.From != r.from { // the key has been changed, so nothing more can be signed for this nonce
		if stale {
			return nil
		}
		return r.resend(last)
	}
	f, err := r.fees(r.ctx)
	if err != nil {
		return err
	}
	outbid := r.now().Sub(s.SignedAt) >= outbidAfter && (last.GasFeeCap().Cmp(f.need) < 0 || last.GasTipCap().Cmp(f.tip) < 0)
	f.tip, f.most = greatest(f.tip, raised(last.GasTipCap())), greatest(f.most, raised(last.GasFeeCap()))
	switch {
	case stale:
		f.most = least(f.most, r.maxFee)
		f.tip = least(f.tip, f.most)
		nothing := evm.Call{To: r.from}
		gas, err := r.gasFor(r.ctx, nothing)
		if err == nil {
			_, err = r.issue(s, gas, f, nothing)
		}
		return err
	case outbid && f.most.Cmp(r.maxFee) <= 0:
		_, err := r.issue(s, last.Gas(), f, evm.Call{To: [20]byte(*last.To()), Data: last.Data()})
		return err
	}
	return r.resend(last)
}

// raised is a fee that nodes take in place of another, for which they ask a tenth more.
func raised(fee *big.Int) *big.Int {
	more := new(big.Int).Rsh(fee, 3)
	return more.Add(more.Add(more, fee), common.Big1)
}

// issue signs a transaction for a slot, and lets it out of the process only once it is on disk.
func (r *round) issue(s slot, gas uint64, f fees, call evm.Call) (common.Hash, error) {
	tx, err := r.sign(s.Nonce, gas, f, call)
	if err != nil {
		return common.Hash{}, err
	}
	raw, err := tx.MarshalBinary()
	if err != nil {
		return common.Hash{}, err
	}
	s.Signed, s.SignedAt = append(slices.Clip(s.Signed), raw), r.now()
	if err := r.journal.save(s); err != nil {
		return common.Hash{}, err
	}
	return tx.Hash(), r.client.SendTransaction(r.ctx, tx)
}

func (r *round) resend(tx *types.Transaction) error {
	var known *struct {
		Block *common.Hash `json:"blockHash"`
	}
	// One that is said to be in a block, though its nonce is unused, was in a block that has gone.
	if err := r.client.Client().CallContext(r.ctx, &known, "eth_getTransactionByHash", tx.Hash()); err != nil || known != nil && known.Block == nil {
		return err
	}
	return r.client.SendTransaction(r.ctx, tx)
}

// mined returns the receipt of whichever of a slot's transactions carried its action into a final block, or nil.
// voided is set if the one in that block carries nothing.
func (r *round) mined(s *slot) (_ *receipt, voided bool, _ error) {
	for i := range slices.Backward(s.Signed) {
		tx, err := s.transaction(i)
		if err != nil {
			return nil, false, err
		}
		switch found, err := r.receipt(r.ctx, tx.Hash()); {
		case err != nil:
			return nil, false, err
		case found == nil || found.Block.ToInt().Cmp(r.final.Number.ToInt()) > 0:
		case len(tx.Data()) == 0:
			return nil, true, nil
		default:
			return found, false, nil
		}
	}
	return nil, false, nil
}

// conclude closes a slot whose transactions can never be mined again. The contract's state decides, since a missing receipt proves nothing.
func (r *round) conclude(s slot) error {
	mined, voided, err := r.mined(&s)
	if err != nil || mined == nil && !voided && r.receiptMayCome(&s) {
		return err
	}
	done, err := r.done(&s.Record)
	if err != nil {
		return err
	}
	told := result{ChainID: r.chainID}
	if mined != nil {
		told.Transaction, told.Block, told.GasUsed = mined.Hash, mined.Block.ToInt().Uint64(), uint64(mined.GasUsed)
	}
	went := mined != nil && uint64(mined.Status) == types.ReceiptStatusSuccessful
	switch {
	case went && (done || !s.Record.Guarded):
		s.End = &ending{action.Succeeded, fmt.Sprintf("it is in block %d, which is final", told.Block), connector.Succeeded(told).Result}
	case done:
		s.End = &ending{action.Succeeded, notOursMessage, connector.Succeeded(result{ChainID: r.chainID}).Result}
	case mined != nil && !went:
		message := fmt.Sprintf("its transaction reverted in block %d, which is final, and had no effect", told.Block)
		if _, err := r.try(r.ctx, s.From, s.Record.Call, r.final.Number.ToInt()); refused(err) {
			message += ": " + err.Error()
		}
		s.End = &ending{action.Failed, message, connector.Succeeded(told).Result}
	case !s.Record.Guarded && !voided: // it may have run and been undone since, and nothing would stop a second
		s.End = &ending{State: action.Unknown, Message: fmt.Sprintf(
			"a final block has used the nonce %d of %s, and the node has no receipt that says for what; look it up, and run `countersign settle`", s.Nonce, s.From)}
	case r.expired(&s.Record):
		s.End = &ending{State: action.Failed, Message: expiredMessage}
	}
	// Otherwise another transaction took the nonce, or this one only announced a change.
	return r.journal.close(s)
}
