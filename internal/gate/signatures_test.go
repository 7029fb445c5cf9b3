package gate_test

import (
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/signature"
)

func TestBadSignaturePaysNothing(t *testing.T) {
	g, agent := payables(t)
	id, other := hold(agent, northwind, "100.00", "A1"), hold(agent, contoso, "200.00", "B1")
	elsewhere, err := gatetest.StartPayables(t).As("alice").Log(t.Context())
	check(t, err)

	by := func(key, signer string) client.Signature { return g.Signature(key, g.Statement(signer, id), id) }
	saying := func(edit func(*signature.Statement)) client.Signature {
		s := g.Statement("alice", id)
		edit(s)
		return g.Signature("alice", s, id)
	}
	spoilt := func(edit func(*client.Signature)) client.Signature {
		signed := by("alice", "alice")
		edit(&signed)
		return signed
	}
	resigned := func(key client.Key, namespace string) client.Signature {
		return spoilt(func(s *client.Signature) {
			s.SSH, err = key.Sign(t.Context(), namespace, s.Statement)
			check(t, err)
		})
	}
	untouched := *g.Keys.Signer("alice").(*gatetest.SecurityKey)
	untouched.Untouched = true
	refusal := saying(func(s *signature.Statement) { s.Decision = signature.Refuse })
	alice := g.As("alice")

	cases := []struct {
		name   string
		from   *client.Client
		signed client.Signature
		want   string
	}{
		{"nothing at all", alice, client.Signature{Actions: []string{id}}, "bad_signature"},
		{"no signature", alice, spoilt(func(s *client.Signature) { s.SSH = nil }), "bad_signature not an SSH signature"},
		{"no action", alice, spoilt(func(s *client.Signature) { s.Actions = nil }), "bad_signature does not cover"},
		{"a flipped bit", alice, spoilt(func(s *client.Signature) { s.SSH[len(s.SSH)-20] ^= 1 }), "bad_signature does not verify"},
		{"another statement's signature", alice, spoilt(func(s *client.Signature) { s.SSH = by("alice", "alice").SSH }), "bad_signature does not verify"},
		{"a refusal turned into an approval", alice, spoilt(func(s *client.Signature) {
			turned, err := signature.ParseStatement(refusal.Statement)
			check(t, err)
			turned.Decision = signature.Approve
			s.Statement, s.SSH = turned.Bytes(), refusal.SSH
		}), "bad_signature does not verify"},
		{"a stranger's key", alice, by("mallory", "alice"), "bad_signature not enrolled for alice"},
		{"a colleague's key", alice, by("bob", "alice"), "bad_signature not enrolled for alice"},
		{"a colleague's signature", alice, by("bob", "bob"), "bad_signature another signer"},
		{"a workload's key under a person's token", alice, by("nightly", "alice"), "bad_signature not enrolled for alice"},
		{"expired", alice, saying(func(s *signature.Statement) { s.Expires = g.Now().Unix() - 1 }), "bad_signature expired"},
		{"for another action", alice, g.Signature("alice", g.Statement("alice", other), id), "bad_signature does not cover"},
		{"with an action added", alice, spoilt(func(s *client.Signature) { s.Actions = []string{id, other} }), "bad_signature does not cover"},
		{"with an action left out", alice, g.Signature("alice", g.Statement("alice", id, other), id), "bad_signature does not cover"},
		{"for one action twice", alice, g.Signature("alice", g.Statement("alice", id, id), id, id), "bad_signature twice"},
		{"for another gate", alice, saying(func(s *signature.Statement) {
			check(t, s.Gate.UnmarshalText([]byte(elsewhere.Identity)))
		}), "bad_signature another gate"},
		{"for another history", alice, saying(func(s *signature.Statement) { s.LogRoot = action.Sum(nil) }), "bad_signature not this log's"},
		{"for a longer history", alice, saying(func(s *signature.Statement) { s.LogSize += 1000 }), "bad_signature not this log's"},
		{"for a history before the action", alice, saying(func(s *signature.Statement) { s.LogSize, s.LogRoot = 1, s.Gate }), "bad_signature did not yet hold"},
		{"a sign-in", alice, resigned(client.SignerKey(g.Keys.Signer("alice")), signature.SignInNamespace), "bad_signature does not verify"},
		{"an untouched security key", alice, resigned(client.SignerKey(&untouched), signature.StatementNamespace), "bad_signature does not verify"},
		{"an unmarked key file", g.As("carol"), by("carol", "carol"), "bad_signature plain key file"},
		{"someone who is no signer", g.As("dave"), by("dave", "dave"), "not_permitted not a signer"},
		{"a workload", g.As("nightly"), by("nightly", "nightly"), "not_permitted only a person"},
		{"an agent, with a person's signature", agent.Client, by("alice", "alice"), "not_permitted only a person"},
		{"an agent that a signer started", g.AgentOf("alice", payablesTask).Client, by("alice", "alice"), "not_permitted only a person"},
	}
	before := g.Verify("alice")
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			_, err := c.from.Submit(t.Context(), c.signed)
			wantError(t, err, c.want)
		})
	}
	g.WantPaid()
	if after := g.Verify("alice"); after.Entries-before.Entries != int64(len(cases)) || after.Signatures != before.Signatures || after.Actions[action.Held] != 2 {
		t.Fatalf("%d attempts took the log from %+v to %+v; want one entry each and nothing else", len(cases), before, after)
	}

	// Unspoilt, the same signature pays.
	_, err = alice.Submit(t.Context(), by("alice", "alice"))
	check(t, err)
	g.Await("submitted", "alice", id)
	paidOnly(t, g, northwind+" 100.00")
}

