package gate_test

import (
	"fmt"
	"testing"
	"time"
)

func TestRulesDenyHoldAndFailClosed(t *testing.T) {
	t.Parallel()
	d := startDesk(t, `rules: [{ when: 'args.ticket == "vip"', then: sign }, { when: 'int(args.ticket == "vip" ? "0" : args.ticket) > 9', then: deny, because: too new }]`)
	d.agent.Expect("denied rule too new", "note", `{"ticket":"10"}`)
	d.agent.Expect("denied rule could not be evaluated", "note", `{"ticket":"ten"}`)
	held := d.agent.Expect("held", "note", `{"ticket":"vip"}`)
	d.sentOnly(t, 0)

	d.agent.Expect("succeeded", "note", `{"ticket":"9"}`)
	d.Sign("succeeded", "alice", held.ID)
	d.sentOnly(t, 2)
}

func TestRulesRunAgainAtTheSignature(t *testing.T) {
	closing := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	g, agent := payables(t, "    rules:\n", fmt.Sprintf("    rules:\n      - { when: 'now > timestamp(%q)', then: deny, because: books closed }\n", closing))
	id := hold(agent, northwind, "1.00", "A1")
	g.Advance(2 * time.Hour)
	g.Sign("denied rule books closed", "alice", id)
	paidOnly(t, g)
}

func TestRuleSeesTheNormalSpelling(t *testing.T) {
	g, agent := payables(t, "    rules:\n", "    rules:\n      - { when: 'args.iban == \""+contoso+"\"', then: deny }\n")
	agent.Expect("denied rule", "pay", payment("nl91 abna 0417 1643 00", "1.00", "B1"))
	paidOnly(t, g)
}
