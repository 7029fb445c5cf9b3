// Package evmtest runs anvil for a test, behind a proxy that the test controls. scripts/e2e.sh installs anvil.
package evmtest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector/evm/relay"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// ChainID is anvil's.
const ChainID = 31337

// APIKey is in a chain's URL, as a provider's would be.
const APIKey = "k3y-of-the-provider"

// Accounts. Funder is anvil's first.
var (
	Funder    = address("0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266")
	Northwind = address("0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed")
	Contoso   = address("0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359")
	Stranger  = address("0xdbF03B407c01E7cD3CBea99509d93f8DDDC8C6FB")
)

func address(text string) wallet.Address { return wallet.Address(common.HexToAddress(text)) }

// A Chain mines each transaction at once, until it is told otherwise.
type Chain struct {
	// URL is the proxy's.
	URL string

	t         testing.TB
	rpc       *rpc.Client
	intercept atomic.Pointer[func(method string, tx *types.Transaction) bool]
	stale     atomic.Pointer[map[string]string]
}

// inRepository returns a path from the repository's root.
func inRepository(path ...string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(here), "../../../.."}, path...)...)
}

// Start runs a chain on which a block is final once 2*lag others follow it.
func Start(t testing.TB, lag string) *Chain {
	t.Helper()
	c := &Chain{t: t}
	program := inRepository("e2e/node_modules/@foundry-rs", "anvil-"+runtime.GOOS+"-"+runtime.GOARCH, "bin/anvil")
	anvil := exec.Command(program, "--port", "0", "--accounts", "1", "--auto-impersonate", "--hardfork", "osaka", "--slots-in-an-epoch", lag)
	anvil.Env = []string{"HOME=" + t.TempDir(), "DO_NOT_TRACK=1"}
	out, err := anvil.StdoutPipe()
	c.check(err)
	c.check(anvil.Start())
	t.Cleanup(func() { _, _ = anvil.Process.Kill(), anvil.Wait() }) // the wait reports the kill
	var direct string
	for lines := bufio.NewScanner(out); direct == ""; {
		if !lines.Scan() {
			t.Fatal("anvil did not start")
		}
		if host, found := strings.CutPrefix(lines.Text(), "Listening on "); found {
			direct = "http://" + host
		}
	}
	go io.Copy(io.Discard, out) //nolint:errcheck // it ends with anvil
	c.rpc, err = rpc.DialOptions(t.Context(), direct, rpc.WithHTTPClient(&http.Client{Transport: new(http.Transport)}))
	c.check(err)
	proxy := httptest.NewServer(c.proxyTo(direct))
	t.Cleanup(proxy.Close)
	c.URL = proxy.URL + "/v2/" + APIKey
	return c
}

func (c *Chain) proxyTo(anvil string) http.HandlerFunc {
	client := &http.Client{Transport: new(http.Transport)}
	return func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     jsontext.Value   `json:"id"`
			Method string           `json:"method"`
			Params []jsontext.Value `json:"params"`
		}
		body, err := io.ReadAll(r.Body)
		if err != nil || json.Unmarshal(body, &call) != nil {
			panic(http.ErrAbortHandler)
		}
		var tx *types.Transaction
		if call.Method == "eth_sendRawTransaction" {
			tx = new(types.Transaction)
			if err := tx.UnmarshalBinary(common.FromHex(strings.Trim(string(call.Params[0]), `"`))); err != nil {
				c.t.Error(err)
			}
		}
		if lose := c.intercept.Load(); lose != nil && *lose != nil && (*lose)(call.Method, tx) {
			panic(http.ErrAbortHandler)
		}
		if stale := c.stale.Load(); stale != nil && (*stale)[call.Method] != "" {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, (*stale)[call.Method])
			return
		}
		reply, err := client.Post(anvil, "application/json", bytes.NewReader(body))
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer reply.Body.Close()
		_, _ = io.Copy(w, reply.Body) // the caller may have been killed
	}
}

// Intercept cuts off each request to the proxy for which lose is true. tx is set for a broadcast.
func (c *Chain) Intercept(lose func(method string, tx *types.Transaction) bool) {
	c.intercept.Store(&lose)
}

// Lag gives these methods fixed results, as from a server that is behind the others.
func (c *Chain) Lag(results map[string]string) { c.stale.Store(&results) }

func (c *Chain) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Ask calls one of anvil's methods, and returns its result.
func Ask[T any](c *Chain, method string, params ...any) (result T) {
	c.t.Helper()
	c.check(c.rpc.Call(&result, method, params...))
	return result
}

