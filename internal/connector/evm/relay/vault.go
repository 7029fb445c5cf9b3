package relay

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

type vault struct {
	*sender
	settings *evm.Vault
}

// A standing is what a vault holds to, in the latest block.
type standing struct {
	evm.Terms
	epoch  uint64
	paused bool
	// announced is when a change that its relayer did not bring can take effect, if there is one.
	announced time.Time
}

func (v *vault) standing(r *reading, gate action.Hash) (*standing, error) {
	at, methods := v.settings.Address, vaultABI.Methods
	if at.IsZero() {
		return nil, refuse("%s", evm.ErrNoVault.Message)
	}
	if get[action.Hash](r, at, methods["gate"]) != gate {
		return nil, r.refuse("%s", vaultSays["BadStatement"])
	}
	s := &standing{Terms: get[evm.Terms](r, at, methods["terms"]), epoch: get[uint64](r, at, methods["epoch"]), paused: get[bool](r, at, methods["paused"])}
	if until := r.number(at, methods["announcedUntil"]); until.Sign() > 0 {
		s.announced = time.Unix(until.Int64(), 0).UTC()
	}
	return s, r.err
}

func (s *standing) alarm() string {
	if s.announced.IsZero() {
		return ""
	}
	veto := "pause or update the vault"
	if s.paused { // a second pause is refused
		veto = "have a quorum update the vault"
	}
	return fmt.Sprintf("a change to the vault has come from another key than its relayer's, and can take effect at %s; unless your signers meant it, %s before then", s.announced.Format(time.RFC3339), veto)
}

// quorumFor returns how many people the vault asks for.
func (s *standing) quorumFor(operation string) int {
	if operation == op.VaultPause {
		return 1
	}
	return int(s.Quorum.Int64())
}

// arguments checks a request against the chain, and returns the vault's function with the arguments that come before the line.
func (v *vault) arguments(r *reading, operation string, request *op.Request, terms op.Terms) (function string, args []any, _ error) {
	switch operation {
	case evm.Transfer:
		payment, err := v.settings.PaymentOf(request.Payment)
		if err != nil {
			return "", nil, refuse("%v", err)
		}
		return "pay", []any{payment}, checkDecimals(r, v.settings, request.Payment.Amount.Currency())
	case op.VaultPause:
		return "pause", nil, nil
	}
	change, err := v.settings.ChangeOf(operation, request.Args, terms)
	switch {
	case err != nil:
		return "", nil, refuse("%v", err)
	case change.Terms.Relayer != v.from: // or a gate could take the rail out of the way
		return "", nil, refuse("the relayer must be the rail's own key, %s", v.from)
	}
	return "update", []any{change}, checkDecimals(r, v.settings, v.settings.Currencies()...)
}

func (v *vault) plan(r *reading, order *state.Order) (*evm.Record, error) {
	s, err := v.standing(r, order.Terms.Gate)
	if err != nil {
		return nil, err
	}
	function, args, err := v.arguments(r, order.Operation, order.Request, *order.Terms)
	if err != nil {
		return nil, err
	}
	signed, need := order.Signed.Proposed.Hold.Line, s.quorumFor(order.Operation)
	approvals := approvalsOf(order.Signed, s.Keys, *order.Terms)
	if len(approvals) < need {
		return nil, refuse("the vault needs %s to sign with passkeys that it has, and %d did; propose it again", op.Count(need, "person", "people"), len(approvals))
	}
	at := v.settings.Address
	return &evm.Record{
		Call:  callTo(at, vaultABI.Methods[function], append(args, lineOf(signed), longestLasting(approvals, need))...),
		Probe: callTo(at, vaultABI.Methods["spent"], signed.Action), Done: signed.Binding[:], Guarded: true,
	}, nil
}

