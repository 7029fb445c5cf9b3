package relay

import (
	"bytes"
	"cmp"
	"encoding/asn1"
	"math/big"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// These are the structs of Vault.sol, field for field.
type (
	line struct {
		Action                       action.ID
		Definition, Request, Payment action.Hash
	}
	approval struct {
		Statement   []byte
		Sides       *big.Int
		Path        []action.Hash
		Key         action.Hash
		OriginIndex *big.Int
		Assertion   assertion

		statement *signature.Statement
	}
	assertion struct {
		R, S                      action.Hash
		ChallengeIndex, TypeIndex *big.Int
		AuthenticatorData         []byte
		ClientDataJSON            string
	}
)

func lineOf(l signature.Line) line { return line{l.Action, l.Definition, l.Request, l.Payment} }

// approvalsOf returns an approval for each person who has signed an action with a passkey that both the vault and the roster have.
func approvalsOf(a *state.Action, keys []evm.Key, terms op.Terms) (approvals []approval) {
	for _, e := range a.Entries {
		signed := e.Facts.Signed
		if signed == nil || signed.Passkey == nil {
			continue
		}
		enrolled := slices.IndexFunc(terms.Passkeys, func(key op.Key) bool { return key.Passkey.Fingerprint() == signed.Key })
		if enrolled < 0 {
			continue
		}
		key, usable := evm.KeyOf(terms.Passkeys[enrolled])
		counted := func(other approval) bool { return other.statement.Signer == key.Person }
		if !usable || !slices.Contains(keys, key) || slices.ContainsFunc(approvals, counted) {
			continue
		}
		if made, ok := approvalOf(signed, a.Proposed.Hold.Line, key); ok {
			approvals = append(approvals, made)
		}
	}
	return approvals
}

func approvalOf(signed *entry.Signed, of signature.Line, key evm.Key) (_ approval, ok bool) {
	statement, err := signature.ParseStatement(signed.Statement)
	index := slices.Index(signed.Lines, of)
	if err != nil || statement.Decision != signature.Approve || index < 0 {
		return approval{}, false
	}
	var pair struct{ R, S *big.Int }
	if _, err := asn1.Unmarshal(signed.Passkey.Signature, &pair); err != nil || pair.R.BitLen() > 256 || pair.S.BitLen() > 256 {
		return approval{}, false
	}
	clientData := signed.Passkey.ClientData
	member := func(name string) *big.Int {
		return big.NewInt(int64(max(0, bytes.Index(clientData, []byte(`"`+name+`":"`)))))
	}
	path, sides := signature.Path(signed.Lines, index)
	made := approval{
		Statement: signed.Statement, Sides: new(big.Int).SetUint64(sides), Path: path, Key: key.X, OriginIndex: member("origin"), statement: statement,
		Assertion: assertion{ChallengeIndex: member("challenge"), TypeIndex: member("type"), AuthenticatorData: signed.Passkey.AuthenticatorData, ClientDataJSON: string(clientData)},
	}
	pair.R.FillBytes(made.Assertion.R[:])
	pair.S.FillBytes(made.Assertion.S[:])
	return made, true
}

// longestLasting picks no more approvals than the vault needs, since each costs gas, and puts them in its order.
func longestLasting(approvals []approval, need int) []approval {
	slices.SortFunc(approvals, func(a, b approval) int { return cmp.Compare(b.statement.Expires, a.statement.Expires) })
	slices.SortFunc(approvals[:need], func(a, b approval) int { return bytes.Compare(a.statement.Signer[:], b.statement.Signer[:]) })
	return approvals[:need]
}
