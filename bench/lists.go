package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
)

// importList times the two commands that a person types, on an empty gate.
func importList(ctx context.Context, r *rig) (t timing, err error) {
	if r.imported, err = r.another(ctx, variant{}); err != nil {
		return t, err
	}
	sheet, file := []byte("name,iban\n"), r.imported.path("payees.csv")
	for i := range r.size.imported {
		sheet = fmt.Appendf(sheet, "Supplier %d,%s\n", i, germanIBAN(i))
	}
	if err := os.WriteFile(file, sheet, 0o600); err != nil {
		return t, err
	}
	began := time.Now()
	held, err := r.imported.actions(ctx, client.Held, "list", "import", "payees", file)
	if err == nil {
		_, err = r.imported.actions(ctx, client.Succeeded, append([]string{"sign", "--yes"}, held...)...)
	}
	t = timing{count: int64(r.size.imported), took: time.Since(began)}
	if err == nil {
		_, err = showList(ctx, r)
	}
	return t, err
}

// actions runs a command that prints actions, and returns their ids if all are as wanted.
func (r *rig) actions(ctx context.Context, want string, args ...string) (ids []string, _ error) {
	out, err := r.command(ctx, append(args, "--json")...)
	var made []client.Action
	if err == nil {
		err = json.Unmarshal(out, &made)
	}
	for i := 0; err == nil && i < len(made); i++ {
		ids, err = append(ids, made[i].ID), expectState(&made[i], want)
	}
	return ids, err
}

func importUnlessDone(ctx context.Context, r *rig) (err error) {
	if r.imported == nil {
		_, err = importList(ctx, r)
	}
	return err
}

func showList(ctx context.Context, r *rig) (timing, error) {
	began := time.Now()
	out, err := r.imported.command(ctx, "list", "show", "payees")
	t := timing{count: int64(r.size.imported), took: time.Since(began)}
	if shown := bytes.Count(out, []byte("iban=")); err == nil && shown != r.size.imported {
		err = fmt.Errorf("%d payees were shown; want %d", shown, r.size.imported)
	}
	return t, err
}
