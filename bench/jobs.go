package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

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
	took  time.Duration
	// peakMiB is set where the memory of the job's own gate is of interest.
	peakMiB int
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
			t, err := j.run(ctx, r)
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

func signRun(ctx context.Context, r *rig) (timing, error) {
	t := timing{count: int64(r.size.runLines)}
	held, err := r.holdPayments(ctx, r.size.runLines)
	if err != nil {
		return t, err
	}
	var signed []client.Action
	err = expectGrowth(ctx, r.logSize, func() (_ int64, err error) {
		began := time.Now()
		signed, err = r.sign(ctx, held, client.Submitted)
		t.took = time.Since(began)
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

func export(ctx context.Context, r *rig) (timing, error) {
	began := time.Now()
	log, err := r.controller.Export(ctx, r.path("timed-export"))
	if err != nil {
		return timing{}, err
	}
	t := timing{count: log.Size, took: time.Since(began)}
	lines, err := countLines(r.path("timed-export", "entries.jsonl"))
	if err != nil || lines != log.Size {
		return t, cmp.Or(err, fmt.Errorf("the export has %d entries; want %d", lines, log.Size))
	}
	return t, os.RemoveAll(r.path("timed-export"))
}

func countLines(path string) (lines int64, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	scanner := bufio.NewScanner(file)
	for scanner.Buffer(nil, 16<<20); scanner.Scan(); {
		lines++
	}
	return lines, scanner.Err()
}

func exportForVerify(ctx context.Context, r *rig) error {
	log, err := r.controller.Export(ctx, r.path("export"))
	if err != nil {
		return err
	}
	return os.WriteFile(r.path("checkpoint"), []byte(log.Checkpoint), 0o600)
}

func verify(ctx context.Context, r *rig) (timing, error) {
	log, err := r.controller.Log(ctx)
	if err != nil {
		return timing{}, err
	}
	began := time.Now()
	out, err := output(ctx, r.binary, "verify", r.path("export"), "--key", log.Key, "--checkpoint", r.path("checkpoint"), "--json")
	t := timing{count: log.Size, took: time.Since(began)}
	if err != nil {
		return t, err
	}
	var verified struct {
		Entries int64 `json:"entries"`
	}
	if err = json.Unmarshal(out, &verified); err == nil && verified.Entries != log.Size {
		err = fmt.Errorf("%d entries were verified; want %d", verified.Entries, log.Size)
	}
	return t, err
}
