package evm

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// MostPayees is how many payees one update can add, and how many it can remove, within the gas of a transaction.
const MostPayees = 100

var updateInput = fmt.Sprintf(`{"type":"object","required":["epoch","relayer"],"properties":{
	"epoch":{"type":"integer","minimum":0,"maximum":9007199254740991},"relayer":{"type":"string","maxLength":64},
	"add":{"type":"array","maxItems":%d,"items":{"type":"string","maxLength":64}},
	"remove":{"type":"array","maxItems":%[1]d,"items":{"type":"string","maxLength":64}}}}`, MostPayees)

// UpdateArgs are what an update needs from the chain. All else comes from the configuration and the roster.
type UpdateArgs struct {
	Add     []wallet.Address `json:"add,omitempty"`
	Epoch   uint64           `json:"epoch"`
	Relayer wallet.Address   `json:"relayer"`
	Remove  []wallet.Address `json:"remove,omitempty"`
}

// updateDetails are the whole of a vault's new terms, for people.
type updateDetails struct {
	Vault    string            `json:"vault"`
	Add      []string          `json:"add,omitempty"`
	Remove   []wallet.Address  `json:"remove,omitempty"`
	Quorum   int               `json:"quorum"`
	Passkeys map[string]string `json:"passkeys"`
	Caps     string            `json:"caps"`
	Relayer  wallet.Address    `json:"relayer"`
	Console  string            `json:"console"`
}

func (v *Vault) update(tool op.Tool) *op.Operation {
	summary := "Update the vault's signers, payees and caps"
	if tool.Operation == op.VaultResume {
		summary = "End the vault's pause, and update its signers, payees and caps"
	}
	return &op.Operation{
		Description: summary + ". With no arguments, the gate works them out.",
		Effect:      action.Widening, Unfunded: true, Input: jsontext.Value(updateInput),
		Prepare: func(raw jsontext.Value, in op.Inputs) (*op.Request, error) {
			terms := in.(op.TermsInputs).Terms(tool.Connector)
			change, err := v.ChangeOf(tool.Operation, raw, terms)
			if err != nil {
				return nil, err
			}
			details := updateDetails{
				Vault: v.Account(), Remove: change.Remove, Quorum: terms.Quorum, Passkeys: Fingerprints(terms),
				Caps: CapsInWords(terms), Relayer: change.Terms.Relayer, Console: terms.Origin,
			}
			for _, address := range change.Add {
				payee := in.ListEntry(terms.List, address.String())
				if payee == nil {
					return nil, op.NotOnList("add", address.String(), terms.List)
				}
				details.Add = append(details.Add, address.String()+" "+payee.Fields["name"])
			}
			request, err := op.NewRequest(raw, details)
			request.Summary, request.Binding = summary, v.binding("update", change.digest())
			return request, err
		},
	}
}

func (v *Vault) pause() *op.Operation {
	const summary = "Pause the vault"
	return &op.Operation{
		Description: summary + ". Any one of its signers is enough.",
		Effect:      action.Irreversible, Unfunded: true, Input: jsontext.Value(`{"type":"object","properties":{}}`),
		Prepare: func(raw jsontext.Value, _ op.Inputs) (*op.Request, error) {
			if v.Address.IsZero() {
				return nil, ErrNoVault
			}
			request, err := op.NewRequest(raw, map[string]string{"vault": v.Account()})
			request.Summary, request.Binding = summary, v.binding("pause", action.Hash{})
			return request, err
		},
	}
}

// ChangeOf returns an update or a resume as the vault takes it.
func (v *Vault) ChangeOf(operation string, raw jsontext.Value, terms op.Terms) (*Change, error) {
	if v.Address.IsZero() {
		return nil, ErrNoVault
	}
	var args UpdateArgs
	if err := json.Unmarshal(raw, &args); err != nil {
		return nil, err
	}
	wanted, err := v.TermsOf(terms, args.Relayer)
	return &Change{new(big.Int).SetUint64(args.Epoch), wanted, args.Add, args.Remove, operation == op.VaultResume}, err
}

// TermsOf returns terms as the vault takes them. With an error they are whole, but no quorum could sign under them.
func (v *Vault) TermsOf(terms op.Terms, relayer wallet.Address) (Terms, error) {
	t := Terms{Relayer: relayer, Quorum: big.NewInt(int64(terms.Quorum)), Origin: terms.Origin}
	for _, passkey := range terms.Passkeys {
		if key, usable := KeyOf(passkey); usable && slices.Contains(terms.Signers, passkey.Person) {
			t.Keys = append(t.Keys, key)
		}
	}
	slices.SortStableFunc(t.Keys, func(a, b Key) int { return bytes.Compare(a.Person[:], b.Person[:]) })
	for _, limit := range terms.Caps {
		amount := limit.Total
		if amount.IsZero() {
			amount = limit.Each
		}
		token, known := v.Tokens[amount.Currency()]
		if !known {
			return t, fmt.Errorf("the vault does not pay %s", amount.Currency())
		}
		units, _ := amount.Units(token.Places()) // no payment is finer than the token, so the rest of a cap lets nothing through
		t.Caps = append(t.Caps, Cap{token.Address, big.NewInt(int64((time.Duration(limit.Per) + time.Second - 1) / time.Second)), units})
	}
	switch people := len(Fingerprints(terms)); {
	case terms.Quorum == 0:
		return t, action.Because(action.WrongState, "no tool pays from this vault, so it has no signers; add one that uses its transfer")
	case people < terms.Quorum:
		return t, action.Because(action.WrongState, "a payment needs %d of %s, and only %d of them can sign for a vault; each needs a passkey (ES256), since a vault takes no SSH key",
			terms.Quorum, strings.Join(terms.Signers, ", "), people)
	}
	return t, nil
}

// KeyOf returns a passkey as a vault has it, unless it is of a kind that no vault can check.
func KeyOf(key op.Key) (_ Key, usable bool) {
	x, y, usable := signature.Point(key.Passkey)
	return Key{action.Sum([]byte(key.Person)), x, y}, usable
}

// Fingerprints names, for each signer who has any, the passkeys that the vault should have.
func Fingerprints(terms op.Terms) map[string]string {
	byPerson := map[string]string{}
	for _, key := range terms.Passkeys {
		if _, usable := KeyOf(key); usable && slices.Contains(terms.Signers, key.Person) {
			byPerson[key.Person] = strings.TrimPrefix(byPerson[key.Person]+", "+key.Passkey.Fingerprint(), ", ")
		}
	}
	return byPerson
}

// CapsInWords names the caps that the vault should have.
func CapsInWords(terms op.Terms) string {
	words := make([]string, len(terms.Caps))
	for i, limit := range terms.Caps {
		words[i] = limit.String()
	}
	return strings.Join(words, "; ")
}

// Spare reports whether a quorum could still sign after the loss of any one passkey.
func (t *Terms) Spare() bool {
	held := map[action.Hash]int{}
	for _, key := range t.Keys {
		held[key.Person]++
	}
	return int64(len(held)) > t.Quorum.Int64() || !slices.ContainsFunc(t.Keys, func(key Key) bool { return held[key.Person] == 1 })
}
