package relay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// Survey implements connector.Onlooker.
func (v *vault) Survey(ctx context.Context, q *connector.Question) (*op.Survey, error) {
	survey, err := v.survey(v.read(ctx), q)
	if refused(err) {
		return nil, action.Because(action.WrongState, "%v", err)
	}
	return survey, v.hide(err)
}

func (v *vault) survey(r *reading, q *connector.Question) (*op.Survey, error) {
	if q.AlarmOnly && v.settings.Address.IsZero() {
		return new(op.Survey), nil
	}
	s, err := v.standing(r, q.Terms.Gate)
	if err != nil {
		return nil, err
	}
	if q.AlarmOnly {
		return &op.Survey{Alarm: s.alarm()}, nil
	}
	wanted, _ := v.settings.TermsOf(q.Terms, v.from) // the update is denied with that reason, and the vault can still be shown
	survey := &op.Survey{Paused: s.paused, Alarm: s.alarm(), Differences: s.differences(&wanted, q.Terms)}
	payees := get[[]wallet.Address](r, v.settings.Address, vaultABI.Methods["payees"])
	add, remove := comparePayees(payees, q.Payees)
	if len(add) > 0 {
		survey.Differences = append(survey.Differences, "it lacks "+some(add, q.Payees)+" of the list "+q.Terms.List)
	}
	if len(remove) > 0 {
		survey.Differences = append(survey.Differences, "it still has "+some(remove, nil)+" that the list "+q.Terms.List+" no longer has")
	}
	update := evm.UpdateArgs{Epoch: s.epoch, Relayer: v.from, Add: add[:min(len(add), evm.MostPayees)], Remove: remove[:min(len(remove), evm.MostPayees)]}
	if survey.Update, err = op.Encode(update); err != nil {
		return nil, err
	}
	var balances []string
	for _, symbol := range v.settings.Currencies() {
		token := v.settings.Tokens[symbol]
		balances = append(balances, money.FormatUnits(r.number(token.Address, balanceOf, v.settings.Address), token.Places(), symbol))
	}
	gas, err := v.client.BalanceAt(r.ctx, common.Address(v.from), nil)
	if err != nil {
		return nil, err
	}
	survey.Facts = []op.Line{
		{Label: "address", Value: fmt.Sprintf("%s on chain %d", v.settings.Address, v.chainID)},
		{Label: "holds", Value: strings.Join(balances, "; ")},
		{Label: "needs", Value: fmt.Sprintf("%s of %s", s.Quorum, strings.Join(holders(s.Keys, q.Terms), ", "))},
		{Label: "caps", Value: v.capsInWords(s.Caps)},
		{Label: "payees", Value: fmt.Sprint(len(payees))},
		{Label: "rail's key", Value: fmt.Sprintf("%s, with %s for gas", v.from, coins(gas))},
	}
	return survey, checkDecimals(r, v.settings, v.settings.Currencies()...)
}

func comparePayees(has []wallet.Address, listed map[string]string) (add, remove []wallet.Address) {
	lacks := maps.Clone(listed)
	for _, address := range has {
		if _, stays := lacks[address.String()]; !stays {
			remove = append(remove, address)
		}
		delete(lacks, address.String())
	}
	for _, text := range slices.Sorted(maps.Keys(lacks)) {
		if address, err := wallet.Parse(text); err == nil {
			add = append(add, address)
		}
	}
	return add, remove
}

func some(payees []wallet.Address, names map[string]string) string {
	first := strings.TrimSpace(names[payees[0].String()] + " " + payees[0].String())
	if len(payees) == 1 {
		return "the payee " + first
	}
	return fmt.Sprintf("%d payees, such as %s,", len(payees), first)
}

// differences says where a vault departs from the terms that it should have, its payees apart.
func (s *standing) differences(wanted *evm.Terms, terms op.Terms) (differences []string) {
	note := func(differs bool, format string, args ...any) {
		if differs {
			differences = append(differences, fmt.Sprintf(format, args...))
		}
	}
	without := func(keys, those []evm.Key) []string {
		return holders(slices.DeleteFunc(slices.Clone(keys), func(key evm.Key) bool { return slices.Contains(those, key) }), terms)
	}
	lacks, spare := without(wanted.Keys, s.Keys), without(s.Keys, wanted.Keys)
	note(lacks != nil, "it lacks a passkey of %s", strings.Join(lacks, ", "))
	note(spare != nil, "it still has a passkey of %s that should no longer sign", strings.Join(spare, ", "))
	note(s.Quorum.Cmp(wanted.Quorum) != 0, "its quorum is %s, and should be %s", s.Quorum, wanted.Quorum)
	same := func(a, b evm.Cap) bool {
		return a.Token == b.Token && a.Window.Cmp(b.Window) == 0 && a.Amount.Cmp(b.Amount) == 0
	}
	note(!slices.EqualFunc(s.Caps, wanted.Caps, same), "its caps should be %s", evm.CapsInWords(terms))
	note(s.Relayer != wanted.Relayer, "its relayer is %s, and the rail's key is %s", s.Relayer, wanted.Relayer)
	note(s.Origin != wanted.Origin, "it takes signatures made at %s, and the console is at %s", s.Origin, wanted.Origin)
	return differences
}

// holders names the people behind keys, of whom a vault has only a hash.
func holders(keys []evm.Key, terms op.Terms) (names []string) {
	known := map[action.Hash]string{}
	for _, name := range terms.Signers {
		known[action.Sum([]byte(name))] = name
	}
	for _, key := range terms.Passkeys {
		known[action.Sum([]byte(key.Person))] = key.Person
	}
	for _, key := range keys {
		name, found := known[key.Person]
		if !found {
			name = "a former signer"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (v *vault) capsInWords(caps []evm.Cap) string {
	words := make([]string, len(caps))
	for i, c := range caps {
		words[i] = fmt.Sprintf("%s units of %s", c.Amount, c.Token)
		for symbol, token := range v.settings.Tokens {
			if token.Address == c.Token {
				words[i] = money.FormatUnits(c.Amount, token.Places(), symbol)
			}
		}
		if c.Window.Sign() == 0 {
			words[i] += " each"
		} else {
			words[i] += " per " + op.Duration(time.Duration(c.Window.Int64())*time.Second).String()
		}
	}
	return strings.Join(words, "; ")
}
