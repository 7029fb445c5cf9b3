package state

import (
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
)

func (s *State) listed(list, value string) *op.ListEntry {
	return s.store.ListEntry(list, s.Config.Document.Lists[list].Normalize(value))
}

func (s *State) onLists(tool *config.Tool, request *op.Request) *action.Reason {
	for _, check := range tool.OnList {
		values, scalars := contract.Values(request.Args, check.Argument)
		if !scalars {
			return action.Because(action.NotOnList, "%s: must be a plain value from the list %s", check.Argument, check.List)
		}
		for _, value := range values {
			e := s.listed(check.List, value)
			if e == nil {
				return op.NotOnList(check.Argument, value, check.List)
			}
			if from := s.UsableFrom(check.List, e); s.Now.Before(from) {
				return action.Because(action.CoolingOff, "%s: %q is new on the list %s, and can be used from %s", check.Argument, value, check.List, from.Format(time.RFC3339))
			}
		}
	}
	return nil
}

// payeeEntry returns the entry that a payment took its payee from.
func (s *State) payeeEntry(tool *config.Tool, payment *op.Payment) *op.ListEntry {
	funded, ok := tool.Settings.(op.Funded)
	if !ok {
		return nil
	}
	return s.store.ListEntry(s.Config.Document.Connectors[tool.Connector].OnList[funded.PayeeArgument()], payment.To)
}

func (s *State) addRows(a *Action, change *op.ListChange) {
	var sole string
	if signers := s.approvers(a, s.PanelOf(a)); len(signers) == 1 {
		sole = signers[0]
	}
	for _, row := range change.Rows {
		if row.Retires != "" {
			s.saveListEntry(change.List, row.Retires, nil)
		}
		s.saveListEntry(change.List, row.Key, &op.ListEntry{Fields: row.Fields, Added: s.Now, Action: a.ID, SoleSigner: sole, Follows: row.Follows})
	}
}

// saveListEntry also keeps, for a list of payees, the accounts of each supplier and of each name.
func (s *State) saveListEntry(list, key string, e *op.ListEntry) {
	if s.Config.Document.Lists[list].OfPayees() {
		edit := func(entry *op.ListEntry, change func([]string) []string) {
			if entry == nil {
				return
			}
			for _, name := range op.KnownAs(entry.Fields) {
				s.store.SaveClaim(s.keyed("accounts", list, name), &Claim{Accounts: change(slices.Clone(s.accounts(list, name)))})
			}
		}
		edit(s.store.ListEntry(list, key), func(accounts []string) []string {
			return slices.DeleteFunc(accounts, func(account string) bool { return account == key })
		})
		edit(e, func(accounts []string) []string { return append(accounts, key) })
	}
	s.store.SaveListEntry(list, key, e)
}

func (s *State) accounts(list, supplier string) []string {
	if claim := s.store.Claim(s.keyed("accounts", list, supplier)); claim != nil {
		return claim.Accounts
	}
	return nil
}
