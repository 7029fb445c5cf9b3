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
	"regexp"
	"slices"
	"strconv"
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
	duration      time.Duration
	rounds        int
	connections   []int
	only          []string
	size          size
	opa, database string
	// estates are what the small and the large gate hold, and features picks what is timed at them.
	estates       [2]holdings
	features      *regexp.Regexp
	allOnPostgres bool
	// chart, profiles and pgo are paths to write.
	chart, profiles, pgo string
}

// A size is how much the gate holds before anything is measured.
type size struct {
	tasks, tools, payees, runLines, imported int
	// calls is how many make one sample of a job.
	calls, statement, inbox, reads int
	// entries is the length of the long log, or zero for none.
	entries int64
}

func main() {
	exitIfPeer()
	o := options{connections: []int{1, 16, busy}, size: size{tasks: 100, tools: 50, payees: 1000, runLines: 500, calls: 200}, estates: defaultEstates}
	flag.IntVar(&o.size.imported, "imported", 100_000, "how many payees to import")
	flag.IntVar(&o.size.statement, "statement", 100_000, "how many entries the bank's statement has")
	flag.IntVar(&o.size.inbox, "inbox", 5000, "how many invoices the listed inbox has")
	flag.IntVar(&o.size.reads, "reads", 10_000, "how many reads a task makes before its values are traced")
	flag.DurationVar(&o.duration, "duration", 500*time.Millisecond, "how long each load lasts in each round")
	flag.IntVar(&o.rounds, "rounds", 5, "how many times to measure each load")
	flag.Int64Var(&o.estates[1].window, "window", o.estates[1].window, "how many actions the large gate has in a limit's window")
	flag.Func("features", "at the small and the large gate, time only what matches this `pattern`", func(pattern string) (err error) {
		o.features, err = regexp.Compile(pattern)
		return err
	})
	flag.Int64Var(&o.size.entries, "entries", 0, "also compare a log of this many entries with an empty one")
	flag.StringVar(&o.opa, "opa", "opa", "the OPA `program`")
	flag.StringVar(&o.database, "database", "", "use temporary schemas of the PostgreSQL database at this `URL`, in place of a throw-away server")
	flag.BoolVar(&o.allOnPostgres, "postgres", false, "keep every gate's log on PostgreSQL")
	flag.StringVar(&o.chart, "chart", "", "draw the chart into this SVG `file`")
	flag.StringVar(&o.profiles, "profile", "", "write the gate's CPU and allocation profiles into this `folder`")
	flag.StringVar(&o.pgo, "pgo", "", "merge the CPU profiles into this `file`, such as cmd/countersign/default.pgo")
	flag.Func("connections", "these `numbers` of connections, with commas between (default 1,16,64)", func(numbers string) error {
		o.connections = nil
		for number := range strings.SplitSeq(numbers, ",") {
			count, err := strconv.Atoi(number)
			if err != nil || count < 1 || count > 4096 {
				return errors.New("write numbers from 1 to 4096")
			}
			o.connections = append(o.connections, count)
		}
		return nil
	})
	flag.Func("only", "measure only these `names`, with commas between: targets, hot, "+strings.Join(scenarioNames(), ", "), func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			if group, is := groups[name]; is {
				o.only = append(o.only, group...)
			} else {
				o.only = append(o.only, name)
			}
		}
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
	samples := float64(o.rounds) * float64(len(loads)*len(o.connections))
	if o.duration <= 0 || o.rounds < 1 || samples*o.duration.Seconds() > longestLoad.Seconds() {
		return fmt.Errorf("-duration and -rounds must be above zero, and make at most %s of load", longestLoad)
	}
	if o.size.statement < o.size.runLines || o.size.inbox < 1 || o.size.reads < 1 {
		return fmt.Errorf("-inbox and -reads must be above zero, and -statement at least %d", o.size.runLines)
	}
	if o.size.entries < 1 && slices.Contains(o.only, longScenario) {
		return errors.New("say with -entries how long the log is to be")
	}
	ctx, cancel := context.WithTimeout(ctx, longestRun+time.Duration(o.size.entries)*time.Millisecond)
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
	defer result.write(out) // after a failure too, with what was measured until then
	if result.loads, err = measureLoads(ctx, r, loads); err != nil {
		return err
	}
	chartErr := result.drawChart()
	if result.jobs, err = measureJobs(ctx, r, jobs); err != nil {
		return err
	}
	result.peakMiB = r.gate.peakMiB()
	if chosen(o.only, wideScenario) {
		if result.wide, err = measureWide(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", wideScenario, err)
		}
	}
	if o.size.entries > 0 && chosen(o.only, longScenario) {
		if err := result.measureLongLog(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", longScenario, err)
		}
	}
	return errors.Join(r.mergeProfiles(ctx), chartErr)
}
