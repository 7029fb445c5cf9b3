//go:build e2e

package faults

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A replica is a place where one `countersign serve` after another runs.
type replica struct {
	rig  *rig
	data string
	// address is set while the balancer may send requests here.
	address atomic.Pointer[string]

	cmd       *exec.Cmd
	listening chan string
	ended     chan struct{}
	pausedAt  *string
}

func (r *rig) newReplica(data string) *replica {
	p := &replica{rig: r, data: data}
	r.t.Cleanup(func() {
		if p.cmd != nil {
			_ = p.cmd.Process.Kill() // it may have ended already
			<-p.ended
		}
		if logged := p.logged(); r.t.Failed() {
			r.t.Logf("the log of the process on %s ends:\n%s", data, logged[max(0, len(logged)-3000):])
		}
	})
	return p
}

// logged is what all its processes have written to standard error.
func (p *replica) logged() string {
	text, _ := os.ReadFile(p.rig.path(p.data + ".log")) // there is none before the first start
	return string(text)
}

// launch starts a process, and does not wait for it to listen.
func (p *replica) launch(flags ...string) {
	r := p.rig
	cmd := r.command(r.program, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", p.data, "--anchor", "anchor", "--database", r.database}, flags...)...)
	cmd.Env = append(cmd.Env, "COUNTERSIGN_FAULT_CLOCK="+r.path(p.data+".clock"))
	log := must(os.OpenFile(r.path(p.data+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer log.Close()
	cmd.Stderr = log
	stdout := must(cmd.StdoutPipe())
	gatetest.Check(r.t, cmd.Start())
	listening, ended := make(chan string, 1), make(chan struct{})
	p.cmd, p.listening, p.ended = cmd, listening, ended
	go func() {
		defer close(ended)
		line, _ := bufio.NewReader(stdout).ReadString('\n') // it is empty if the process ended first
		_, address, _ := strings.Cut(strings.TrimSpace(line), " is listening on http://")
		listening <- address
		_ = cmd.Wait() // ProcessState says how
		p.address.Store(nil)
	}()
}

// listens waits for the process to listen, or to give up.
func (p *replica) listens() bool {
	address := <-p.listening
	if address == "" {
		<-p.ended
		return false
	}
	p.address.Store(&address)
	return true
}

func (p *replica) start(flags ...string) {
	p.rig.t.Helper()
	if p.launch(flags...); !p.listens() {
		p.rig.t.Fatalf("the gate did not start: %v", p.cmd.ProcessState)
	}
}

func (p *replica) signal(s syscall.Signal) {
	p.rig.t.Helper()
	gatetest.Check(p.rig.t, p.cmd.Process.Signal(s))
}

func (p *replica) kill() {
	p.rig.t.Helper()
	p.signal(syscall.SIGKILL)
	p.awaitDeath()
}

// awaitDeath ends the test unless it is SIGKILL that ends the process.
func (p *replica) awaitDeath() {
	p.rig.t.Helper()
	<-p.ended
	if p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		p.rig.t.Fatalf("the process was to be killed, and ended with %v", p.cmd.ProcessState)
	}
}

func (p *replica) pause() {
	p.rig.t.Helper()
	p.signal(syscall.SIGSTOP)
	p.awaitPause()
}

// awaitPause takes the replica from the balancer once the kernel says that it is stopped.
func (p *replica) awaitPause() {
	p.rig.t.Helper()
	gatetest.Eventually(p.rig.t, "the process was stopped", func() bool { return strings.HasPrefix(p.status("State"), "T") })
	p.pausedAt = p.address.Swap(nil)
}

func (p *replica) wake() {
	p.rig.t.Helper()
	p.signal(syscall.SIGCONT)
	p.address.Store(p.pausedAt)
}

// status returns a field of /proc/PID/status.
func (p *replica) status(field string) string {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}
