package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	exitIfPeer()
	os.Exit(m.Run())
}

func tiny(only ...string) options {
	few := holdings{tools: 2, payees: 9, tasks: 3, window: 1, runs: 2, runLines: 2, held: 3, reads: 4, resultKiB: 1}
	return options{
		duration: time.Millisecond, rounds: 1, connections: []int{1, busy}, only: only, opa: "opa",
		size:    size{tasks: 2, tools: 3, payees: 5, runLines: 3, imported: 6, calls: 2, statement: 7, inbox: 11, reads: 20, entries: 100},
		estates: [2]holdings{few, few},
	}
}

func expectCells(t *testing.T, o options, want ...string) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), o, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	for _, l := range loads {
		if chosen(o.only, l.name) {
			want = append(want, l.title)
		}
	}
	for _, j := range jobs {
		if chosen(o.only, j.name) {
			want = append(want, j.title)
		}
	}
	for _, cell := range want {
		if !strings.Contains(out.String(), "| "+cell+" |") {
			t.Errorf("the report has no %q:\n%s", cell, out.String())
		}
	}
}

func TestTargetsAreJudgedAtTheirBounds(t *testing.T) {
	measured := func(name string, connections int, s sample) series {
		return series{load: load{name: name}, connections: connections, samples: []sample{s}}
	}
	r := report{fsync: 100 * time.Microsecond, loads: []series{
		measured("opa", busy, sample{perSecond: 100, p99: 10 * time.Millisecond}), measured("decision", busy, sample{perSecond: 200, p99: 6 * time.Millisecond}),
		measured("proxy", busy, sample{perSecond: 100}), measured("mcp", busy, sample{perSecond: 79}),
		measured("direct", 1, sample{p50: 50 * time.Microsecond}), measured("mcp", 1, sample{p50: 550 * time.Microsecond}),
	}}
	want, rows := []string{"| 2.00× | met |", "| 0.60× | **not met** |", "| 0.79× | **not met** |", "| 0.50 of 0.50 ms | met |"}, r.targetRows()
	if !slices.EqualFunc(rows, want, strings.HasSuffix) {
		t.Errorf("the rows are %q; want them to end in %q", rows, want)
	}
}
