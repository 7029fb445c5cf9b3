package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// mostRequests bounds one sample, however fast the server is.
	mostRequests = 1 << 21
	// patience is how long after a sample's end an answer may still come.
	patience = 30 * time.Second
)

// A load is one kind of request, sent again as soon as it is answered.
type load struct {
	name, title string
	open        opener
	// exchange returns request n. No n is used twice in a run.
	exchange func(r *rig, n int) exchange
	status   int
	// entries is what each request adds to its subject's log.
	entries int64
}

// A sample is one load at one number of connections, in one round.
type sample struct {
	perSecond float64
	p50, p99  time.Duration
	// cpu is the server's time for each request, or zero where the system does not tell.
	cpu         time.Duration
	residentMiB int
	requests    int
	// allocations and allocatedKiB are for each request, and known only with -profile.
	allocations, allocatedKiB float64
}

// A series is the samples of every round.
type series struct {
	load
	*subject
	connections int
	samples     []sample
}

// openLoads returns each load at each number of connections, less those whose program is missing.
func openLoads(ctx context.Context, r *rig, loads []load) (all []series, _ error) {
	for _, l := range loads {
		s, err := l.open(ctx, r)
		if remedy, lacking := errors.AsType[missing](err); lacking {
			fmt.Fprintf(r.progress, "leaving out %s: %s\n", l.name, remedy)
			continue
		}
		if err == nil { // a warm-up, to fill the caches and the pools of connections
			_, err = (&series{load: l, subject: s, connections: slices.Max(r.connections)}).measure(ctx, min(r.duration, time.Second))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
		for _, connections := range r.connections {
			all = append(all, series{load: l, subject: s, connections: connections})
		}
	}
	slices.SortStableFunc(all, func(a, b series) int { return a.connections - b.connections })
	return all, nil
}

func measureLoads(ctx context.Context, r *rig, loads []load) ([]series, error) {
	all, err := openLoads(ctx, r, loads)
	if err != nil {
		return nil, err
	}
	for round := 1; round <= r.rounds && len(all) > 0; round++ {
		fmt.Fprintf(r.progress, "round %d of %d\n", round, r.rounds)
		for _, i := range rand.Perm(len(all)) {
			s, err := all[i].measure(ctx, r.duration)
			if err != nil {
				return nil, err
			}
			all[i].samples = append(all[i].samples, s)
		}
	}
	return all, nil
}

// profileName is empty for a load that only fills a log.
func (l *series) profileName() string {
	if l.name == "" {
		return ""
	}
	return fmt.Sprint(l.name, "-", l.connections)
}

func (l *series) measure(ctx context.Context, duration time.Duration) (s sample, err error) {
	conns := make([]*conn, l.connections)
	for i := range conns {
		if conns[i], err = dial(l.servers[i%len(l.servers)].address, time.Now().Add(duration+patience)); err != nil {
			return s, err
		}
		defer conns[i].Close()
	}
	err = expectGrowth(ctx, l.logSize, func() (int64, error) {
		var latencies []time.Duration
		used, err := l.watch(ctx, l.profileName(), func() (err error) {
			latencies, err = l.drive(ctx, l.rig, conns, time.Now().Add(duration))
			return err
		})
		if err != nil {
			return 0, err
		}
		count := len(latencies)
		slices.Sort(latencies)
		s = sample{
			perSecond: float64(count) / used.took.Seconds(), p50: latencies[count/2], p99: latencies[count*99/100],
			cpu: used.cpu / time.Duration(count), residentMiB: l.residentMiB(), requests: count,
			allocations: used.allocations / float64(count), allocatedKiB: used.allocatedKiB / float64(count),
		}
		return int64(count) * l.entries, nil
	})
	if err != nil {
		return s, fmt.Errorf("%s, %d connections: %w", cmp.Or(l.name, "filling"), l.connections, err)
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
