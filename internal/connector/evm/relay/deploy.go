package relay

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/connector/evm/contract"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wallet"
	"github.com/countersign-gate/countersign/internal/wire"
)

// NoSpare is the warning for terms that are not Spare.
const NoSpare = "the loss of one passkey would lock the vault's tokens for good; add a signer, or give each a second passkey"

// NewKey writes a key to a file that must not exist yet, and returns its address.
func NewKey(path string) (wallet.Address, error) {
	key, err := crypto.GenerateKey()
	if err != nil {
		return wallet.Address{}, err
	}
	return wallet.Address(crypto.PubkeyToAddress(key.PublicKey)), durable.Create(path, append(hex.AppendEncode(nil, crypto.FromECDSA(key)), '\n'), 0o600)
}

// A Deployment is a vault that has been checked against the chain, and not yet sent to it.
type Deployment struct {
	evm.Terms
	// Address is where it will be.
	Address wallet.Address

	sender *sender
	tx     *types.Transaction
}

// Draft prepares a vault with these terms and no payees.
func (r *Relay) Draft(ctx context.Context, settings *evm.Vault, terms op.Terms) (*Deployment, error) {
	s, err := r.sender(&settings.Chain, connector.Env{}, nil)
	if err != nil {
		return nil, err
	}
	d := &Deployment{sender: s}
	if d.Terms, err = settings.TermsOf(terms, s.from); err != nil {
		return nil, err
	}
	if err := checkDecimals(s.read(ctx), settings, settings.Currencies()...); err != nil {
		return nil, s.hide(err)
	}
	call := evm.Call{Data: append(must(hex.DecodeString(strings.TrimSpace(contract.Bytecode))), must(vaultABI.Pack("", terms.Gate, d.Terms))...)}
	return d, s.hide(d.sign(ctx, call))
}

func (d *Deployment) sign(ctx context.Context, call evm.Call) error {
	s := d.sender
	gas, err := s.gasFor(ctx, call)
	if err != nil {
		return err
	}
	f, err := s.afford(ctx, gas)
	if err != nil {
		return err
	}
	nonce, err := s.client.NonceAt(ctx, common.Address(s.from), nil)
	if err != nil {
		return err
	}
	if s.journal.nonceAfter(s.from, nonce) != nonce {
		return errors.New("the rail's key has a transaction that no block has taken yet; run the rail until it has settled")
	}
	d.Address = wallet.Address(crypto.CreateAddress(common.Address(s.from), nonce))
	d.tx, err = s.sign(nonce, gas, f, call)
	return err
}

// Send deploys the vault, and waits until a block has it.
func (d *Deployment) Send(ctx context.Context) error {
	s := d.sender
	if err := s.client.SendTransaction(ctx, d.tx); err != nil {
		return s.hide(err)
	}
	for {
		switch mined, _ := s.receipt(ctx, d.tx.Hash()); { // a node that fails is asked again
		case mined != nil && uint64(mined.Status) == types.ReceiptStatusSuccessful:
			return nil
		case mined != nil:
			return errors.New("the transaction " + d.tx.Hash().String() + " reverted, and there is no vault")
		case !wire.Pause(ctx, time.Second/2):
			return errors.New("the transaction " + d.tx.Hash().String() + " may still make the vault at " + d.Address.String())
		}
	}
}