// Do is Ask, for a method whose result says nothing.
func (c *Chain) Do(method string, params ...any) {
	c.t.Helper()
	c.check(c.rpc.Call(nil, method, params...))
}

// Fund gives an account a hundred coins for gas.
func (c *Chain) Fund(account wallet.Address) {
	c.Do("anvil_setBalance", account, "0x56bc75e2d63100000")
}

// Now is the time of the latest block, in seconds.
func (c *Chain) Now() int64 {
	return int64(Ask[struct{ Timestamp hexutil.Uint64 }](c, "eth_getBlockByNumber", "latest", false).Timestamp)
}

type message struct {
	From wallet.Address  `json:"from"`
	To   *wallet.Address `json:"to,omitempty"`
	Data hexutil.Bytes   `json:"data"`
	Gas  hexutil.Uint64  `json:"gas,omitempty"`
}

// A Receipt says what came of a transaction.
type Receipt struct {
	Status, GasUsed hexutil.Uint64
	ContractAddress *common.Address
}

// Transact sends data as any account, with enough gas, and mines a block if none takes it at once.
func (c *Chain) Transact(from wallet.Address, to *wallet.Address, data []byte) *Receipt {
	c.t.Helper()
	hash := Ask[common.Hash](c, "eth_sendTransaction", message{from, to, data, 9_000_000})
	for range 100 {
		if receipt := Ask[*Receipt](c, "eth_getTransactionReceipt", hash); receipt != nil {
			return receipt
		}
		c.Do("evm_mine")
	}
	c.t.Fatal("no block takes the transaction")
	return nil
}

// Send has the Funder call a function, which is given by its name and the types that it takes.
func (c *Chain) Send(to wallet.Address, name, takes string, args ...any) {
	c.t.Helper()
	if c.Transact(Funder, &to, c.pack(relay.Method(name, takes, ""), args...)).Status != 1 {
		c.t.Fatalf("%s reverted", name)
	}
}

func (c *Chain) pack(method abi.Method, args ...any) []byte {
	c.t.Helper()
	data, err := method.Inputs.Pack(args...)
	c.check(err)
	return append(method.ID[:4:4], data...)
}

// Deploy has the Funder deploy bytecode, with arguments of the given types.
func (c *Chain) Deploy(bytecode, takes string, args ...any) wallet.Address {
	c.t.Helper()
	receipt := c.Transact(Funder, nil, append(common.FromHex(strings.TrimSpace(bytecode)), c.pack(relay.Method("", takes, ""), args...)[4:]...))
	if receipt.Status != 1 {
		c.t.Fatal("the deployment reverted")
	}
	return wallet.Address(*receipt.ContractAddress)
}

// TrialToken deploys the example's token.
func (c *Chain) TrialToken() wallet.Address {
	c.t.Helper()
	bytecode, err := os.ReadFile(inRepository("examples/onchain/TrialToken.bin"))
	c.check(err)
	return c.Deploy(string(bytecode), "")
}

// Units returns so many whole tokens of 18 decimals.
func Units(tokens int64) *big.Int { return new(big.Int).Mul(big.NewInt(tokens), big.NewInt(1e18)) }

// Transfers returns each of a token's transfers out of an account that the chain now has, as "TO UNITS".
func (c *Chain) Transfers(token, from wallet.Address) (transfers []string) {
	c.t.Helper()
	filter := struct {
		FromBlock string         `json:"fromBlock"`
		Address   wallet.Address `json:"address"`
		Topics    []common.Hash  `json:"topics"`
	}{"0x0", token, []common.Hash{crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)")), common.BytesToHash(from[:])}}
	for _, log := range Ask[[]types.Log](c, "eth_getLogs", filter) {
		transfers = append(transfers, wallet.Address(log.Topics[2][12:]).String()+" "+new(big.Int).SetBytes(log.Data).String())
	}
	return transfers
}

// WantTransfers ends the test unless those are exactly these.
func (c *Chain) WantTransfers(token, from wallet.Address, want ...string) {
	c.t.Helper()
	if got := c.Transfers(token, from); strings.Join(got, "; ") != strings.Join(want, "; ") {
		c.t.Fatalf("the vault's transfers are %q; want %q", got, want)
	}
}

// Paid is how Transfers tells of whole tokens.
func Paid(to wallet.Address, tokens int64) string { return to.String() + " " + Units(tokens).String() }
