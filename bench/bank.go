package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest" //nolint:depguard // the benchmark plays the bank
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"     //nolint:depguard // as above
)

// addRail leaves a gate of its own whose bank has been moved behind a real countersign-rail.
func addRail(ctx context.Context, first *rig) error {
	r, err := first.another(ctx, variant{})
	if err != nil {
		return err
	}
	first.railed = r
	binary, err := r.build(ctx, "countersign-rail")
	if err := errors.Join(err, r.fill(ctx), exportForVerify(ctx, r)); err != nil {
		return err
	}
	address, err := freeAddress() // a rail must know its URL before it listens
	if err != nil {
		return err
	}
	r.Rail = "http://" + address
	_, err = output(ctx, binary, "init", r.path("export"), "--url", r.Rail, "--data", r.path("rail"), "--yes")
	if err := errors.Join(err, r.writeConfig()); err != nil {
		return err
	}
	if _, err := r.launch(nil, binary, "serve", "--data", r.path("rail")); err != nil {
		return err
	}
	if _, err := r.command(ctx, "apply", r.path(configFile)); err != nil {
		return err
	}
	return r.signHeld(ctx)
}

func signRunAtRail(ctx context.Context, r *rig) (timing, error) { return signRun(ctx, r.railed) }

// importStatement has a gate of its own, so that its peak of memory is the import's.
func importStatement(ctx context.Context, first *rig) (t timing, err error) {
	r, err := first.filled(ctx, variant{})
	if err != nil {
		return t, err
	}
	if _, err := signRun(context.WithValue(ctx, jobName{}, ""), r); err != nil {
		return t, err
	}
	if err := r.writeStatement(r.size.statement - r.size.runLines); err != nil {
		return t, err
	}
	if t, _, err = r.timedCommand(ctx, r.size.statement, "statement", "import", "statement.xml"); err != nil {
		return t, err
	}
	t.peakMiB = r.gate.peakMiB()
	all, err := r.controller.Statements(ctx, 1)
	if err == nil && (len(all.Imports) != 1 || all.Imports[0].Entries != r.size.statement || all.Imports[0].Moved[client.Succeeded] != r.size.runLines) {
		err = fmt.Errorf("the import gave %+v; want %d entries that settle %d payments", all, r.size.statement, r.size.runLines)
	}
	return t, errors.Join(err, r.close())
}

// writeStatement books the runs in the outbox, among other debits.
func (r *rig) writeStatement(others int) error {
	files, err := filepath.Glob(r.path("outbox", "*.xml"))
	if err != nil {
		return err
	}
	statement := banktest.Statement{Others: others}
	for _, name := range files {
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		run, err := pain.Read(content)
		if err != nil {
			return err
		}
		statement.Account, statement.Entries = run.Debtor.IBAN, append(statement.Entries, banktest.Debits(run, time.Now())...)
	}
	file, err := os.Create(r.path("statement.xml"))
	if err != nil {
		return err
	}
	return errors.Join(statement.Write(file), file.Close())
}
