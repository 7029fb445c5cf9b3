package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

var connectionCounts = []int{1, 16, 64}

const (
	// mostRequests bounds one sample, however fast the server is.
	mostRequests = 1 << 21
	// patience is how long after a sample's end an answer may still come.
	patience = 30 * time.Second
)

// A load is one kind of request, sent again as soon as it is answered.
type load struct {
	name, title string
	server      func(*rig) *process
	// exchange returns request n. No n is used twice in a run.
	exchange func(r *rig, n int) exchange
	status   int
	// entries is what each request adds to the gate's log.
	entries int64
	// compared marks a load that does the work of the direct call, and so has ratios.
	compared bool
}

// A sample is one load at one number of connections, in one round.
type sample struct {
	perSecond float64
	p50, p99  time.Duration
	// cpu is the server's time for each request, or zero where the system does not tell.
	cpu time.Duration
}

// A series is the samples of every round.
type series struct {
	load
	connections int
	samples     []sample
}

func measureLoads(ctx context.Context, r *rig, loads []load) ([]series, error) {
	var all []series
	for _, connections := range connectionCounts {
		for _, l := range loads {
			all = append(all, series{load: l, connections: connections})
		}
	}
	for _, l := range loads {
		// A warm-up, to fill the caches and the pools of connections.
		if _, err := l.measure(ctx, r, slices.Max(connectionCounts), min(r.duration, time.Second)); err != nil {
			return nil, err
		}
	}
	for round := 1; round <= r.rounds && len(all) > 0; round++ {
		fmt.Fprintf(r.progress, "round %d of %d\n", round, r.rounds)
		for _, i := range rand.Perm(len(all)) {
			s, err := all[i].measure(ctx, r, all[i].connections, r.duration)
			if err != nil {
				return nil, err
			}
			all[i].samples = append(all[i].samples, s)
		}
	}
	return all, nil
}

func (l load) measure(ctx context.Context, r *rig, connections int, duration time.Duration) (s sample, err error) {
	server := l.server(r)
	conns := make([]*conn, connections)
	for i := range conns {
		if conns[i], err = dial(server.address, time.Now().Add(duration+patience)); err != nil {
			return s, err
		}
		defer conns[i].Close()
	}
	err = r.expectGrowth(ctx, func() (int64, error) {
		cpu, began := server.cpu(), time.Now()
		latencies, err := l.drive(ctx, r, conns, began.Add(duration))
		if err != nil {
			return 0, err
		}
		count := len(latencies)
		s.perSecond, s.cpu = float64(count)/time.Since(began).Seconds(), (server.cpu()-cpu)/time.Duration(count)
		slices.Sort(latencies)
		s.p50, s.p99 = latencies[count/2], latencies[count*99/100]
		return int64(count) * l.entries, nil
	})
	if err != nil {
		return s, fmt.Errorf("%s, %d connections: %w", l.name, connections, err)
	}
	return s, nil
}

// drive sends at least one request on each connection, and waits for the last answer.
func (l load) drive(ctx context.Context, r *rig, conns []*conn, until time.Time) ([]time.Duration, error) {
	latencies, failures := make([][]time.Duration, len(conns)), make([]error, len(conns))
	var senders sync.WaitGroup
	for i, c := range conns {
		senders.Go(func() {
			for range mostRequests / len(conns) {
				x := l.exchange(r, r.next())
				sent := time.Now()
				failures[i] = cmp.Or(c.do(x, l.status), ctx.Err())
				answered := time.Now()
				if latencies[i] = append(latencies[i], answered.Sub(sent)); failures[i] != nil || answered.After(until) {
					return
				}
			}
		})
	}
	senders.Wait()
	return slices.Concat(latencies...), cmp.Or(failures...)
}
