package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
)

// overTheLog times a command that goes through every entry.
func (r *rig) overTheLog(ctx context.Context, args ...string) (timing, []byte, error) {
	size, err := r.logSize(ctx)
	if err != nil {
		return timing{}, nil, err
	}
	return r.timedCommand(ctx, int(size), args...)
}

// countingEntries is overTheLog for a command that says how many there were.
func (r *rig) countingEntries(ctx context.Context, args ...string) (timing, error) {
	t, out, err := r.overTheLog(ctx, append(args, "--json")...)
	if err != nil {
		return t, err
	}
	var counted struct {
		Entries int64 `json:"entries"`
	}
	if err = json.Unmarshal(out, &counted); err == nil && counted.Entries != t.count {
		err = fmt.Errorf("%s; want %d entries", bytes.TrimSpace(out), t.count)
	}
	return t, err
}

func export(ctx context.Context, r *rig) (timing, error) {
	t, _, err := r.overTheLog(ctx, "audit", "export", "timed-export")
	if err != nil {
		return t, err
	}
	lines, err := countLines(r.path("timed-export", "entries.jsonl"))
	if err != nil || lines != t.count {
		return t, cmp.Or(err, fmt.Errorf("the export has %d entries; want %d", lines, t.count))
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
	return cmp.Or(os.WriteFile(r.path("checkpoint"), []byte(log.Checkpoint), 0o600), os.WriteFile(r.path("log.key"), []byte(log.Key), 0o600))
}

func verify(ctx context.Context, r *rig) (timing, error) {
	return r.countingEntries(ctx, "verify", "export", "--key", "log.key", "--checkpoint", "checkpoint")
}

func backUp(ctx context.Context, r *rig) (timing, error) {
	return r.countingEntries(ctx, append([]string{"backup", "backup"}, r.storage(0)...)...)
}

func backUpUnlessDone(ctx context.Context, r *rig) error {
	if _, err := os.Stat(r.path("backup")); err == nil {
		return nil
	}
	_, err := backUp(ctx, r)
	return err
}

func checkRestore(ctx context.Context, r *rig) (timing, error) {
	t, _, err := r.overTheLog(ctx, "restore", "backup", "--data", "restored", "--check")
	return t, err
}
