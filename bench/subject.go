package main

import (
	"context"
	"time"
)

// A subject is what a load is sent to.
type subject struct {
	// rig has the tokens, tools and payees that it knows.
	rig *rig
	// servers share the connections evenly.
	servers []*process
	logSize logSize
	// version names the outside program in it, if there is one.
	version string
}

// An opener makes a subject ready, beside the first gate.
type opener func(context.Context, *rig) (*subject, error)

// missing says how to get a program without which a load is left out.
type missing string

func (m missing) Error() string { return string(m) }

func (r *rig) subject() *subject { return &subject{rig: r, servers: r.gates, logSize: r.logSize} }

func theGate(_ context.Context, r *rig) (*subject, error) { return r.subject(), nil }

func theUpstream(_ context.Context, r *rig) (*subject, error) {
	return &subject{rig: r, servers: []*process{r.upstream}, logSize: r.logSize}, nil
}

func theProxy(_ context.Context, r *rig) (*subject, error) {
	return &subject{rig: r, servers: []*process{r.proxy}, logSize: r.logSize}, nil
}

func (s *subject) cpu() (sum time.Duration) {
	for _, server := range s.servers {
		sum += server.cpu()
	}
	return sum + s.rig.commandCPU
}

func (s *subject) residentMiB() (sum int) {
	for _, server := range s.servers {
		sum += server.residentMiB()
	}
	return sum
}
