package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/client"
)

// importList times the two commands that a person types, on an empty gate.
func importList(ctx context.Context, r *rig) (t timing, err error) {
	if r, err = r.another(ctx, variant{}); err != nil {
		return t, err
	}
	if t, err = r.importPayees(ctx, r.size.imported); err != nil {
		return t, err
	}
	out, err := r.command(ctx, "list", "show", "payees")
	if shown := bytes.Count(out, []byte("iban=")); err == nil && shown != r.size.imported {
		err = fmt.Errorf("%d payees were shown; want %d", shown, r.size.imported)
	}
	return t, errors.Join(err, r.close())
}

func (r *rig) importPayees(ctx context.Context, count int) (timing, error) {
	sheet := []byte("name,iban\n")
	for i := range count {
		r.payees = append(r.payees, germanIBAN(i))
		sheet = fmt.Appendf(sheet, "Supplier %d,%s\n", i, r.payees[i])
	}
	if err := os.WriteFile(r.path("payees.csv"), sheet, 0o600); err != nil {
		return timing{}, err
	}
	return r.timed(ctx, count, func() error {
		held, err := r.actions(ctx, client.Held, "list", "import", "payees", "payees.csv")
		if err == nil {
			_, err = r.actions(ctx, client.Succeeded, append([]string{"sign", "--yes"}, held...)...)
		}
		return err
	})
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
