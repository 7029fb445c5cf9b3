package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// An outcome is read only from a final block, so no reorganisation can take one back.

// A round is one look at a chain. Whoever has one holds the journal's lock.
type round struct {
	*sender
	ctx   context.Context
	final block
	// used has, for each key, how many nonces it has used by the final block and by the latest.
	used map[wallet.Address]nonces
}

type nonces struct{ final, latest uint64 }

func (s *sender) newRound(ctx context.Context) (_ *round, err error) {
	r := &round{sender: s, ctx: ctx, used: map[wallet.Address]nonces{}}
	if err = s.checkChain(ctx); err == nil {
		r.final, err = s.block(ctx, "finalized")
	}
	return r, err
}

func (r *round) nonces(from wallet.Address) (used nonces, err error) {
	used, known := r.used[from]
	if known {
		return used, nil
	}
	if used.final, err = r.client.NonceAt(r.ctx, common.Address(from), r.final.Number.ToInt()); err != nil {
		return used, err
	}
	if used.latest, err = r.client.NonceAt(r.ctx, common.Address(from), nil); err != nil {
		return used, err
	}
	used.latest = max(used.latest, used.final) // the answers may come from different servers
	r.used[from] = used
	return used, nil
}

// pursue takes one action as far as it can go just now.
func (s *sender) pursue(ctx context.Context, record *evm.Record) (op.Outcome, error) {
	r, err := s.newRound(ctx)
	if err != nil {
		return op.Outcome{}, err
	}
	if open := s.journal.open[record.Action]; open != nil {
		if err := r.tend(*open); err != nil {
			return op.Outcome{}, err
		}
	}
	return r.outcome(record, true)
}

// Poll implements connector.Poller. It also tends the slots of actions that have ended.
func (s *sender) Poll(ctx context.Context, all []*connector.Sent) (map[action.ID]op.Outcome, error) {
	s.journal.Lock()
	defer s.journal.Unlock()
	r, err := s.newRound(ctx)
	if err != nil {
		return nil, s.hide(err)
	}
	records, asked := map[action.ID]*evm.Record{}, map[action.ID]bool{}
	var failure error
	for _, sent := range all {
		record := new(evm.Record)
		if sent.State == action.Succeeded || json.Unmarshal(sent.Record, record) != nil || record.Refusal != "" {
			continue
		}
		if record.ChainID != s.chainID {
			failure = fmt.Errorf("action %s left for chain %d, which the connector no longer names; look it up there, and run `countersign settle`", record.Action, record.ChainID)
			continue
		}
		records[sent.ID], asked[record.Action] = record, true
		if open := s.journal.open[record.Action]; open != nil && sent.State == action.Failed {
			failure = cmp.Or(failure, r.giveUp(*open))
		}
	}
	for _, open := range slices.SortedFunc(maps.Values(s.journal.open), func(a, b *slot) int { return cmp.Compare(a.Nonce, b.Nonce) }) {
		if open.From == s.from || asked[open.Record.Action] {
			failure = cmp.Or(failure, r.tend(*open))
		}
	}
	news := map[action.ID]op.Outcome{}
	for _, sent := range all {
		if record := records[sent.ID]; record != nil {
			outcome, err := r.outcome(record, sent.State != action.Failed)
			if failure = cmp.Or(failure, err); err == nil && outcome.State != sent.State && outcome.State != "" {
				news[sent.ID] = outcome
			}
		}
	}
	return news, s.hide(failure)
}

// done reports whether the action has had its effect by the final block.
func (r *round) done(record *evm.Record) (bool, error) {
	if r.final.Number.ToInt().Uint64() < record.Since {
		return false, nil
	}
	answer, err := r.try(r.ctx, r.from, record.Probe, r.final.Number.ToInt())
	return err == nil && bytes.Equal(answer, record.Done), err
}

func (r *round) expired(record *evm.Record) bool { return int64(r.final.Time) >= record.Expires }

// A result is what the caller learns of a transaction.
type result struct {
	ChainID     uint64      `json:"chain_id"`
	Transaction common.Hash `json:"transaction,omitzero"`
	Block       uint64      `json:"block,omitzero"`
	GasUsed     uint64      `json:"gas_used,omitzero"`
}

const (
	expiredMessage = "its signatures expired before a block took it, so it never can have an effect"
	notOursMessage = "a final block shows it done, though not by a transaction that the rail knows of"
)

// outcome says how an action stands, once its slot has been tended. One that is wanted and has no slot is given one.
func (r *round) outcome(record *evm.Record, wanted bool) (op.Outcome, error) {
	open := r.journal.open[record.Action]
	closed, err := r.journal.closed(record.Action)
	if err != nil {
		return op.Outcome{}, err
	}
	ended := open == nil && closed != nil && closed.End != nil
	if ended && closed.End.State == action.Succeeded {
		return op.Outcome{State: action.Succeeded, Message: closed.End.Message, Result: closed.End.Result}, nil
	}
	switch done, err := r.done(record); {
	case err != nil:
		return op.Outcome{}, err
	case done && open != nil && (r.used[open.From].final > open.Nonce || r.receiptMayCome(open)):
		if !wanted {
			return op.Outcome{}, nil
		}
	case done:
		outcome := connector.Succeeded(result{ChainID: r.chainID})
		outcome.Message = notOursMessage
		return outcome, nil
	case !wanted:
		return op.Outcome{}, nil
	case ended && closed.End.State == action.Unknown:
		return op.Outcome{}, fmt.Errorf("action %s: %s", record.Action, closed.End.Message)
	case ended:
		return op.Outcome{State: action.Failed, Message: closed.End.Message, Result: closed.End.Result, NoEffect: true}, nil
	case r.expired(record) && (record.Guarded || open == nil):
		return connector.NotSent(expiredMessage), nil
	case open == nil:
		return r.begin(record)
	}
	tx, err := open.transaction(len(open.Signed) - 1)
	if err != nil {
		return op.Outcome{}, err
	}
	return submitted(result{ChainID: r.chainID, Transaction: tx.Hash()}), nil
}

func submitted(sent result) op.Outcome {
	outcome := connector.Succeeded(sent)
	outcome.State, outcome.Message = action.Submitted, "the transaction waits for a final block"
	return outcome
}

// begin gives an action a nonce, unless the contract would refuse it.
func (r *round) begin(record *evm.Record) (op.Outcome, error) {
	gas, err := r.gasFor(r.ctx, record.Call)
	if no, is := errors.AsType[*refusal](err); is {
		answer, err := r.try(r.ctx, r.from, record.Probe, nil)
		switch {
		case err != nil:
			return op.Outcome{}, err
		// The two answers may be of different blocks, so either is enough to wait for a final one.
		case no.name == "TooEarly" || no.name == "ActionSpent" || bytes.Equal(answer, record.Done):
			return op.Outcome{State: action.Submitted, Message: no.text + "; the rail waits"}, nil
		}
		return connector.NotSent("nothing was sent: %s", no.text), nil
	}
	if err != nil {
		return op.Outcome{}, err
	}
	f, err := r.afford(r.ctx, gas)
	if err != nil {
		return op.Outcome{}, err
	}
	used, err := r.nonces(r.from)
	if err != nil {
		return op.Outcome{}, err
	}
	hash, err := r.issue(slot{Record: *record, From: r.from, Nonce: r.journal.nonceAfter(r.from, used.latest)}, gas, f, record.Call)
	return submitted(result{ChainID: r.chainID, Transaction: hash}), err
}