func TestReplayedSignaturePaysNothing(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, "100.00", "A1")
	signed := g.Signature("alice", g.Statement("alice", id), id)
	_, err := g.As("alice").Submit(t.Context(), signed)
	check(t, err)
	g.Await("submitted", "alice", id)
	g.Restart()
	_, err = g.As("alice").Submit(t.Context(), signed)
	wantError(t, err, "bad_signature used already")

	// Not even for the very same request, proposed again.
	g.Govern("alice", "gate.settle", settlement("failed", id))
	signed.Actions = []string{hold(agent, northwind, "100.00", "A1")}
	_, err = g.As("alice").Submit(t.Context(), signed)
	wantError(t, err, "bad_signature does not cover")
	paidOnly(t, g) // the settlement took the file back
}

func TestQuorumCountsPeople(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, large, "A1")
	g.Sign("held", "alice", id)
	for _, key := range []string{"alice", "alice-spare"} {
		_, err := g.TrySign(key, id)
		wantError(t, err, "duplicate counts people")
	}

	// Beside a line that she may sign, her second signature does get into the log.
	small := hold(agent, contoso, "5.00", "B1")
	actions, err := g.TrySign("alice-spare", id, small)
	check(t, err)
	gatetest.Want(t, &actions[0], "held")
	g.WantPaid(contoso + " 5.00")

	g.Restart()
	g.Sign("submitted", "bob", id)
	paidOnly(t, g, contoso+" 5.00", northwind+" "+large)
}

func TestLapsedSignatureLeavesTheQuorum(t *testing.T) {
	g, agent := payables(t)
	id := hold(agent, northwind, large, "A1")
	brief := g.Statement("alice", id)
	brief.Expires = g.Now().Add(time.Hour).Unix()
	_, err := g.As("alice").Submit(t.Context(), g.Signature("alice", brief, id))
	check(t, err)

	g.Advance(2 * time.Hour)
	g.Sign("held", "bob", id)
	g.WantPaid()
	g.Sign("submitted", "alice", id)
	paidOnly(t, g, northwind+" "+large)
}

func TestRunNeedsItsSignerOnEveryLine(t *testing.T) {
	g, agent := payables(t)
	pay := hold(agent, northwind, "100.00", "A1")
	widen := agent.Expect("held", "add_payee", `{"iban":"`+stranger+`","name":"Stranger"}`).ID
	_, err := g.TrySign("bob", pay, widen)
	wantError(t, err, "not_permitted not a signer of add_payee")
	agent.Expect("denied not_on_list", "pay", payment(stranger, "1.00", "S1"))
	paidOnly(t, g)
}
