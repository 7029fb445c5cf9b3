package main

import (
	"cmp"
	"context"

	"github.com/countersign-gate/countersign/client"
)

// A desk is a gate of its own with an inbox, at which one task works.
type desk struct {
	*rig
	token string
}

func (r *rig) newDesk(ctx context.Context, v variant) (*desk, error) {
	v.Desk = true
	other, err := r.another(ctx, v)
	if err != nil {
		return nil, err
	}
	grant, err := other.controller.StartTask(ctx, client.TaskRequest{Role: "clerk"})
	if err != nil {
		return nil, err
	}
	return &desk{other, grant.Token}, nil
}

func (d *desk) call(tool, arguments string, want ...string) exchange {
	x := exchange{path: "/v1/tools/" + tool, token: d.token, body: arguments}
	copy(x.want[:], want)
	return x
}

// timeCalls sends requests one after another, on one connection.
func (d *desk) timeCalls(ctx context.Context, status int, calls ...exchange) (timing, error) {
	return d.timed(ctx, len(calls), func() error { return d.send(ctx, status, calls...) })
}

func (r *rig) send(ctx context.Context, status int, calls ...exchange) error {
	deadline, _ := ctx.Deadline()
	c, err := dial(r.gate.address, deadline)
	if err != nil {
		return err
	}
	defer c.Close()
	for _, x := range calls {
		if err := cmp.Or(c.do(x, status), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// sendAll makes count requests over many connections.
func (r *rig) sendAll(ctx context.Context, status, count int, request func(i int) exchange) error {
	const perConnection = 100
	return inParallel((count+perConnection-1)/perConnection, func(part int) error {
		var calls []exchange
		for i := part * perConnection; i < min(count, (part+1)*perConnection); i++ {
			calls = append(calls, request(i))
		}
		return r.send(ctx, status, calls...)
	})
}
