package main

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-gate/countersign/client"
)

// fill adds the payees and starts the tasks, through the public client.
func (r *rig) fill(ctx context.Context) error {
	var entries []string
	for i := range r.size.payees {
		r.payees = append(r.payees, germanIBAN(i))
		entries = append(entries, fmt.Sprintf(`{"iban":%q,"name":"Supplier %d"}`, r.payees[i], i))
	}
	for run := range slices.Chunk(entries, r.size.runLines) {
		held, err := r.hold(ctx, r.controller, "gate.list_add.payees", run)
		if err != nil {
			return err
		}
		if _, err := r.sign(ctx, held, client.Succeeded); err != nil {
			return err
		}
	}
	return r.startTasks(ctx)
}

func (r *rig) startTasks(ctx context.Context) error {
	r.tasks, r.tokens = make([]string, r.size.tasks), make([]string, r.size.tasks)
	return inParallel(r.size.tasks, func(i int) error {
		grant, err := r.controller.StartTask(ctx, client.TaskRequest{Role: "agent"})
		if err == nil {
			r.tasks[i], r.tokens[i] = grant.ID, grant.Token
		}
		return err
	})
}

// renewTokens is for work that may outlast them.
func (r *rig) renewTokens(ctx context.Context) error {
	for i, task := range r.tasks {
		grant, err := r.controller.RenewTask(ctx, task)
		if err != nil {
			return err
		}
		r.tokens[i] = grant.Token
	}
	return nil
}

// filled starts another gate with the payees and tasks of the first.
func (r *rig) filled(ctx context.Context, v variant) (*rig, error) {
	other, err := r.another(ctx, v)
	if err != nil {
		return nil, err
	}
	return other, other.fill(ctx)
}

// germanIBAN returns a made-up account with good check digits.
func germanIBAN(n int) string {
	account := fmt.Sprintf("37040044%010d", n)
	remainder := 0
	for _, digit := range account + "131400" { // DE00, in digits
		remainder = (remainder*10 + int(digit-'0')) % 97
	}
	return fmt.Sprintf("DE%02d%s", 98-remainder, account)
}

// holdPayments has an agent propose new payments, and returns them as a signer sees them.
func (r *rig) holdPayments(ctx context.Context, count int) ([]client.Detail, error) {
	// A task of its own, since each may hold only so many.
	grant, err := r.controller.StartTask(ctx, client.TaskRequest{Role: "agent"})
	if err != nil {
		return nil, err
	}
	agent, err := client.WithToken("http://"+r.gate.address, grant.Token)
	if err != nil {
		return nil, err
	}
	payments := make([]string, count)
	for i := range payments {
		n := r.next()
		payments[i] = payment(n, nth(r.payees, n))
	}
	return r.hold(ctx, agent, "pay", payments)
}

func (r *rig) hold(ctx context.Context, caller *client.Client, tool string, calls []string) ([]client.Detail, error) {
	ids := make([]string, len(calls))
	err := inParallel(len(calls), func(i int) error {
		made, err := caller.Call(ctx, tool, []byte(calls[i]))
		if err != nil {
			return err
		}
		ids[i] = made.ID
		return expectState(made, client.Held)
	})
	if err != nil {
		return nil, err
	}
	return r.controller.Details(ctx, ids)
}

// inParallel does work for each number below count.
func inParallel(count int, work func(i int) error) error {
	const workers = 32
	var group errgroup.Group
	for first := range workers {
		group.Go(func() (err error) {
			for i := first; i < count && err == nil; i += workers {
				err = work(i)
			}
			return err
		})
	}
	return group.Wait()
}

// sign approves a run with one signature, and fails unless all of it reaches the wanted state.
func (r *rig) sign(ctx context.Context, held []client.Detail, want string) ([]client.Action, error) {
	signed, err := r.controller.Sign(ctx, held)
	if err == nil && len(signed) != len(held) {
		err = fmt.Errorf("%d actions were signed; want %d", len(signed), len(held))
	}
	for i := 0; err == nil && i < len(signed); i++ {
		err = expectState(&signed[i], want)
	}
	return signed, err
}

// signHeld approves the change that waits.
func (r *rig) signHeld(ctx context.Context) error {
	held, err := r.controller.Actions(ctx, client.Filter{States: []string{client.Held}})
	if err == nil {
		_, err = r.sign(ctx, held, client.Succeeded)
	}
	return err
}

func expectState(a *client.Action, want string) error {
	if a.State != want {
		return fmt.Errorf("%s is %s (%v); want %s", a.Tool, a.State, a.Reason, want)
	}
	return nil
}
