// Package relay is the sending half of the connectors to a chain. It alone imports go-ethereum, and only countersign-rail links it.
package relay

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/money"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/wallet"
	"github.com/countersign-gate/countersign/internal/wire"
)

const timeout = 20 * time.Second

// A node is a way to a chain, and the key that sends by it.
type node struct {
	client  *ethclient.Client
	chainID uint64
	maxFee  *big.Int
	key     *ecdsa.PrivateKey
	from    wallet.Address
	hider   *strings.Replacer
}

// dial reads the secrets, and makes no connection yet.
func dial(chain *evm.Chain) (*node, error) {
	address, err := connector.Reveal(chain.RPC)
	if err != nil {
		return nil, fmt.Errorf("rpc: %w", err)
	}
	u, err := url.Parse(address)
	if err != nil {
		u = new(url.URL) // its error would repeat the URL
	}
	if _, err := origin.Parse(u.Scheme + "://" + u.Host); err != nil {
		return nil, fmt.Errorf("rpc: %w", err)
	}
	n := &node{chainID: uint64(chain.ChainID), maxFee: new(big.Int).Mul(big.NewInt(int64(chain.MaxFeeGwei)), big.NewInt(params.GWei)), hider: hiderOf(u)}
	digits, err := connector.Reveal(chain.Key)
	if err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	if n.key, err = crypto.HexToECDSA(strings.TrimPrefix(digits, "0x")); err != nil {
		return nil, errors.New("key: it must be 64 hexadecimal digits; make one with `countersign-rail keygen`")
	}
	n.from = wallet.Address(crypto.PubkeyToAddress(n.key.PublicKey))
	web := wire.New(64 << 10).Client()
	web.Timeout = timeout
	client, err := rpc.DialOptions(context.Background(), address, rpc.WithHTTPClient(web))
	n.client = ethclient.NewClient(client)
	return n, n.hide(err)
}

// hiderOf takes out of a message the URL, and each part of it that is long enough to be a provider's key.
func hiderOf(u *url.URL) *strings.Replacer {
	pairs := []string{u.String(), "the node"}
	for _, part := range strings.FieldsFunc(u.String()+"/"+u.Path, func(r rune) bool { return strings.ContainsRune("/?&=:@.", r) }) {
		if len(part) >= 8 {
			pairs = append(pairs, part, "…")
		}
	}
	return strings.NewReplacer(pairs...)
}

// hide makes an error fit to leave this package.
func (n *node) hide(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(op.Abbreviate(n.hider.Replace(err.Error()), 500))
}

// A block is the little that every chain's headers have in common.
type block struct {
	Number  *hexutil.Big   `json:"number"`
	Hash    common.Hash    `json:"hash"`
	Time    hexutil.Uint64 `json:"timestamp"`
	BaseFee *hexutil.Big   `json:"baseFeePerGas"`
}

func (n *node) block(ctx context.Context, which string) (b block, err error) {
	if err = n.client.Client().CallContext(ctx, &b, "eth_getBlockByNumber", which, false); err == nil && (b.Number == nil || b.BaseFee == nil) {
		err = fmt.Errorf("the node has no %s block with a base fee", which)
	}
	return b, err
}

// checkChain keeps a URL that leads to another chain from being believed.
func (n *node) checkChain(ctx context.Context) error {
	id, err := n.client.ChainID(ctx)
	if err == nil && id.Cmp(new(big.Int).SetUint64(n.chainID)) != 0 {
		err = fmt.Errorf("the node is on chain %s, and the configuration says %d", id, n.chainID)
	}
	return err
}

type receipt struct {
	Hash      common.Hash    `json:"transactionHash"`
	Block     *hexutil.Big   `json:"blockNumber"`
	BlockHash common.Hash    `json:"blockHash"`
	Status    hexutil.Uint64 `json:"status"`
	GasUsed   hexutil.Uint64 `json:"gasUsed"`
}

// receipt returns nil unless the transaction is in a block that is still part of the chain.
func (n *node) receipt(ctx context.Context, hash common.Hash) (*receipt, error) {
	var r receipt
	if err := n.client.Client().CallContext(ctx, &r, "eth_getTransactionReceipt", hash); err != nil || r.Block == nil {
		return nil, err
	}
	if b, err := n.block(ctx, r.Block.String()); err != nil || b.Hash != r.BlockHash {
		return nil, err
	}
	return &r, nil
}

// fees are for one unit of gas. need is what a block takes just now, and most leaves room for that to rise.
type fees struct{ tip, need, most *big.Int }

func (n *node) fees(ctx context.Context) (f fees, err error) {
	latest, err := n.block(ctx, "latest")
	if err != nil {
		return f, err
	}
	if f.tip, err = n.client.SuggestGasTipCap(ctx); err != nil {
		return f, err
	}
	f.need = new(big.Int).Add(latest.BaseFee.ToInt(), f.tip)
	f.most = least(new(big.Int).Add(f.need, latest.BaseFee.ToInt()), n.maxFee)
	f.tip = least(f.tip, f.most)
	return f, nil
}

// afford returns the fees for so much gas, or says why it cannot be bought just now.
func (n *node) afford(ctx context.Context, gas uint64) (fees, error) {
	f, err := n.fees(ctx)
	if err != nil {
		return f, err
	}
	if f.need.Cmp(n.maxFee) > 0 {
		return f, fmt.Errorf("gas costs %s, which is above max_fee_gwei", money.FormatUnits(f.need, 9, "gwei"))
	}
	balance, err := n.client.BalanceAt(ctx, common.Address(n.from), nil)
	if cost := new(big.Int).Mul(f.most, new(big.Int).SetUint64(gas)); err == nil && balance.Cmp(cost) < 0 {
		err = fmt.Errorf("%s has %s for gas, and needs %s; send it more", n.from, coins(balance), coins(cost))
	}
	return f, err
}

func coins(wei *big.Int) string { return money.FormatUnits(wei, 18, "of the chain's coin") }

// sign makes a transaction. With no recipient, it deploys its data.
func (n *node) sign(nonce, gas uint64, f fees, call evm.Call) (*types.Transaction, error) {
	id := new(big.Int).SetUint64(n.chainID)
	return types.SignNewTx(n.key, types.LatestSignerForChainID(id), &types.DynamicFeeTx{
		ChainID: id, Nonce: nonce, GasTipCap: f.tip, GasFeeCap: f.most, Gas: gas, To: recipient(call), Data: call.Data,
	})
}

func recipient(call evm.Call) *common.Address {
	if call.To.IsZero() {
		return nil
	}
	return new(common.Address(call.To))
}

func least(a, b *big.Int) *big.Int {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}

func greatest(a, b *big.Int) *big.Int {
	if a.Cmp(b) > 0 {
		return a
	}
	return b
}
