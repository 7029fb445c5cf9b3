package gate

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Search is what people look for, in their own terms. Each part may be empty.
type Search struct {
	Person, Payee string
	// From and Until bound when an action was proposed. Until is left out.
	From, Until time.Time
}

// Narrow returns to a person a filter that also asks for these.
func (g *Gate) Narrow(ctx context.Context, who state.Principal, f ledger.Filter, s Search) (_ ledger.Filter, err error) {
	if s == (Search{}) {
		return f, nil
	}
	if !who.Person {
		return f, errPeopleOnly
	}
	view := g.View()
	names := slices.Concat(slices.Sorted(maps.Keys(view.Config.Document.People)), slices.Sorted(maps.Keys(view.Config.Document.Workloads)))
	f.Person = s.Person // whoever has left is found by their exact name
	if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, s.Person) }); at >= 0 && !slices.Contains(names, s.Person) {
		f.Person = names[at]
	}
	if s.Payee != "" {
		if f.Payee, err = g.payee(ctx, s.Payee); err != nil {
			return f, err
		}
	}
	if !s.From.IsZero() {
		f.From, err = g.ledger.FirstSince(ctx, view.Size, s.From)
	}
	if !s.Until.IsZero() && err == nil {
		f.Until, err = g.ledger.FirstSince(ctx, view.Size, s.Until)
		f.Until = max(f.Until, 1) // zero is no bound, and the first entry is no action
	}
	return f, g.unavailable(err)
}

var likeAnIBAN = regexp.MustCompile(`^[A-Za-z]{2}\d{6}[A-Za-z\d]*$`)

// payee takes part of a name also for each listed supplier that has it, whose erased payments are known only by the whole.
func (g *Gate) payee(ctx context.Context, text string) (ledger.Payee, error) {
	const most = 500
	view, folded := g.View(), op.FoldName(text)
	account, err := iban.Parse(text)
	switch {
	case err == nil:
		return ledger.Payee{IBAN: account.String(), Account: view.AccountHash(account.String())}, nil
	case likeAnIBAN.MatchString(folded):
		return ledger.Payee{}, action.Because(action.InvalidArgument, "payee: %v; give a whole IBAN, or a name", err)
	case folded == "":
		return ledger.Payee{}, action.Because(action.InvalidArgument, "payee: give a name or an IBAN")
	}
	p := ledger.Payee{Name: text, Suppliers: []action.Hash{view.SupplierHash(text)}}
	for list := range view.Config.Document.Lists {
		entries, err := g.ledger.ListEntries(ctx, list, text, "", most+1)
		if err != nil {
			return p, g.unavailable(err)
		}
		if len(entries) > most {
			return p, action.Because(action.InvalidArgument, "payee: more than %d on the list have this in their name; give more of it", most)
		}
		for _, e := range entries {
			if supplier := e.Fields["supplier"]; strings.Contains(op.FoldName(supplier), folded) {
				p.Suppliers = append(p.Suppliers, view.SupplierHash(supplier))
			}
		}
	}
	return p, nil
}
