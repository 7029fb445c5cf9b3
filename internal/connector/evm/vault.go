package evm

import (
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// Transfer is the operation that pays.
const Transfer = "transfer"

// Vault configures a contract that holds tokens.
type Vault struct {
	Chain `json:"chain"`
	// Address is zero until the vault has been deployed.
	Address wallet.Address   `json:"vault,omitzero"`
	Tokens  map[string]Token `json:"tokens"`
}

// A Token is an ERC-20 contract.
type Token struct {
	Address  wallet.Address `json:"address"`
	Decimals *Number        `json:"decimals"`
}

// Places returns the decimals of a token whose settings have been resolved.
func (t Token) Places() int { return int(*t.Decimals) }

// NewVault returns the type of connector that pays tokens. Anywhere but at a rail, relay is nil.
func NewVault(relay Relay) func() op.Settings {
	return func() op.Settings { return &Vault{Chain: newChain(relay)} }
}

var _ op.Vaulted = (*Vault)(nil)

// Resolve implements op.Settings.
func (v *Vault) Resolve(at strict.Place, dir string) {
	v.resolve(at, dir)
	if len(v.Tokens) == 0 && !at.At("tokens").Failed() {
		at.At("tokens").Errorf("name what the vault pays, like USDC: { address: 0x…, decimals: 6 }")
	}
	named := map[wallet.Address]string{}
	for _, symbol := range v.Currencies() {
		at, token := at.At("tokens", symbol), v.Tokens[symbol]
		switch err := money.CheckSymbol(symbol); {
		case at.Failed():
		case err != nil:
			at.Errorf("%v", err)
		case token.Address.IsZero():
			at.At("address").Errorf("write the address of the token's contract")
		case named[token.Address] != "":
			at.At("address").Errorf("this is the address of %s too, and a second name would be a way round its limits", named[token.Address])
		case token.Decimals == nil || *token.Decimals > money.TokenDecimals:
			at.At("decimals").Errorf("write the token's decimals, from 0 to %d", money.TokenDecimals)
		}
		named[token.Address] = symbol
	}
}

// Operations implements op.Settings.
func (*Vault) Operations() []string { return []string{Transfer} }

// Account implements op.Funded, in the form of CAIP-10.
func (v *Vault) Account() string {
	if v.Address.IsZero() {
		return fmt.Sprintf("a vault that chain %d does not have yet", v.ChainID)
	}
	return fmt.Sprintf("eip155:%d:%s", v.ChainID, v.Address)
}

// Currencies implements op.Funded.
func (v *Vault) Currencies() []string { return slices.Sorted(maps.Keys(v.Tokens)) }

// PayeeArgument implements op.Funded.
func (*Vault) PayeeArgument() string { return "wallet" }

// Vaulted implements op.Vaulted.
func (*Vault) Vaulted() {}

// Bind implements op.Settings.
func (v *Vault) Bind(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	switch tool.Operation {
	case Transfer:
		return v.transfer(tool)
	case op.VaultPause:
		return v.pause()
	}
	return v.update(tool)
}

// Open implements connector.Opener.
func (v *Vault) Open(env connector.Env) (connector.Connector, error) {
	if v.relay == nil {
		return nil, errNoRelay
	}
	return v.relay.OpenVault(v, env)
}

// ErrNoVault is the answer to everything until the configuration has the vault's address.
var ErrNoVault = action.Because(action.WrongState, "there is no vault yet; run `countersign-rail deploy`, and apply the address that it prints")
