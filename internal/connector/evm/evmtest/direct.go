package evmtest

import (
	"bytes"
	"crypto/rand"
	"encoding/asn1"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/ethclient"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/evm/contract"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// A Signer is a person and their authenticator, which signs whatever it is handed.
type Signer struct {
	Name   string
	Assert func(challenge []byte) *signature.Assertion
}

// A Direct is a payment that goes to a vault past gate and rail. It is made from docs/formats.md, and shares no code with the relay.
type Direct struct {
	ChainID   int64
	Vault     wallet.Address
	Payment   evm.Payment
	Action    action.ID
	Statement signature.Statement
	Approvals []Approval

	chain *Chain
	abi   abi.ABI
	terms evm.Terms
}

// An Approval is the vault's struct of that name.
type Approval struct {
	Statement   []byte
	Sides       *big.Int
	Path        []action.Hash
	Key         action.Hash
	OriginIndex *big.Int
	Assertion   struct {
		R, S                      common.Hash
		ChallengeIndex, TypeIndex *big.Int
		AuthenticatorData         []byte
		ClientDataJSON            string
	}
}

// Direct returns a payment of whole tokens under a new id, which nobody has signed yet.
func (c *Chain) Direct(vault, token, payee wallet.Address, tokens int64) *Direct {
	c.t.Helper()
	d := &Direct{ChainID: ChainID, Vault: vault, Payment: evm.Payment{Token: token, Payee: payee, Amount: Units(tokens)}, chain: c}
	rand.Read(d.Action[:])
	rand.Read(d.Payment.Invoice[:])
	var err error
	d.abi, err = abi.JSON(strings.NewReader(contract.ABI))
	c.check(err)
	read := func(name string) any {
		values, err := d.abi.Unpack(name, Ask[hexutil.Bytes](c, "eth_call", message{From: Funder, To: &vault, Data: d.abi.Methods[name].ID}, "latest"))
		c.check(err)
		return values[0]
	}
	d.terms = *abi.ConvertType(read("terms"), new(evm.Terms)).(*evm.Terms)
	d.Statement = signature.Statement{Decision: signature.Approve, Gate: read("gate").([32]byte), Expires: c.Now() + 30*24*3600}
	return d
}

// Sign adds an approval by each signer, with the first key that the vault has of them, and puts all in the vault's order.
func (d *Direct) Sign(signers ...Signer) *Direct {
	word := func(value []byte) []byte { return common.LeftPadBytes(value, 32) }
	p := d.Payment
	digest := action.Sum(slices.Concat(word(p.Token[:]), word(p.Payee[:]), word(p.Amount.Bytes()), p.Invoice[:]))
	binding := action.Sum(slices.Concat(common.RightPadBytes([]byte("pay"), 32), word(big.NewInt(d.ChainID).Bytes()), word(d.Vault[:]), digest[:]))
	for _, signer := range signers {
		statement := d.Statement
		statement.Signer = action.Sum([]byte(signer.Name))
		statement.Cover([]signature.Line{{Action: d.Action, Binding: binding}})
		a := Approval{Statement: statement.Bytes(), Sides: new(big.Int)}
		if i := slices.IndexFunc(d.terms.Keys, func(key evm.Key) bool { return key.Person == statement.Signer }); i >= 0 {
			a.Key = d.terms.Keys[i].X
		}
		signed := signer.Assert(signature.Challenge(a.Statement))
		var pair struct{ R, S *big.Int }
		_, err := asn1.Unmarshal(signed.Signature, &pair)
		d.chain.check(err)
		index := func(member string) *big.Int { return big.NewInt(int64(bytes.Index(signed.ClientData, []byte(member)))) }
		a.OriginIndex, a.Assertion.ChallengeIndex, a.Assertion.TypeIndex = index(`"origin"`), index(`"challenge"`), index(`"type"`)
		a.Assertion.R, a.Assertion.S = common.BigToHash(pair.R), common.BigToHash(pair.S)
		a.Assertion.AuthenticatorData, a.Assertion.ClientDataJSON = signed.AuthenticatorData, string(signed.ClientData)
		d.Approvals = append(d.Approvals, a)
	}
	slices.SortFunc(d.Approvals, func(a, b Approval) int { return bytes.Compare(a.Statement[48:80], b.Statement[48:80]) })
	return d
}

// With returns a copy that has been edited.
func (d *Direct) With(edit func(*Direct)) *Direct {
	edited := *d
	edited.Approvals = slices.Clone(d.Approvals)
	edit(&edited)
	return &edited
}

// Send sends the payment to a vault as that vault's relayer. It returns the name of the error with which it reverted, or "".
func (d *Direct) Send(vault wallet.Address) string {
	d.chain.t.Helper()
	line := struct {
		Action                       action.ID
		Definition, Request, Payment action.Hash
	}{Action: d.Action}
	data, err := d.abi.Pack("pay", d.Payment, line, d.Approvals)
	d.chain.check(err)
	return d.chain.Relay(d.terms.Relayer, vault, data)
}

// Relay sends data to a vault in a transaction. It returns the name of the error with which it reverted, or "".
func (c *Chain) Relay(from, vault wallet.Address, data []byte) string {
	c.t.Helper()
	if c.Transact(from, &vault, data).Status == 1 {
		return ""
	}
	reverted, _ := ethclient.RevertErrorData(c.rpc.Call(nil, "eth_call", message{From: from, To: &vault, Data: data}, "latest"))
	parsed, err := abi.JSON(strings.NewReader(contract.ABI))
	c.check(err)
	for name, known := range parsed.Errors {
		if bytes.HasPrefix(reverted, known.ID[:4]) {
			return name
		}
	}
	return hexutil.Encode(reverted)
}
