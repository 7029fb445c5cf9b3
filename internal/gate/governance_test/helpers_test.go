// Package governance_test tells, from outside, the stories of who may widen access and how.
package governance_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

const (
	northwind = gatetest.Northwind
	contoso   = gatetest.Contoso
	stranger  = gatetest.Stranger

	largeRule = `      - { when: 'amount > money("10000.00 EUR")', then: sign, quorum: 2, because: large payment }`
)

var check = gatetest.Check

// A firm is a running gate, and the text of the configuration that is in force.
type firm struct {
	*gatetest.Gate
	t    *testing.T
	text string
}

func start(t *testing.T, edits ...string) *firm {
	t.Helper()
	t.Parallel()
	return &firm{gatetest.StartPayables(t, edits...), t, gatetest.Edit(t, gatetest.Payables, edits...)}
}

func (f *firm) call(want, key, tool, arguments string) *client.Action {
	f.t.Helper()
	made, err := f.As(key).Call(f.t.Context(), tool, []byte(arguments))
	check(f.t, err)
	gatetest.Want(f.t, made, want)
	return made
}

// propose has someone apply an edited configuration, and returns the action's id.
func (f *firm) propose(want, key string, edits ...string) string {
	f.t.Helper()
	text := strings.ReplaceAll(gatetest.Edit(f.t, f.text, edits...), "{{url}}", f.Origin)
	c, err := config.Parse([]byte(f.Keys.Fill(text)), f.Dir, app.Kinds)
	check(f.t, err)
	arguments, err := json.Marshal(map[string]string{"config": string(c.Stored)})
	check(f.t, err)
	return f.call(want, key, "gate.apply", string(arguments)).ID
}

// tighten puts an edit in force that needs no signature.
func (f *firm) tighten(edits ...string) {
	f.t.Helper()
	f.propose("succeeded", "erin", edits...)
	f.text = gatetest.Edit(f.t, f.text, edits...)
}

// widen puts an edit in force with a signature of erin's and, if that is not enough, of alice's.
func (f *firm) widen(edits ...string) {
	f.t.Helper()
	id := f.propose("held", "erin", edits...)
	signed, err := f.TrySign("erin", id)
	if check(f.t, err); signed[0].State != client.Succeeded {
		f.Sign("succeeded", "alice", id)
	}
	f.text = gatetest.Edit(f.t, f.text, edits...)
}

// pay has a new task propose a payment, and returns the action's id.
func (f *firm) pay(want, account, amount, invoice string) string {
	f.t.Helper()
	return f.Agent("payables").Expect(want, "pay", gatetest.Payment(account, amount, invoice)).ID
}

func (f *firm) detail(id string) *client.Detail {
	f.t.Helper()
	d, err := f.As("erin").Detail(f.t.Context(), id)
	check(f.t, err)
	return d
}

func (f *firm) cannotSign(want, key string, ids ...string) {
	f.t.Helper()
	_, err := f.TrySign(key, ids...)
	gatetest.WantError(f.t, err, want)
}

func (f *firm) refuse(key, id string) error {
	c := f.As(key)
	details, err := c.Details(f.t.Context(), []string{id})
	if err == nil {
		_, err = c.Refuse(f.t.Context(), details, "no")
	}
	return err
}

// touch has a passkey decide, and ends the test unless the action is then in the wanted state.
func (f *firm) touch(want action.State, p *gatetest.Passkey, decision signature.Decision, id string) {
	f.t.Helper()
	actions, err := f.Decide(p, decision, id)
	if check(f.t, err); actions[0].State != want {
		f.t.Fatalf("the action is %s (%v); want %s", actions[0].State, actions[0].Reason(), want)
	}
}

func (f *firm) passkey() *gatetest.Passkey { return gatetest.NewPasskey(f.Origin) }

func (f *firm) revoke(want, by, key string) {
	f.t.Helper()
	f.call(want, by, "gate.revoke_key", fmt.Sprintf(`{"key":%q}`, ssh.FingerprintSHA256(f.Keys.Signer(key).PublicKey())))
}

func (f *firm) wantShown(id string, parts ...string) {
	f.t.Helper()
	d := f.detail(id)
	shown := fmt.Sprint(d.Title, d.Lines, d.Alarms, d.Warnings)
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			f.t.Errorf("signers are not shown %q in %s", part, shown)
		}
	}
}

func wantReason(t *testing.T, err error, code action.Code) {
	t.Helper()
	if reason, ok := errors.AsType[*action.Reason](err); !ok || reason.Code != code {
		t.Fatalf("got %v; want %s", err, code)
	}
}

func payee(account, name string) string { return fmt.Sprintf(`{"iban":%q,"name":%q}`, account, name) }

// account returns a German IBAN that differs for each n.
func account(n int) string {
	basic := fmt.Sprintf("37040044%010d", n)
	number, _ := new(big.Int).SetString(basic+"131400", 10)
	return fmt.Sprintf("DE%02d%s", 98-number.Mod(number, big.NewInt(97)).Int64(), basic)
}
