// Command bench measures the real countersign binary on loopback, and prints
// Markdown tables. It fails on a wrong answer, or on a log that did not grow to match.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// A run ends before its tasks' tokens do.
const (
	longestLoad = 10 * time.Minute
	longestRun  = 14 * time.Minute
)

type options struct {
	duration time.Duration
	rounds   int
	database string
	only     []string
	size     size
}

// A size is how much the gate holds before anything is measured.
type size struct {
	tasks, tools, payees, runLines, held, imported int
	// calls is how many make one sample of a job.
	calls, statement, inbox, reads int
}

func main() {
	exitIfPeer()
	o := options{size: size{tasks: 100, tools: 50, payees: 1000, runLines: 500, held: 10_000, calls: 200}}
	flag.IntVar(&o.size.imported, "imported", 100_000, "how many payees to import")
	flag.IntVar(&o.size.statement, "statement", 100_000, "how many entries the bank's statement has")
	flag.IntVar(&o.size.inbox, "inbox", 5000, "how many invoices the listed inbox has")
	flag.IntVar(&o.size.reads, "reads", 10_000, "how many reads a task makes before its values are traced")
	flag.DurationVar(&o.duration, "duration", 400*time.Millisecond, "how long each load lasts in each round")
	flag.IntVar(&o.rounds, "rounds", 3, "how many times to measure everything")
	flag.StringVar(&o.database, "database", "", "keep the log in a temporary schema of the PostgreSQL database at this `URL`")
	flag.Func("only", "measure only these `names`, with commas between: "+strings.Join(scenarioNames(), ", "), func(names string) error {
		o.only = append(o.only, strings.Split(names, ",")...)
		return nil
	})
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out, progress io.Writer) (err error) {
	loads, jobs, err := choose(o.only)
	if err != nil {
		return err
	}
	samples := float64(o.rounds) * float64(len(loads)*len(connectionCounts))
	if o.duration <= 0 || o.rounds < 1 || samples*o.duration.Seconds() > longestLoad.Seconds() {
		return fmt.Errorf("-duration and -rounds must be above zero, and make at most %s of load", longestLoad)
	}
	if o.size.statement < o.size.runLines || o.size.inbox < 1 || o.size.reads < 1 {
		return fmt.Errorf("-inbox and -reads must be above zero, and -statement at least %d", o.size.runLines)
	}
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()

	fmt.Fprintln(progress, "building and filling a gate")
	r := &rig{options: o, progress: progress}
	defer func() { err = errors.Join(r.explain(err), r.close()) }()
	if err := r.start(ctx); err != nil {
		return err
	}
	result := report{options: o}
	if result.fsync, err = timeFsync(r.dir); err != nil {
		return err
	}
	if result.loads, err = measureLoads(ctx, r, loads); err != nil {
		return err
	}
	if result.jobs, err = measureJobs(ctx, r, jobs); err != nil {
		return err
	}
	if chosen(o.only, consoleScenario) {
		if result.pages, err = measureConsole(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", consoleScenario, err)
		}
	}
	result.peakMiB = r.gate.peakMiB()
	result.write(out)
	return nil
}
