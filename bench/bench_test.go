package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	exitIfPeer()
	os.Exit(m.Run())
}

func TestEveryScenarioRunsAndIsReported(t *testing.T) {
	tiny := options{
		duration: time.Millisecond, rounds: 1, database: os.Getenv("COUNTERSIGN_TEST_DATABASE"),
		size: size{tasks: 2, tools: 3, payees: 5, runLines: 3, held: 4, imported: 6, calls: 2, statement: 7, inbox: 11, reads: 20},
	}
	var out strings.Builder
	if err := run(t.Context(), tiny, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	want := []string{"throughput / proxy's", "console page, with 4 actions held", "to sign", "people"}
	for _, l := range loads {
		want = append(want, l.title)
	}
	for _, j := range jobs {
		want = append(want, j.title)
	}
	for _, cell := range want {
		if !strings.Contains(out.String(), "| "+cell+" |") {
			t.Errorf("the report has no %q:\n%s", cell, out.String())
		}
	}
}
