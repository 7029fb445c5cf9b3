//go:build e2e

package faults

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestTerminateLetsARunningActionFinish(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	p, q := r.replicas[0], r.fresh("note")
	arrived, letGo := r.upstream.holdsUp(t)
	answer := meanwhile(func() func(*testing.T) *client.Action { return got(r.try(t.Context(), q)) })
	arrived()
	address := *p.address.Load()
	p.signal(syscall.SIGTERM)
	gatetest.Eventually(t, "the port closed", func() bool {
		probe, err := net.Dial("tcp", address)
		return err != nil || probe.Close() != nil
	})
	letGo()
	gatetest.Want(t, answer()(t), "succeeded")
	p.awaitCleanExit()

	p.start()
	r.checkAtRest()
	p.signal(syscall.SIGINT)
	p.awaitCleanExit()
}

func (p *replica) awaitCleanExit() {
	p.rig.t.Helper()
	<-p.ended
	if logged := p.logged(); !p.cmd.ProcessState.Success() || strings.Contains(logged, "ERROR") || strings.Contains(logged, "WARN") {
		p.rig.t.Fatalf("the gate ended with %v", p.cmd.ProcessState)
	}
}

func TestTwoProcessesOnOneDataFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t, setup{})
	first, second := r.replicas[0], r.newReplica("data")
	l := r.startLoad()
	refused := func(when string) {
		t.Helper()
		before := len(second.logged())
		if second.launch(); second.listens() {
			t.Fatalf("a second process serves while the first %s", when)
		}
		if second.cmd.ProcessState.ExitCode() != 1 || !strings.Contains(second.logged()[before:], "stop it first") {
			t.Fatalf("the second process ended with %v, and named no remedy", second.cmd.ProcessState)
		}
	}
	l.progress(20)
	refused("is at work")
	r.check()
	first.pause()
	refused("is paused")
	first.wake()
	l.progress(20)
	r.check()

	// The lock dies with its holder, and of two that start together one gets it.
	first.kill()
	first.launch()
	second.launch()
	if one, other := first.listens(), second.listens(); one == other {
		t.Fatalf("that each of the two serves is %t", one)
	} else if other {
		first.address.Store(second.address.Load())
	}
	l.progress(20)
	l.stop()
	r.checkAtRest()
}
