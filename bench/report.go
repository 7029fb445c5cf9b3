package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

type report struct {
	options
	fsync   time.Duration
	peakMiB int
	loads   []series
	jobs    []timings
	wide    *wideResult
	long    *longLog
}

// english groups thousands.
var english = message.NewPrinter(language.English)

func (r *report) write(w io.Writer) {
	programs := []string{runtime.Version()}
	for _, s := range r.loads {
		if s.version != "" && !slices.Contains(programs, s.version) {
			programs = append(programs, s.version)
		}
	}
	english.Fprintf(w, "%s, %d cores, %s/%s, %s. Appending 4 KiB with fsync takes %.3f ms.\n",
		cmp.Or(processorName(), "Unknown processor"), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, strings.Join(programs, ", "), ms(r.fsync))
	english.Fprintf(w, "%d tasks, %d tools of each kind, %d list entries. Medians of %d × %s.", r.size.tasks, r.size.tools, r.size.payees, r.rounds, r.duration)
	if r.allOnPostgres {
		fmt.Fprint(w, " Every log is on PostgreSQL.")
	}
	if r.peakMiB > 0 {
		english.Fprintf(w, " The gate's memory peaked at %d MiB.", r.peakMiB)
	}
	fmt.Fprintln(w)
	table(w, "| work | beside | target | measured | |\n|---|---|---|--:|---|", r.targetRows())
	table(w, "| work | connections | requests/s | min–max | p50 ms | p99 ms | CPU µs/request | resident MiB |\n|---|--:|--:|--:|--:|--:|--:|--:|", r.loadRows())
	table(w, "| work | connections | allocations/request | KiB/request |\n|---|--:|--:|--:|", r.allocationRows())
	table(w, "| work | size | ms | ms each | per second | CPU ms | peak MiB |\n|---|--:|--:|--:|--:|--:|--:|", r.jobRows())
	if r.wide != nil {
		r.wide.write(w)
	}
}

func table(w io.Writer, head string, rows []string) {
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n%s\n%s\n", head, strings.Join(rows, "\n"))
	}
}

// known shows a dash for what the system does not tell.
func known(figure float64) string {
	if figure == 0 {
		return "–"
	}
	return english.Sprintf("%.0f", figure)
}

func (r *report) loadRows() (rows []string) {
	for _, s := range r.loads {
		rates := sorted(s.samples, func(s sample) float64 { return s.perSecond })
		rows = append(rows, english.Sprintf("| %s | %d | %.0f | %.0f–%.0f | %.2f | %.2f | %s | %s |", s.title, s.connections,
			s.perSecond(), rates[0], rates[len(rates)-1], ms(s.p50()), ms(s.p99()),
			known(median(s.samples, func(s sample) float64 { return ms(s.cpu) * 1000 })),
			known(median(s.samples, func(s sample) float64 { return float64(s.residentMiB) }))))
	}
	return rows
}

func (r *report) allocationRows() (rows []string) {
	for _, s := range r.loads {
		if count := median(s.samples, func(s sample) float64 { return s.allocations }); count > 0 {
			rows = append(rows, english.Sprintf("| %s | %d | %.0f | %.1f |", s.title, s.connections, count, median(s.samples, func(s sample) float64 { return s.allocatedKiB })))
		}
	}
	return rows
}

func (r *report) jobRows() (rows []string) {
	for _, j := range r.jobs {
		count, took := j.rounds[0].count, median(j.rounds, func(t timing) time.Duration { return t.took })
		rows = append(rows, english.Sprintf("| %s | %d %s | %.0f | %.2f | %.0f | %s | %s |", j.title, count, j.unit, ms(took), ms(took)/float64(count), float64(count)/took.Seconds(),
			known(median(j.rounds, func(t timing) float64 { return ms(t.cpu) })), known(float64(j.rounds[0].peakMiB))))
	}
	return rows
}

func (r *report) find(name string, connections int) *series {
	if i := slices.IndexFunc(r.loads, func(s series) bool { return s.name == name && s.connections == connections }); i >= 0 {
		return &r.loads[i]
	}
	return nil
}

func (s *series) perSecond() float64 {
	return median(s.samples, func(s sample) float64 { return s.perSecond })
}

func (s *series) p50() time.Duration {
	return median(s.samples, func(s sample) time.Duration { return s.p50 })
}

func (s *series) p99() time.Duration {
	return median(s.samples, func(s sample) time.Duration { return s.p99 })
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func median[T any, V time.Duration | float64](items []T, value func(T) V) V {
	values := sorted(items, value)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func sorted[T any, V cmp.Ordered](items []T, value func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values
}
