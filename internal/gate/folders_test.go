package gate_test

import (
	"fmt"
	"os"
	"testing"
)

func TestFolderThatHasGoneIsNotMadeAgain(t *testing.T) {
	g, agent := payables(t)
	var notes int
	if check(t, g.DB().QueryRow(`SELECT count(*) FROM notes WHERE name = 'folders'`).Scan(&notes)); notes != 1 {
		t.Fatal("the gate serves before its folders are noted")
	}
	g.Sign("submitted", "alice", hold(agent, northwind, "1.00", "A1"))
	g.Stop()
	folders := []string{"inbox", "outbox", "outbox.staging"}
	check(t, os.Mkdir(g.Path("moved"), 0o700))
	for _, folder := range folders {
		check(t, os.Rename(g.Path(folder), g.Path("moved", folder)))
	}
	g.Restart()
	agent.Expect("failed", "list_invoices", `{}`)
	g.Sign("failed upstream nothing was sent", "alice", hold(agent, northwind, "2.00", "A2"))
	for _, folder := range folders {
		if _, err := os.Stat(g.Path(folder)); err == nil {
			t.Errorf("%s was made again", folder)
		}
	}

	check(t, os.Rename(g.Path("moved", "inbox"), g.Path("inbox")))
	agent.Expect("succeeded", "list_invoices", `{}`)
	move, err := g.As("alice").Call(t.Context(), "gate.apply", fmt.Appendf(nil, `{"config":%q}`, edited(t, g, "outbox: outbox", "outbox: moved/outbox").Stored))
	check(t, err)
	g.Sign("held", "alice", move.ID)
	g.Sign("succeeded", "bob", move.ID)
	g.Sign("submitted", "alice", hold(agent, northwind, "2.00", "A2"))
	if files, err := os.ReadDir(g.Path("moved", "outbox")); len(files) != 2 {
		t.Errorf("the moved outbox has %v, %v; want both bank files", files, err)
	}
}
