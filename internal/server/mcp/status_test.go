package mcp_test

import (
	"sync"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestStatusWaitsForTheSignature(t *testing.T) {
	eachVersion(t, func(t *testing.T, f *fixture, version string) {
		id := f.agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")).ID
		f.send(t, call(version, "action_status", `{"id":"`+id+`"}`)).says(t, false, "Nothing has run")

		var signing sync.WaitGroup
		defer signing.Wait()
		signing.Go(func() {
			if _, err := f.TrySign("alice", id); err != nil {
				t.Error(err)
			}
		})
		got := f.send(t, call(version, "action_status", `{"id":"`+id+`","wait_seconds":45}`)).says(t, false, "Do not send it again")
		gatetest.Want(t, got, "submitted")
	})
}

func TestStatusAcrossTasks(t *testing.T) {
	t.Parallel()
	f := start(t)
	id := f.agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "A-1")).ID
	ask := func(agent *gatetest.Agent) *reply {
		p := call(newest, "action_status", `{"id":"`+id+`"}`)
		p.token = agent.Grant.Token
		return f.send(t, p)
	}
	ask(f.Agent("payables")).says(t, false, "Held")
	for _, other := range []*gatetest.Agent{
		f.Agent("reader"),
		f.AgentOf("weekly", client.TaskRequest{Role: "payables"}),
		f.AgentOf("nightly", client.TaskRequest{Role: "payables", Bindings: map[string]string{"week": "2"}}),
	} {
		if got := ask(other).says(t, true, "there is no action"); got.State != "" {
			t.Errorf("another task learnt %+v", got)
		}
	}
}

func TestStatusHasAClosedContract(t *testing.T) {
	t.Parallel()
	f := start(t)
	for arguments, words := range map[string]string{
		`{}`:                           "id",
		`{"id":"seven"}`:               "26 letters",
		`{"id":"a","id":"b"}`:          "duplicate key",
		`{"id":"a","wait":1}`:          "wait",
		`{"id":"a","wait_seconds":46}`: "45",
	} {
		f.send(t, call(newest, "action_status", arguments)).says(t, true, words)
	}
}
