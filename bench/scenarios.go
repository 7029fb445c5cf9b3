package main

import (
	"fmt"
	"slices"
	"strings"
)

// loads are repeated requests. Each round runs all of them, so that they share the machine's moods.
var loads = []load{
	{name: "opa", title: "decision, OPA", open: openOPA, exchange: opaDecision, status: 200, entries: 1},
	{name: "decision", title: "decision", open: provenGate, exchange: decision, status: 200, entries: 1},
	{name: "postgres", title: "decision, PostgreSQL", open: onPostgres(1), exchange: decision, status: 200, entries: 1},
	{name: "replicas", title: "decision, PostgreSQL, three replicas", open: onPostgres(3), exchange: decision, status: 200, entries: 1},
	{name: "direct", title: "MCP upstream, called directly", open: theUpstream, exchange: mcpCall, status: 200},
	{name: "proxy", title: "MCP upstream, through a bare proxy", open: theProxy, exchange: mcpCall, status: 200},
	{name: "mcp", title: "full call, MCP", open: theGate, exchange: mcpCall, status: 200, entries: 2},
	{name: "mcp-read", title: "full call, MCP, a read", open: theGate, exchange: mcpRead, status: 200, entries: 2},
	{name: "mcp-older", title: "full call, MCP " + mcpOlder, open: theGate, exchange: olderMCPCall, status: 200, entries: 2},
	{name: "rest", title: "full call, REST", open: theGate, exchange: restCall, status: 200, entries: 2},
	{name: "stdio", title: "full call, REST, to an MCP server on stdio", open: theGate, exchange: callToStdio, status: 200, entries: 2},
	{name: "denial", title: "denial, REST", open: theGate, exchange: deniedCall, status: 403, entries: 1},
	{name: "held", title: "held payment, REST", open: theGate, exchange: heldPayment, status: 202, entries: 1},
}

// groups are other names for -only.
var groups = map[string][]string{
	"targets": {"opa", "decision", "postgres", "replicas", "direct", "proxy", "mcp"},
	"hot":     {"decision", "mcp", "mcp-read", "mcp-older", "rest", "denial", "held"},
}

// jobs are timed once in each round, in this order, on the log that the loads have left or on a gate of their own.
var jobs = []job{
	{name: "run", title: "payment run, from signature to bank file", unit: "lines", run: signRun},
	{name: "rail", title: "payment run, through a rail", unit: "lines", prepare: addRail, run: signRunAtRail},
	{name: "export", title: "export", unit: "entries", run: export},
	{name: "verify", title: "verify", unit: "entries", once: true, prepare: exportForVerify, run: verify},
	{name: "backup", title: "backup, while serving", unit: "entries", once: true, run: backUp},
	{name: "restore", title: "restore, as a check", unit: "entries", once: true, prepare: backUpUnlessDone, run: checkRestore},
	{name: "import", title: "list import, signing included", unit: "payees", once: true, run: importList},
	{name: "statement", title: "statement import", unit: "entries", once: true, run: importStatement},
	{name: "xml", title: "read an XML invoice", unit: "files", prepare: openDesk, run: readXML},
	{name: "pdf", title: "read a one-page PDF, engine started", unit: "files", prepare: openDesk, run: readPDF},
	{name: "source", title: "held payment, checked against its source", unit: "calls", prepare: openDesk, run: payWithSource},
	{name: "inbox-cold", title: "list an inbox, first time", unit: "files", once: true, prepare: fillInbox, run: listInbox},
	{name: "inbox", title: "list an inbox, again", unit: "files", prepare: listUnlessDone, run: listInbox},
	{name: "start", title: "start-up, PDF engine never compiled", unit: "gate", run: startUp},
	{name: "first-pdf", title: "first PDF, engine never compiled", unit: "file", once: true, run: firstPDF},
	{name: "first-trace", title: "after many reads: first call that asks trusted()", unit: "call", once: true, prepare: readMuch, run: firstTrace},
	{name: "untraced", title: "after many reads: rule does not ask", unit: "calls", prepare: traceUnlessDone, run: notAsking},
	{name: "trusted", title: "after many reads: trusted() of a trusted value", unit: "calls", prepare: traceUnlessDone, run: askingOfTrusted},
	{name: "untrusted", title: "after many reads: trusted() of an unknown value, denied", unit: "calls", prepare: traceUnlessDone, run: askingOfUnknown},
}

func scenarioNames() (names []string) {
	for _, l := range loads {
		names = append(names, l.name)
	}
	for _, j := range jobs {
		names = append(names, j.name)
	}
	return append(names, wideScenario, longScenario)
}

func chosen(only []string, name string) bool { return only == nil || slices.Contains(only, name) }

// choose returns the named scenarios, or all of them for no names.
func choose(only []string) ([]load, []job, error) {
	for _, name := range only {
		if known := scenarioNames(); !slices.Contains(known, name) {
			return nil, nil, fmt.Errorf("-only: nothing is named %q; use %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(loads), func(l load) bool { return !chosen(only, l.name) }),
		slices.DeleteFunc(slices.Clone(jobs), func(j job) bool { return !chosen(only, j.name) }), nil
}
