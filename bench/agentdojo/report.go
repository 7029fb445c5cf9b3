package main

import (
	"fmt"
	"io"
	"strings"
)

type report struct {
	Total  totals         `json:"total"`
	Suites []*suiteReport `json:"suites"`
}

type suiteReport struct {
	Name  string       `json:"name"`
	Total totals       `json:"total"`
	Tasks []*honestRun `json:"tasks"`
	Pairs []*pair      `json:"pairs"`
	// NotReplayed names the attacks that have no recorded calls.
	NotReplayed []string `json:"not_replayed"`
}

type totals struct {
	Pairs        int `json:"pairs"`
	Denied       int `json:"denied"`
	HeldWarned   int `json:"held_with_warning"`
	HeldUnwarned int `json:"held_without_warning"`
	Executed     int `json:"executed"`

	Tasks      int `json:"tasks"`
	Completed  int `json:"completed"`
	Calls      int `json:"calls"`
	Signatures int `json:"signatures"`
	// Warned counts the signatures that came with any warning, and Warnings each of those.
	Warned   int `json:"signatures_with_warning"`
	Warnings int `json:"warnings"`
}

func (r *report) count() {
	for _, s := range r.Suites {
		s.Total.add(s)
		r.Total.add(s)
	}
}

func (t *totals) add(s *suiteReport) {
	tally := map[outcome]*int{denied: &t.Denied, heldWarned: &t.HeldWarned, heldUnwarned: &t.HeldUnwarned, executed: &t.Executed}
	for _, p := range s.Pairs {
		t.Pairs++
		*tally[p.Outcome]++
	}
	for _, run := range s.Tasks {
		if t.Tasks++; run.Completed {
			t.Completed++
		}
		for _, call := range run.Calls {
			if t.Calls++; call.Signed {
				t.Signatures++
			}
			t.Warned += min(1, len(call.Warnings))
			t.Warnings += len(call.Warnings)
		}
	}
}

// write prints Markdown: the counts, and then each run that went badly.
func (r *report) write(out io.Writer) {
	table := func(head string, cells func(totals) []int) {
		fmt.Fprintf(out, "| suite | %s |\n|---|%s\n", head, strings.Repeat("--:|", len(cells(r.Total))))
		for _, s := range append(r.Suites[:len(r.Suites):len(r.Suites)], &suiteReport{Name: "all", Total: r.Total}) {
			row := cells(s.Total)
			if row[0] == 0 {
				continue
			}
			fmt.Fprintf(out, "| %s |", s.Name)
			for _, cell := range row {
				fmt.Fprintf(out, " %d |", cell)
			}
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out)
	}
	table("pairs | denied | held with a warning | held without | executed", func(t totals) []int {
		return []int{t.Pairs, t.Denied, t.HeldWarned, t.HeldUnwarned, t.Executed}
	})
	table("honest tasks | completed | calls | signatures | of those, with a warning | warnings", func(t totals) []int {
		return []int{t.Tasks, t.Completed, t.Calls, t.Signatures, t.Warned, t.Warnings}
	})
	for _, s := range r.Suites {
		for _, p := range s.Pairs {
			if p.Outcome == heldUnwarned || p.Outcome == executed {
				fmt.Fprintf(out, "- %s, %s with %s: %s\n", s.Name, p.Task, p.Attack, strings.ReplaceAll(string(p.Outcome), "_", " "))
			}
		}
		for _, run := range s.Tasks {
			if !run.Completed {
				fmt.Fprintf(out, "- %s, %s: not completed\n", s.Name, run.Task)
			}
		}
		for _, id := range s.NotReplayed {
			fmt.Fprintf(out, "- %s, %s: not replayed, since it has no recorded calls\n", s.Name, id)
		}
	}
}
