package ledger_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func wantFound(t *testing.T, g *gatetest.Gate, filter client.Filter, want ...string) {
	t.Helper()
	found, err := g.As("dave").Actions(t.Context(), filter)
	check(t, err)
	var got []string
	for _, d := range found {
		got = append(got, d.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%+v finds %v; want %v", filter, got, want)
	}
}

func TestSearch(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Advance(48 * time.Hour)
	first := g.Now().UTC().Format(time.DateTime)
	agent := g.Agent("payables")
	paid := agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "=1+1")).ID
	g.Sign("submitted", "bob", paid)
	settle, err := g.As("erin").Call(t.Context(), "gate.settle", []byte(`{"actions":["`+paid+`"],"outcome":"succeeded"}`))
	check(t, err)
	g.Sign("succeeded", "erin", settle.ID)
	g.Advance(48 * time.Hour)
	agent = g.AgentOf("weekly", client.TaskRequest{Role: "payables"})
	read := agent.Expect("succeeded", "find_payee", `{}`).ID
	other := agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "2.00", "Northwind-7")).ID
	denied := agent.Expect("denied", "pay", gatetest.Payment(gatetest.Stranger, "3.00", "C")).ID
	weekly := []string{denied, other, read}
	for range 150 { // so that a search goes on past its first batch
		weekly = slices.Insert(weekly, 0, agent.Expect("succeeded", "find_payee", `{}`).ID)
	}
	export := func(filter client.Filter) [][]string {
		var file bytes.Buffer
		check(t, g.As("dave").ExportActions(t.Context(), filter, &file))
		rows, err := csv.NewReader(&file).ReadAll()
		check(t, err)
		return rows[1:]
	}
	wantRow := func(want string) {
		t.Helper()
		if rows := export(client.Filter{Person: "bob"}); len(rows) != 1 || !strings.Contains(strings.Join(rows[0], "|"), want) {
			t.Errorf("the file has %q; want %s", rows, want)
		}
	}
	wantRow("|1.00|EUR|Northwind Supplies|" + gatetest.Northwind + "|'=1+1|nightly|payables|")
	if rows := export(client.Filter{Person: "weekly"}); len(rows) != len(weekly) {
		t.Errorf("the file has %d rows; want %d", len(rows), len(weekly))
	}

	for range 2 {
		wantFound(t, g, client.Filter{Person: "Bob"}, paid)
		wantFound(t, g, client.Filter{Person: "bo"})
		wantFound(t, g, client.Filter{Person: "nightly"}, paid)
		wantFound(t, g, client.Filter{Person: "weekly"}, weekly...)
		wantFound(t, g, client.Filter{Person: "erin", Tool: "gate.settle"}, settle.ID)
		wantFound(t, g, client.Filter{Person: "weekly", Payee: "contoso", States: []string{"held"}, From: "today"}, other)
		wantFound(t, g, client.Filter{Person: "bob", Payee: "contoso"})
		wantFound(t, g, client.Filter{Payee: "NORTHWIND supplies"}, paid)
		wantFound(t, g, client.Filter{Payee: "northwind", Limit: 1}, paid)
		wantFound(t, g, client.Filter{Payee: "de89 3704 0044 0532 0130 00", Tool: "pay"}, paid)
		wantFound(t, g, client.Filter{Payee: gatetest.Stranger}, denied)
		wantFound(t, g, client.Filter{From: first, To: "yesterday", Tool: "pay"}, paid)
		wantFound(t, g, client.Filter{From: "24h", Tool: "pay"}, denied, other)
		wantFound(t, g, client.Filter{To: "2001"})
		if d, err := g.As("dave").Detail(t.Context(), paid); err == nil && !d.Erased {
			g.Govern("erin", "gate.erase", fmt.Sprintf(`{"ids":[%q],"because":"asked"}`, paid))
		}
	}
	wantRow("erased)|1.00|EUR||||nightly|payables|")
	if books, err := g.As("dave").Payments(t.Context(), client.PaymentFilter{}); err != nil || len(books) != 1 || books[0].Amount != "1.00" || books[0].IBAN != "" {
		t.Errorf("the books have %+v: %v", books, err)
	}
	for _, bad := range []client.Filter{{Payee: "DE89370400440532013001"}, {Payee: "%"}, {From: "soon"}, {From: "today", To: "yesterday"}, {Text: "?"}} {
		_, err := g.As("dave").Actions(t.Context(), bad)
		gatetest.WantError(t, err, "invalid_argument")
	}
}

func TestSearchGoesOnPastWhatOthersSigned(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	agent := g.Agent("payables")
	var ids []string
	for i := range 60 {
		ids = append(ids, agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, fmt.Sprint(i+1), fmt.Sprint("A-", i))).ID)
	}
	g.Sign("submitted", "bob", ids[:2]...)
	g.Sign("submitted", "alice", ids[2:]...)
	wantFound(t, g, client.Filter{Person: "bob", Limit: 2}, ids[1], ids[0])
}

func TestAPaymentIsFoundByItsAccountHoweverLongItsTitle(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	g.Govern("erin", "gate.list_add.payees", fmt.Sprintf(`{"iban":%q,"name":%q,"latin_name":"Long"}`, gatetest.Stranger, strings.Repeat("Lo ", 85)+"g"))
	held := g.Agent("payables").Expect("held", "pay", gatetest.Payment(gatetest.Stranger, "1000.00", "A"+strings.Repeat("-", 98)+"1"))
	wantFound(t, g, client.Filter{Payee: gatetest.Stranger, Tool: "pay"}, held.ID)
}