// Foresee implements connector.Onlooker.
func (v *vault) Foresee(ctx context.Context, q *connector.Question) (*op.Foresight, error) {
	r := v.read(ctx)
	return r.foresight(q, func(f *op.Foresight) error {
		s, err := v.standing(r, q.Terms.Gate)
		if err != nil {
			return err
		}
		_, args, err := v.arguments(r, q.Operation, q.Request, q.Terms)
		switch {
		case err != nil:
		case s.Origin != q.Terms.Origin:
			err = refuse("the vault takes only signatures made at %s; put that url back", s.Origin)
		case q.Operation == evm.Transfer:
			err = v.foreseePayment(r, s, args[0].(*evm.Payment), q.Request.Payment)
		case q.Operation != op.VaultPause:
			f.Warnings, err = v.foreseeChange(s, args[0].(*evm.Change), q.Terms)
		case s.paused:
			err = refuse("the vault is paused already")
		}
		if err != nil {
			return err
		}
		return s.demand(f, q)
	})
}

// demand says who must sign: the people whose keys both the vault and the roster have.
func (s *standing) demand(f *op.Foresight, q *connector.Question) error {
	people := map[string]bool{}
	for _, passkey := range q.Terms.Passkeys {
		key, usable := evm.KeyOf(passkey)
		if usable && slices.Contains(s.Keys, key) && (q.Operation != evm.Transfer || slices.Contains(q.Terms.Signers, passkey.Person)) {
			people[passkey.Person], f.Keys = true, append(f.Keys, passkey.Passkey.Fingerprint())
		}
	}
	if f.Quorum = s.quorumFor(q.Operation); len(people) < f.Quorum {
		return refuse("the vault needs %s to sign, and only %d who may sign this still have a passkey that it has", op.Count(f.Quorum, "person", "people"), len(people))
	}
	return nil
}

func (v *vault) foreseePayment(r *reading, s *standing, payment *evm.Payment, asked *op.Payment) error {
	switch {
	case s.Relayer != v.from:
		return refuse("%s", vaultSays["NotRelayer"])
	case s.alarm() != "":
		return refuse("%s", s.alarm())
	}
	if _, err := v.try(r.ctx, v.from, callTo(v.settings.Address, vaultABI.Methods["check"], payment), nil); err != nil {
		return err
	}
	return foreseeTransfer(r, v.settings, payment, asked.Amount.Currency())
}

func (v *vault) foreseeChange(s *standing, change *evm.Change, terms op.Terms) (warnings []string, _ error) {
	warnings = s.differences(&change.Terms, terms)
	switch {
	case change.Epoch.Cmp(new(big.Int).SetUint64(s.epoch)) != 0:
		return nil, refuse("%s", vaultSays["StaleChange"])
	case change.Resume && !s.paused:
		return nil, refuse("the vault is not paused")
	case warnings == nil && len(change.Add)+len(change.Remove) == 0 && !change.Resume && s.alarm() == "":
		return nil, refuse("the vault is up to date")
	}
	for i, difference := range warnings {
		warnings[i] = "this mends a difference: " + difference
	}
	if s.Relayer != v.from {
		warnings = append(warnings, "the vault does not know the rail's key, so it will announce this for 72 hours first; sign at least that long before the deadline")
	}
	if !change.Terms.Spare() {
		warnings = append(warnings, NoSpare)
	}
	return warnings, nil
}

// foresight runs a check. A refusal becomes a denial, and any other error means that the chain could not be read.
func (r *reading) foresight(q *connector.Question, check func(*op.Foresight) error) (*op.Foresight, error) {
	if q.Request == nil {
		return nil, errors.New("the question has no request")
	}
	f := new(op.Foresight)
	err := check(f)
	if no, is := errors.AsType[*refusal](err); is {
		code := action.WrongState
		if q.Request.Payment != nil {
			code = action.NotPayable
		}
		return &op.Foresight{Denial: action.Because(code, "%s", no.text)}, nil
	}
	if err != nil {
		return nil, r.hide(err)
	}
	if _, err := r.afford(r.ctx, usualGas); err != nil {
		f.Warnings = append(f.Warnings, "once signed, this may have to wait: "+r.hide(err).Error())
	}
	return f, nil
}
