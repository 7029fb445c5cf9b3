//go:build e2e

package faults

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
)

// A bank's uploader takes each file out of the outbox as it appears. The bank pays
// every line, even one that it has had before, and reports that it has.
type bank struct {
	t                  *testing.T
	journal            *journal
	outbox, statements string
	// silent stops the reports, so that the gate learns nothing from the bank.
	silent atomic.Bool

	mu      sync.Mutex
	reports []string
}

func startBank(t *testing.T, j *journal, outbox, statements string) *bank {
	b := &bank{t: t, journal: j, outbox: outbox, statements: statements}
	var uploader sync.WaitGroup
	t.Cleanup(uploader.Wait)
	uploader.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			b.collect()
		}
	})
	return b
}

// collect empties the outbox.
func (b *bank) collect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range must(filepath.Glob(filepath.Join(b.outbox, "*.xml"))) {
		if err := b.pay(path); err != nil {
			b.t.Errorf("the bank could not take %s: %v", path, err)
		}
	}
}

func (b *bank) pay(path string) error {
	content, err := os.ReadFile(path)
	if err := errors.Join(err, os.Remove(path)); err != nil {
		return err
	}
	file, err := pain.Read(content)
	if err != nil {
		return err
	}
	for _, transfer := range file.Transfers {
		b.journal.happened("pay", transfer.Reference, transfer.Amount.Minor())
	}
	if b.silent.Load() {
		return nil
	}
	const kept = 100 // a downloader clears old files away
	report := filepath.Join(b.statements, filepath.Base(path))
	if b.reports = append(b.reports, report); len(b.reports) > kept {
		err, b.reports = os.RemoveAll(b.reports[0]), b.reports[1:]
	}
	return errors.Join(err, replace(report, banktest.Report{File: file, Group: banktest.Status{Code: "ACSC"}}.Bytes()))
}

// replace writes a file so that nobody reads half of it.
func replace(path string, content []byte) error {
	draft := filepath.Join(filepath.Dir(path), ".draft")
	return errors.Join(os.WriteFile(draft, content, 0o600), os.Rename(draft, path))
}
