package gate_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
)

func TestBadCallIsDeniedAndRecorded(t *testing.T) {
	g, agent := payables(t)
	good := payment(northwind, "1.00", "A1")
	with := func(member string) string { return strings.Replace(good, "{", "{"+member+",", 1) }
	cases := []struct{ tool, arguments, want string }{
		{"pay", payment(northwind, "2,350", "A1"), "invalid_argument has a comma"},
		{"pay", payment(northwind, "1e3", "A1"), "invalid_argument not a plain decimal"},
		{"pay", payment(northwind, "-5", "A1"), "invalid_argument is negative"},
		{"pay", payment(northwind, "0", "A1"), "invalid_argument is zero"},
		{"pay", payment(northwind, "1.005", "A1"), "invalid_argument has 3 decimals"},
		{"pay", payment(northwind, "99999999999999999999", "A1"), "invalid_argument too large"},
		{"pay", strings.Replace(good, `"1.00"`, `1.00`, 1), "invalid_argument amount"},
		{"pay", strings.Replace(good, `EUR`, `USD`, 1), "invalid_argument EUR"},
		{"pay", payment("DE89370400440532013001", "1.00", "A1"), "invalid_argument iban"},
		{"pay", payment(northwind, "1.00", "--"), "invalid_argument invoice"},
		{"pay", with(`"name":"Mallory"`), "unexpected_field name"},
		{"pay", with(`"IBAN":"` + stranger + `"`), "unexpected_field IBAN"},
		{"pay", with(`"iban":"` + stranger + `"`), "malformed_request"},
		{"pay", good + good, "malformed_request"},
		// These would break a log that stored them as they came.
		{"pay", "{\n\t\"iban\" : \"\\u0000\\n\"\n}\n", "invalid_argument"},
		{"pay", "{\"iban\":\"\xff\"}", "malformed_request"},
		{"pay", `{"iban":"\ud800"}`, "malformed_request"},
		{"pay", strings.Repeat("[", 20000), ""},
		{"\xff\x00\n", "null", "not_permitted"},
		{"gate.list_add.payees", account(stranger), "not_permitted"},
	}
	for _, c := range cases {
		agent.Expect("denied "+c.want, c.tool, c.arguments)
	}
	g.WantPaid()
	g.Restart()
	if got := g.Verify("alice").Actions[action.Denied]; got != len(cases) {
		t.Fatalf("the log has %d denials; want %d", got, len(cases))
	}
}

func TestIBANIsTheSameWithSpacesOrInLowerCase(t *testing.T) {
	g, agent := payables(t)
	g.Sign("submitted", "alice", hold(agent, "DE89 3704 0044 0532 0130 00", "1.00", "A1"), hold(agent, strings.ToLower(contoso), "2.00", "B1"))
	paidOnly(t, g, northwind+" 1.00, "+contoso+" 2.00")
}

func TestAgentHasOnlyItsRolesTools(t *testing.T) {
	g, _ := payables(t)
	reader := g.Agent("reader")
	tools, err := reader.Tools(t.Context())
	if check(t, err); len(tools) != 1 || tools[0].Name != "list_invoices" {
		t.Fatalf("a reader has %+v", tools)
	}
	// A tool of another role looks just like one that does not exist.
	reader.Expect(`denied not_permitted you have no tool named "pay"`, "pay", payment(northwind, "1.00", "A1"))
	reader.Expect(`denied not_permitted you have no tool named "yap"`, "yap", `{}`)
	for _, name := range []string{"alice", "nightly"} {
		propose(t, g, "denied not_permitted", name, "pay", payment(northwind, "1.00", "A1"))
	}
	paidOnly(t, g)
}
