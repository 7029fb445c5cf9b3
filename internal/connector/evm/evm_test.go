package evm_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/kinds"
	link "github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
)

const (
	northwind = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
	vault     = "0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359"
	token     = "0x5FbDB2315678afecb367f032d93F642f64180aa3"
)

func example(t *testing.T, edits ...string) string {
	t.Helper()
	text, err := os.ReadFile("../../../examples/onchain/gate.yaml")
	gatetest.Check(t, err)
	return gatetest.Edit(t, string(text), slices.Concat([]string{"# vault: the address that countersign-rail deploy prints", "vault: " + vault}, edits)...)
}

func TestMistakesInTheConfiguration(t *testing.T) {
	t.Parallel()
	const rule = "quorum: 1, rules: [{ when: 'amount > money(\"5 %s\")', then: deny }] }"
	for _, c := range [][3]string{
		{"decimals: 18", "decimals: 0", ""},
		{"id: 31337", "id: 11297108109", ""},
		{"quorum: 1 }", fmt.Sprintf(rule, "TRIAL"), ""},
		{"quorum: 1 }", fmt.Sprintf(rule, "TRAIL"), "nor a token that this tool pays"},
		{"    rail: http://localhost:8471\n", "", "only countersign-rail speaks to a chain"},
		{", decimals: 18", "", "write the token's decimals"},
		{"decimals: 18", "decimals: 24", "from 0 to 18"},
		{"      id: 31337\n", "", "write the chain's number"},
		{"{ file: rpc.url }", "https://node.example/key", "a secret is a reference"},
		{token, strings.ToLower(token), "has no checksum"},
		{vault, strings.Replace(vault, "359", "358", 1), "fails its checksum"},
		{"TRIAL: {", "USD: {", "a currency's code"},
		{"    tokens:\n", "    tokens:\n      TWIN: { address: " + token + ", decimals: 18 }\n", "a way round its limits"},
		{"each: 5000 TRIAL", "each: 5000.0000001 TRIAL", "at most 6 decimals"},
		{"each: 5000 TRIAL", "each: 5000 TRAIL", "would cap nothing"},
		{"key: wallet", "key: address", "must have key: wallet"},
		{"payouts.transfer", "payouts.update", "has no operation"},
	} {
		_, err := config.Parse([]byte(example(t, c[0], c[1])), t.TempDir(), kinds.All)
		if (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v; want %q", c[1], err, c[2])
		}
	}
}

func TestOnlyWhatCouldBeHeldReachesTheRail(t *testing.T) {
	t.Parallel()
	r := gatetest.NewRail(t)
	g := gatetest.Start(t, example(t, "http://localhost:8471", r.URL, "operator:   { groups: [admins] }", "alice: { groups: [admins], ssh_keys: [{{sk alice}}] }",
		"[operator], ttl: 1h }", "[alice] }\n  idle: { tools: [find_payee], started_by: [alice] }", "http://localhost:8470", "{{url}}"))
	agent := g.AgentOf("alice", client.TaskRequest{Role: "payouts"})
	agent.Expect("denied invalid_argument has no checksum", "add_payee", `{"wallet":"`+strings.ToLower(northwind)+`","name":"Northwind"}`)
	for _, address := range []string{northwind, token} {
		g.Govern("alice", "gate.list_add.wallets", `{"wallet":"`+address+`","name":"Northwind"}`)
	}
	payment := func(to, currency string) string {
		return fmt.Sprintf(`{"wallet":%q,"amount":"1","currency":%q,"invoice":"1"}`, to, currency)
	}
	g.Govern("alice", "gate.apply", applyArgs(t, g))
	r.Found(g)
	var asked atomic.Int32
	r.Intercept(func(request *http.Request, _ func()) bool {
		if request.URL.Path == link.Foresights || request.URL.Path == link.Surveys {
			asked.Add(1)
		}
		return false
	})
	agent.Expect("denied invalid_argument the token itself", "pay", payment(token, "TRIAL"))
	agent.Expect("denied invalid_argument the vault does not pay", "pay", payment(northwind, "EUR"))
	agent.Expect("denied not_on_list", "pay", payment(vault, "TRIAL"))
	agent.Expect("denied not_permitted", "payouts.update", "{}")
	g.AgentOf("alice", client.TaskRequest{Role: "idle"}).Expect("denied not_permitted", "pay", payment(northwind, "TRIAL"))
	if asked.Load() != 0 {
		t.Errorf("the rail was asked %d times", asked.Load())
	}
	agent.Expect("denied unavailable cannot be used", "pay", payment(northwind, "TRIAL")) // this rail has no relay
	if asked.Load() != 1 {
		t.Errorf("the rail was asked %d times; want once", asked.Load())
	}
}

// applyArgs lowers a cap. After any change, a rail starts even with a connector that it cannot open.
func applyArgs(t *testing.T, g *gatetest.Gate) string {
	t.Helper()
	args, err := op.Encode(builtin.ApplyArgs{Config: gatetest.Edit(t, string(g.Core().View().Config.Stored), "5000 TRIAL", "4000 TRIAL")})
	gatetest.Check(t, err)
	return string(args)
}
