package main

import (
	"fmt"
	"time"
)

// busy is the number of connections at which the targets hold, unless one says otherwise.
const busy = 64

// A target compares two loads of one run.
type target struct {
	work, beside, goal string
	ours, theirs       string
	connections        int
	judge              func(ours, theirs *series, fsync time.Duration) (figure string, met bool)
}

var targets = []target{
	{"decision, fsynced", "OPA, unsynced", "2× the throughput", "decision", "opa", busy, throughputOf(2)},
	{"decision, fsynced", "OPA, unsynced", "0.5× the p99", "decision", "opa", busy, halfTheP99},
	{"full MCP call", "a bare reverse proxy", "0.8× the throughput", "mcp", "proxy", busy, throughputOf(0.8)},
	{"full MCP call, 1 connection", "the upstream itself", "adds two fsyncs and 0.3 ms", "mcp", "direct", 1, addsTwoFsyncs},
	{"decision, PostgreSQL", "SQLite", "0.5× the throughput", "postgres", "decision", busy, throughputOf(0.5)},
	{"decision, three replicas", "one replica", "0.7× the throughput", "replicas", "postgres", busy, throughputOf(0.7)},
	{"decision, long log", "an empty log", "0.8× the throughput", "long-decision", "empty-decision", busy, throughputOf(0.8)},
	{"full call, long log", "an empty log", "0.8× the throughput", "long-rest", "empty-rest", busy, throughputOf(0.8)},
}

func throughputOf(least float64) func(ours, theirs *series, _ time.Duration) (string, bool) {
	return func(ours, theirs *series, _ time.Duration) (string, bool) {
		ratio := ours.perSecond() / theirs.perSecond()
		return fmt.Sprintf("%.2f×", ratio), ratio >= least
	}
}

func halfTheP99(ours, theirs *series, _ time.Duration) (string, bool) {
	ratio := ms(ours.p99()) / ms(theirs.p99())
	return fmt.Sprintf("%.2f×", ratio), ratio <= 0.5
}

func addsTwoFsyncs(ours, theirs *series, fsync time.Duration) (string, bool) {
	added, allowed := ours.p50()-theirs.p50(), 2*fsync+300*time.Microsecond
	return fmt.Sprintf("%.2f of %.2f ms", ms(added), ms(allowed)), added <= allowed
}

func targetRow(work, beside, goal, figure string, met bool) string {
	verdict := "**not met**"
	if met {
		verdict = "met"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", work, beside, goal, figure, verdict)
}

// targetRows has the targets of which both loads were measured.
func (r *report) targetRows() (rows []string) {
	for _, t := range targets {
		ours, theirs := r.find(t.ours, t.connections), r.find(t.theirs, t.connections)
		if ours != nil && theirs != nil && (!r.allOnPostgres || t.ours != "postgres") {
			figure, met := t.judge(ours, theirs, r.fsync)
			rows = append(rows, targetRow(t.work, t.beside, t.goal, figure, met))
		}
	}
	if l := r.long; l != nil {
		rows = append(rows, targetRow(english.Sprintf("start-up after a kill, %d entries", l.entries), fmt.Sprintf("an empty log, %.0f ms", ms(l.emptyStart)), "under 2 s",
			english.Sprintf("%.0f ms, %.2f×", ms(l.start), ms(l.start)/ms(l.emptyStart)), l.start < 2*time.Second))
	}
	return rows
}
