package main

import (
	"cmp"
	"context"
	"time"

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
	deadline, _ := ctx.Deadline()
	c, err := dial(d.gate.address, deadline)
	if err != nil {
		return timing{}, err
	}
	defer c.Close()
	began := time.Now()
	for _, x := range calls {
		if err := cmp.Or(c.do(x, status), ctx.Err()); err != nil {
			return timing{}, err
		}
	}
	return timing{count: int64(len(calls)), took: time.Since(began)}, nil
}
