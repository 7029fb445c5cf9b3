//go:build e2e

package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// residentMiB is the process's own memory, without the files that it has mapped.
func (p *replica) residentMiB() int {
	return must(strconv.Atoi(strings.TrimSuffix(p.status("RssAnon"), " kB"))) >> 10
}

// Caches fill during the first half, so the last quarter is compared with the one before it.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak a duration")
	}
	t.Parallel()
	r := newRig(t, setup{replicated: true})
	l := r.startLoadOf(4 * agents)
	const samples = 200
	memory := make([][]int, len(r.replicas))
	for tick := time.Tick(*soak / samples); len(memory[0]) < samples; {
		<-tick
		for i, p := range r.replicas {
			memory[i] = append(memory[i], p.residentMiB())
		}
		r.report(r.checker.inspect(false))
	}
	l.stop()
	for i, readings := range memory {
		var medians []int
		for quarter := range slices.Chunk(readings, samples/4) {
			medians = append(medians, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
		}
		t.Logf("process %d: median MiB in each quarter %v, and at most %d; all: %v", i, medians, slices.Max(readings), readings)
		if medians[3] > medians[2]+medians[2]/10 {
			t.Errorf("the memory of process %d still grows", i)
		}
	}
	r.checkAtRest()
	t.Logf("%d requests; %s", l.answered.Load(), r.checker.summary())
}
