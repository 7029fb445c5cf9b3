package relay

import (
	"bytes"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// Functions of ERC-20, and of ERC-3643's token, registry and compliance.
var (
	decimals         = Method("decimals", "", "uint8")
	balanceOf        = Method("balanceOf", "address", "uint256")
	transfer         = Method("transfer", "address uint256", "bool")
	paused           = Method("paused", "", "bool")
	isFrozen         = Method("isFrozen", "address", "bool")
	getFrozenTokens  = Method("getFrozenTokens", "address", "uint256")
	identityRegistry = Method("identityRegistry", "", "address")
	compliance       = Method("compliance", "", "address")
	canTransfer      = Method("canTransfer", "address address uint256", "bool")
	identityOf       = Method("identity", "address", "address")
	isVerified       = Method("isVerified", "address", "bool")
	topicsRegistry   = Method("topicsRegistry", "", "address")
	getClaimTopics   = Method("getClaimTopics", "", "uint256[]")
)

// checkDecimals keeps a mistyped setting from paying, and allowing, a million times what people read.
func checkDecimals(r *reading, settings *evm.Vault, symbols ...string) error {
	for _, symbol := range symbols {
		token := settings.Tokens[symbol]
		if its := get[uint8](r, token.Address, decimals); int(its) != token.Places() {
			return r.refuse("%s has %d decimals on the chain, and the configuration says %d; correct it", symbol, its, token.Places())
		}
	}
	return r.err
}

// foreseeTransfer tries the token's transfer as the vault would make it, and explains a refusal.
func foreseeTransfer(r *reading, settings *evm.Vault, p *evm.Payment, symbol string) error {
	inWords := func(units *big.Int) string {
		return money.FormatUnits(units, settings.Tokens[symbol].Places(), symbol)
	}
	from := settings.Address
	balance := r.number(p.Token, balanceOf, from)
	if balance.Cmp(p.Amount) < 0 {
		return r.refuse("the vault holds only %s", inWords(balance))
	}
	answer, failure := r.try(r.ctx, from, callTo(p.Token, transfer, p.Payee, p.Amount), nil)
	if failure == nil && len(answer) > 0 && !bytes.Equal(answer, common.BigToHash(common.Big1).Bytes()) {
		failure = refuse("the token answers false to this transfer")
	}
	if !refused(failure) {
		return failure
	}
	registry := get[wallet.Address](r, p.Token, identityRegistry)
	if refused(r.err) { // it is no ERC-3643 token
		return failure
	}
	// The token has one message for several of these, so each is asked by itself.
	switch frozen := r.number(p.Token, getFrozenTokens, from); {
	case get[bool](r, p.Token, paused):
		return r.refuse("%s is paused by its issuer", symbol)
	case get[bool](r, p.Token, isFrozen, from):
		return r.refuse("the issuer of %s has frozen the vault", symbol)
	case get[bool](r, p.Token, isFrozen, p.Payee):
		return r.refuse("the issuer of %s has frozen the wallet %s", symbol, p.Payee)
	case new(big.Int).Sub(balance, frozen).Cmp(p.Amount) < 0:
		return r.refuse("the issuer has frozen %s of the vault's %s", inWords(frozen), inWords(balance))
	case !get[bool](r, registry, isVerified, p.Payee):
		return whyUnverified(r, registry, p.Payee, symbol)
	case !get[bool](r, get[wallet.Address](r, p.Token, compliance), canTransfer, from, p.Payee, p.Amount):
		return r.refuse("the compliance rules of %s forbid this transfer, as a limit by country or on holdings would", symbol)
	}
	return failure
}

func whyUnverified(r *reading, registry, holder wallet.Address, symbol string) error {
	identity := get[wallet.Address](r, registry, identityOf, holder)
	topics := get[[]*big.Int](r, get[wallet.Address](r, registry, topicsRegistry), getClaimTopics)
	if identity.IsZero() {
		return r.refuse("%s is not a verified holder of %s: no identity is registered for it, and that identity will need a valid claim on each of the topics %v", holder, symbol, topics)
	}
	return r.refuse("%s is not a verified holder of %s: its identity %s needs a valid claim from a trusted issuer on each of the topics %v, and one is missing or revoked", holder, symbol, identity, topics)
}
