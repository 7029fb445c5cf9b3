package rail_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/op"
)

const northwind, contoso, stranger = gatetest.Northwind, gatetest.Contoso, gatetest.Stranger

var check = gatetest.Check

// A firm is a gate with its bank behind a rail.
type firm struct {
	*gatetest.Gate
	rail *gatetest.Rail
	t    *testing.T
}

func start(t *testing.T, edits ...string) *firm {
	t.Helper()
	t.Parallel()
	g, r := gatetest.StartBehindRail(t, edits...)
	return &firm{g, r, t}
}

func (f *firm) propose(iban, amount, invoice string) string {
	f.t.Helper()
	return f.Agent("payables").Expect("held", "pay", gatetest.Payment(iban, amount, invoice)).ID
}

// pay has alice sign a payment, and ends the test unless it comes to be as wanted.
func (f *firm) pay(want, iban, amount, invoice string) string {
	f.t.Helper()
	id := f.propose(iban, amount, invoice)
	f.sign(want, "alice", id)
	return id
}

func (f *firm) sign(want, key string, ids ...string) {
	f.t.Helper()
	_, err := f.TrySign(key, ids...)
	check(f.t, err)
	for _, id := range ids {
		f.Await(want, "erin", id)
	}
}

// signMeanwhile has alice sign, without waiting for what follows.
func (f *firm) signMeanwhile(ids ...string) {
	f.t.Helper()
	c := f.As("alice")
	details, err := c.Details(f.t.Context(), ids)
	check(f.t, err)
	go c.Sign(f.t.Context(), details) //nolint:errcheck // the test waits for the actions' states
}

func (f *firm) eventually(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("it never came about that %s", what)
		}
	}
}

// becomes waits until an action, known by its id at the gate, is in a state there or at the rail.
func (f *firm) becomes(at *client.Client, state, id string) {
	f.t.Helper()
	f.eventually(id+" is "+state, func() bool {
		a, err := at.Action(f.t.Context(), id, 0)
		return err == nil && a.State == state
	})
}

func (f *firm) railSays(words string) {
	f.t.Helper()
	f.eventually("the rail says "+words, func() bool { return strings.Contains(f.rail.Said(), words) })
}

func (f *firm) atRail(want, key, tool, arguments string) string {
	f.t.Helper()
	a, err := f.rail.As(key).Call(f.t.Context(), tool, []byte(arguments))
	check(f.t, err)
	gatetest.Want(f.t, a, want)
	return a.ID
}

// edited returns the arguments of gate.apply for the founding configuration with these edits.
func (f *firm) edited(edits ...string) string {
	f.t.Helper()
	text, err := os.ReadFile(f.Path("gate.yaml"))
	check(f.t, err)
	check(f.t, os.WriteFile(f.Path("edited.yaml"), []byte(f.Keys.Fill(gatetest.Edit(f.t, string(text), edits...))), 0o600))
	c, err := app.ReadConfig(f.Path("edited.yaml"))
	check(f.t, err)
	args, err := op.Encode(map[string]string{"config": string(c.Stored)})
	check(f.t, err)
	return string(args)
}

func (f *firm) fingerprint(key string) string {
	return ssh.FingerprintSHA256(f.Keys.Signer(key).PublicKey())
}

func (f *firm) revocation(key string) string { return fmt.Sprintf(`{"key":%q}`, f.fingerprint(key)) }

const fabrikam = `{"iban":"` + stranger + `","name":"Fabrikam"}`

func settlement(outcome, id string) string {
	return fmt.Sprintf(`{"actions":[%q],"outcome":%q}`, id, outcome)
}
