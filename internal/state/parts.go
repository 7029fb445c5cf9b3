package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// maxParts is the highest part that a transfer's contract takes.
const maxParts = 99

// funding returns a payment connector's account and list of payees. If there is only one, it need not be named.
func (h *Head) funding(connector string) (funded op.Funded, payees string, err error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(h.Config.Connectors)), func(name string) bool {
		_, pays := h.Config.Connectors[name].(op.Funded)
		return !pays
	})
	if connector == "" && len(names) == 1 {
		connector = names[0]
	}
	funded, pays := h.Config.Connectors[connector].(op.Funded)
	if !pays {
		return nil, "", op.Invalid("connector", errors.New("name a connector that pays; "+strict.Choices(names)))
	}
	return funded, h.Config.Document.Connectors[connector].OnList[funded.PayeeArgument()], nil
}

func invoiceNumber(text string) (string, error) {
	return strings.TrimSpace(text), op.CheckInvoice(text)
}

func (in inputs) Override(args builtin.OverrideArgs) (*op.Change, error) {
	from, payees, err := in.s.funding(args.Connector)
	if err != nil {
		return nil, err
	}
	payee := in.s.listed(payees, args.IBAN)
	if payee == nil {
		return nil, op.NotOnList(from.PayeeArgument(), args.IBAN, payees)
	}
	part := op.Payment{From: from.Account(), To: payee.Fields[from.PayeeArgument()], Name: payee.Fields["name"], Supplier: payee.Fields["supplier"]}
	if part.Invoice, err = invoiceNumber(args.Invoice); err != nil {
		return nil, op.Invalid("invoice", err)
	}
	if whole := in.s.takenWhole(part); whole != nil && whole.State.Waiting() {
		return nil, action.Because(action.WrongState, "action %s, which pays this invoice whole, is %s; sign or refuse it first", whole.Action, whole.State)
	}
	override := &op.Override{Because: args.Because}
	part.Part = len(in.s.override(&part).Parts)
	for _, text := range args.Amounts {
		if part.Amount, err = money.ParseText(text); err == nil && !slices.Contains(from.Currencies(), part.Amount.Currency()) {
			err = errors.New("this account pays only in " + strings.Join(from.Currencies(), ", "))
		}
		if err != nil {
			return nil, op.Invalid("amounts", err)
		}
		if part.Part++; part.Part > maxParts {
			return nil, op.Invalid("amounts", fmt.Errorf("an invoice has at most %d parts", maxParts))
		}
		override.Parts = append(override.Parts, part)
	}
	return &op.Change{Override: override}, nil
}

// takenWhole returns the claim of the payment that pays a part's invoice whole, or nil.
func (s *State) takenWhole(part op.Payment) *Claim {
	part.Part = 0
	for _, key := range s.PaymentKeys(&part) {
		if claim := s.store.Claim(key); claim != nil && !claim.Free {
			return claim
		}
	}
	return nil
}

// PartsKeys returns the claims under which an invoice's parts are listed.
func (h *Head) PartsKeys(payment op.Payment) []action.Hash {
	payment.Part = 0
	bySupplier, byAccount := payment.BusinessKeys()
	return []action.Hash{h.key(append(bySupplier, "parts")...), h.key(append(byAccount, "parts")...)}
}

// override returns what people have signed for a payment's invoice. It has no parts if they have signed nothing.
func (s *State) override(payment *op.Payment) *Claim {
	keys := s.PartsKeys(*payment)
	return cmp.Or(s.store.Claim(keys[0]), s.store.Claim(keys[1]), new(Claim))
}

func (s *State) allowParts(a *Action, override *op.Override) {
	claim := &Claim{Action: a.SignedAs(), Parts: slices.Clone(s.override(&override.Parts[0]).Parts)}
	for _, part := range override.Parts {
		claim.Parts = append(claim.Parts, part.Amount)
	}
	for _, key := range s.PartsKeys(override.Parts[0]) {
		s.store.SaveClaim(key, claim)
	}
}

// withinOverride lets a part be paid only as people have signed, and an invoice that has parts only in them.
func (s *State) withinOverride(payment *op.Payment) *action.Reason {
	parts := s.override(payment).Parts
	switch n := payment.Part; {
	case n == 0 && parts == nil, n > 0 && n <= len(parts) && parts[n-1] == payment.Amount:
		return nil
	case parts == nil:
		return action.Because(action.InvalidArgument, "part: nobody has allowed this invoice to be paid in parts or again; leave part out, or ask a person for `countersign override`")
	}
	allowed := make([]string, len(parts))
	for i, amount := range parts {
		allowed[i] = fmt.Sprintf("part %d of %s", i+1, amount)
	}
	return action.Because(action.InvalidArgument, "part: people have signed that this invoice is paid only as %s", strings.Join(allowed, ", "))
}

func (p *proposal) warnOfOverride(override *op.Override) {
	first := override.Parts[0]
	if whole := p.takenWhole(first); whole != nil {
		p.payload.Twin = whole.Action
		p.caution(fmt.Sprintf("this invoice has a payment already, which is %s; these come on top of it", whole.State))
	}
	if first.Part = 0; p.notImported(nil, &first) != nil {
		p.caution("this invoice was imported as paid already; these come on top of that")
	}
	if earlier := override.Parts[0].Part - 1; earlier > 0 {
		p.caution("these come on top of " + op.Count(earlier, "part", "parts") + " that people allowed before")
	}
}
