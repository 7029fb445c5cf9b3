package gate_test

import (
	"os"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// rotationBeside proposes a rotation while the replica that it returns is stopped.
func rotationBeside(t *testing.T, g *gatetest.Gate) (r *gatetest.Gate, rotation string) {
	t.Helper()
	r = g.Replica()
	r.Stop()
	eventually(t, "the gate was alone", func() bool {
		made, err := g.As("alice").RotateKeys(t.Context())
		if err == nil {
			rotation = made.ID
		}
		return err == nil
	})
	return r, rotation
}

func giveKeys(t *testing.T, from, to *gatetest.Gate) {
	t.Helper()
	keys, err := os.ReadFile(datadir.KeysPath(from.Options.Data))
	check(t, err)
	check(t, os.WriteFile(datadir.KeysPath(to.Options.Data), keys, 0o600))
}

func TestRotationReachesEveryReplicaAtOnce(t *testing.T) {
	g, agent := payables(t)
	r, rotation := rotationBeside(t, g)
	giveKeys(t, g, r)
	r.Restart()
	_, err := r.Core().Authenticate(agent.Grant.Token)
	check(t, err)
	g.Sign("succeeded", "alice", rotation)
	_, err = r.Core().Authenticate(agent.Grant.Token)
	wantCode(t, err, action.Unauthenticated)
	at(t, r, g.Agent("payables")).Expect("succeeded", "list_invoices", `{}`)
}

// A refusal of its token would make an agent give up, though another replica would serve it.
func TestReplicaWithoutTheNewKeysIsOnlyUnavailable(t *testing.T) {
	g, old := payables(t)
	r, rotation := rotationBeside(t, g)
	r.Restart()
	g.Sign("succeeded", "alice", rotation)
	fresh := at(t, r, g.Agent("payables"))
	for _, agent := range []*gatetest.Agent{fresh, at(t, r, old)} {
		_, err := agent.Call(t.Context(), "list_invoices", []byte(`{}`))
		wantError(t, err, "unavailable")
	}
	session, err := g.SessionToken(g.Enrol("alice", gatetest.NewPasskey(g.Origin), "erin", "alice"))
	check(t, err)
	_, err = r.Core().Session(t.Context(), session)
	wantCode(t, err, action.Unavailable)
	wantCode(t, r.Core().Ready(t.Context()), action.Unavailable)

	r.Stop()
	giveKeys(t, g, r)
	r.Restart()
	fresh.Expect("succeeded", "list_invoices", `{}`)
}
