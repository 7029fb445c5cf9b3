package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
)

const mostJobRounds = 3

// A job is a piece of work that is timed as a whole.
type job struct {
	name, title, unit string
	// once is set for a job that is too long to repeat in each round.
	once bool
	// prepare, if set, runs once before the rounds.
	prepare func(context.Context, *rig) error
	// run times the part that counts, and checks what came of it.
	run func(context.Context, *rig) (timing, error)
}

// A timing is how long a job took over how many of its unit.
type timing struct {
	count int64
	usage
	// peakMiB is that of the job's command, or of its own gate where that does the work.
	peakMiB int
}

// jobName is the context's key to the name of the job, which its profiles take.
type jobName struct{}

// timed measures work at this gate, with the commands that it runs. Work that is no job's own is not profiled.
func (r *rig) timed(ctx context.Context, count int, work func() error) (t timing, err error) {
	name, _ := ctx.Value(jobName{}).(string)
	r.commandPeakMiB = 0
	t.usage, err = r.subject().watch(ctx, name, work)
	t.count, t.peakMiB = int64(count), r.commandPeakMiB
	return t, err
}

// timedCommand is timed for one command, and returns what that printed.
func (r *rig) timedCommand(ctx context.Context, count int, args ...string) (t timing, out []byte, err error) {
	t, err = r.timed(ctx, count, func() error {
		out, err = r.command(ctx, args...)
		return err
	})
	return t, out, err
}

type timings struct {
	job
	rounds []timing
}

func measureJobs(ctx context.Context, r *rig, jobs []job) (all []timings, _ error) {
	for _, j := range jobs {
		fmt.Fprintln(r.progress, j.title)
		if j.prepare != nil {
			if err := j.prepare(ctx, r); err != nil {
				return nil, fmt.Errorf("%s: %w", j.name, err)
			}
		}
		measured := timings{job: j}
		for range min(r.rounds, mostJobRounds) {
			t, err := j.run(context.WithValue(ctx, jobName{}, j.name), r)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", j.name, err)
			}
			measured.rounds = append(measured.rounds, t)
			if j.once {
				break
			}
		}
		all = append(all, measured)
	}
	return all, nil
}

func signRun(ctx context.Context, r *rig) (t timing, _ error) {
	held, err := r.holdPayments(ctx, r.size.runLines)
	if err != nil {
		return t, err
	}
	var signed []client.Action
	err = expectGrowth(ctx, r.logSize, func() (_ int64, err error) {
		t, err = r.timed(ctx, len(held), func() error {
			signed, err = r.sign(ctx, held, client.Submitted)
			return err
		})
		return 2 + 2*t.count, err // the signature and the file, and each line approved and submitted
	})
	if err != nil {
		return t, err
	}
	var result struct {
		File string `json:"file"`
	}
	if err := json.Unmarshal(signed[0].Result, &result); err != nil {
		return t, err
	}
	file, err := os.ReadFile(r.path("outbox", result.File))
	if lines := strings.Count(string(file), "<CdtTrfTxInf>"); err == nil && lines != len(held) {
		err = fmt.Errorf("the bank file has %d lines; want %d", lines, len(held))
	}
	return t, err
}
