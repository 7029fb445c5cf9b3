package evm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/wallet"
)

const transferInput = `{"type":"object","required":["wallet","amount","currency","invoice"],"properties":{
	"wallet":{"type":"string","maxLength":64,"description":"The payee's address. It must be on the list of payees, which supplies the name."},
	"amount":{"type":"string","maxLength":40,"description":"Whole tokens as a decimal number in a string, like \"2350.5\"; never the contract's smallest units."},
	"currency":{"type":"string","maxLength":12,"description":"The token's symbol."},
	"invoice":{"type":"string","minLength":1,"maxLength":100,"description":"The supplier's invoice number, or another name for what is owed. Each is paid once."},
	"part":{"type":"integer","minimum":1,"maximum":99,"description":"Only for an invoice that people have allowed to be paid in parts, or again: the number of the part."}}}`

type transferArgs struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
	Invoice  string `json:"invoice"`
	Part     int    `json:"part,omitzero"`
	Wallet   string `json:"wallet"`
}

type transferDetails struct {
	Token wallet.Address `json:"token_contract"`
}

func (v *Vault) transfer(tool op.Tool) *op.Operation {
	return &op.Operation{
		Description: "Propose to pay " + strings.Join(v.Currencies(), " or ") + " from the vault. Nothing is paid until people sign, and nothing can be called back.",
		Effect:      action.Irreversible,
		Input:       jsontext.Value(transferInput),
		Prepare: func(raw jsontext.Value, in op.Inputs) (*op.Request, error) {
			var args transferArgs
			if err := json.Unmarshal(raw, &args); err != nil {
				return nil, err
			}
			amount, err := v.normalize(&args)
			if err != nil {
				return nil, err
			}
			payees := tool.OnList[v.PayeeArgument()]
			payee := in.ListEntry(payees, args.Wallet)
			if payee == nil {
				return nil, op.NotOnList(v.PayeeArgument(), args.Wallet, payees)
			}
			request, err := op.NewRequest(args, transferDetails{v.Tokens[args.Currency].Address})
			if err != nil {
				return nil, err
			}
			request.Payment = &op.Payment{
				From: v.Account(), To: args.Wallet, Name: payee.Fields["name"], Supplier: payee.Fields["supplier"], Amount: amount, Invoice: args.Invoice, Part: args.Part,
			}
			payment, err := v.PaymentOf(request.Payment)
			if err != nil {
				return nil, err
			}
			request.Binding = v.binding("pay", action.Sum(payment.words()))
			return request, nil
		},
	}
}

func (v *Vault) normalize(args *transferArgs) (amount money.Amount, _ error) {
	if v.Address.IsZero() {
		return amount, ErrNoVault
	}
	to, err := wallet.Parse(args.Wallet)
	if err != nil {
		return amount, op.Invalid("wallet", err)
	}
	symbol := strings.ToUpper(args.Currency)
	token, known := v.Tokens[symbol]
	if !known {
		return amount, op.Invalid("currency", fmt.Errorf("the vault does not pay %q; %s", args.Currency, strict.Choices(v.Currencies())))
	}
	if amount, err = money.ParseToken(args.Amount, symbol, token.Places()); err != nil {
		return amount, op.Invalid("amount", err)
	}
	args.Wallet, args.Amount, args.Currency, args.Invoice = to.String(), amount.Number(), symbol, strings.TrimSpace(args.Invoice)
	if err = op.CheckInvoice(args.Invoice); err != nil {
		return amount, op.Invalid("invoice", err)
	}
	return amount, nil
}

// PaymentOf returns a payment as the vault takes it.
func (v *Vault) PaymentOf(p *op.Payment) (*Payment, error) {
	if p == nil {
		return nil, errors.New("this is not a payment")
	}
	payee, err := wallet.Parse(p.To)
	if err != nil {
		return nil, err
	}
	token, known := v.Tokens[p.Amount.Currency()]
	if !known {
		return nil, fmt.Errorf("the vault does not pay %s", p.Amount.Currency())
	}
	units, exact := p.Amount.Units(token.Places())
	if !exact {
		return nil, fmt.Errorf("%s is finer than the token's %d decimals", p.Amount, token.Places())
	}
	if payee == v.Address || payee == token.Address {
		return nil, op.Invalid("wallet", errors.New("this is the address of the vault or of the token itself, and not a payee's"))
	}
	_, byAccount := p.BusinessKeys()
	return &Payment{Token: token.Address, Payee: payee, Amount: units, Invoice: action.Sum([]byte(strings.Join(byAccount, "\n")))}, nil
}
