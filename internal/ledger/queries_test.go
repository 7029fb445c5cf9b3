package ledger_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// These reach each query that only a listing uses, since the two databases type parameters differently.

func TestActionsAreListedByStateAndTask(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	one, two := g.Agent("payables"), g.Agent("payables")
	read := one.Expect("succeeded", "find_payee", `{}`).ID
	held := one.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "1.00", "A1")).ID
	denied := two.Expect("denied", "pay", `{}`).ID
	for _, c := range []struct {
		filter client.Filter
		want   []string
	}{
		{client.Filter{Limit: 2}, []string{denied, held}},
		{client.Filter{Task: one.Grant.ID}, []string{held, read}},
		{client.Filter{States: []string{client.Held, client.Denied}}, []string{denied, held}},
		{client.Filter{States: []string{client.Succeeded}, Task: one.Grant.ID}, []string{read}},
		{client.Filter{States: []string{client.Unknown}}, nil},
	} {
		found, err := g.As("alice").Actions(t.Context(), c.filter)
		check(t, err)
		var got []string
		for _, d := range found {
			got = append(got, d.ID)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v lists %v; want %v", c.filter, got, c.want)
		}
	}
	detail, err := g.As("alice").Detail(t.Context(), held)
	if check(t, err); len(detail.Sources) != 1 || detail.Sources[0].ID != read {
		t.Errorf("the sources are %+v; want %s", detail.Sources, read)
	}
}

// The log is filed many times on the way, so each listing meets that boundary at another place.
func TestATasksActionsAreListedWhetherOrNotTheyAreFiled(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	one, other := g.Agent("payables"), g.Agent("payables")
	var made []string
	for i := range 40 {
		made = slices.Insert(made, 0, one.Expect("succeeded", "find_payee", `{}`).ID)
		if i%3 == 0 {
			other.Expect("succeeded", "find_payee", `{}`)
		}
		for _, limit := range []int{3, 100} {
			found, err := g.As("alice").Actions(t.Context(), client.Filter{Task: one.Grant.ID, Limit: limit})
			check(t, err)
			if !slices.EqualFunc(found, made[:min(limit, len(made))], func(d client.Detail, id string) bool { return d.ID == id }) {
				t.Fatalf("of %d actions, with a limit of %d, it lists %d or the wrong ones", len(made), limit, len(found))
			}
		}
	}
	var filed int
	if check(t, g.DB().QueryRow(`SELECT count(*) FROM task_actions`).Scan(&filed)); filed < len(made) {
		t.Errorf("only %d actions have been filed", filed)
	}
}

func TestTasksAreListedByStarterAndEnd(t *testing.T) {
	t.Parallel()
	g := gatetest.Start(t, gatetest.Payables)
	g.Agent("reader")
	g.Agent("payables")
	g.AgentOf("weekly", client.TaskRequest{Role: "payables"})
	g.Advance(30 * time.Minute)
	for _, c := range []struct {
		who   string
		ended bool
		want  int
	}{{"alice", true, 3}, {"alice", false, 2}, {"nightly", true, 2}, {"nightly", false, 1}} {
		tasks, err := g.As(c.who).Tasks(t.Context(), c.ended)
		if check(t, err); len(tasks) != c.want {
			t.Errorf("%+v lists %d tasks", c, len(tasks))
		}
	}
}

func TestListsAreSearched(t *testing.T) {
	t.Parallel()
	g := gatetest.StartPayables(t)
	entries, err := g.As("alice").List(t.Context(), "payees")
	if check(t, err); len(entries) != 2 || entries[0].Key != gatetest.Northwind {
		t.Errorf("the list is %+v", entries)
	}
	agent := g.Agent("payables")
	for arguments, want := range map[string]int{`{}`: 2, `{"name":"WIND sup"}`: 1, `{"name":"c%o_s"}`: 0, `{"iban":"` + gatetest.Contoso + `"}`: 1} {
		if result := string(agent.Expect("succeeded", "find_payee", arguments).Result); strings.Count(result, `"iban"`) != want {
			t.Errorf("%s finds %s; want %d entries", arguments, result, want)
		}
	}
}
