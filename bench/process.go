package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const anyLoopbackPort = "127.0.0.1:0"

// A process is a server that this program started.
type process struct {
	pid     int
	address string
	// kill ends it, and waits.
	kill func()
	// profiler is set for a gate that was built with one.
	profiler *profiler
}

// spawn starts a server. The rig's close ends it.
func (r *rig) spawn(cmd *exec.Cmd) (*process, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{pid: cmd.Process.Pid, kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // it may have ended already
		_ = cmd.Wait()         // reports only that it was killed
	})}
	r.cleanups = append(r.cleanups, func() error { p.kill(); return nil })
	return p, nil
}

// launch starts a server whose first line of output has its URL.
func (r *rig) launch(env []string, program string, args ...string) (*process, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), r.said
	if _, err := cmd.StdinPipe(); err != nil { // a peer ends when this closes, even if we are killed
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p, err := r.spawn(cmd)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(patience, p.kill).Stop()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	_, address, listening := strings.Cut(strings.TrimSpace(line), "http://")
	if !listening {
		return nil, fmt.Errorf("%s did not start listening", filepath.Base(program))
	}
	p.address, _, _ = strings.Cut(address, " ")
	return p, nil
}

// freeAddress is for a server that does not tell which port it took.
func freeAddress() (string, error) {
	free, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}

// eventually tries again until its patience runs out.
func eventually(ctx context.Context, try func() error) error {
	for until := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || ctx.Err() != nil || time.Now().After(until) {
			return err
		}
	}
}

// output runs a command to its end.
func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	return finish(exec.CommandContext(ctx, program, args...), unwatched)
}

// command runs countersign as the controller.
func (r *rig) command(ctx context.Context, args ...string) ([]byte, error) {
	return r.commandAs(ctx, "COUNTERSIGN_KEY="+r.path(keyFile), args...)
}

// commandAs runs countersign in the rig's folder, and notes what that cost.
func (r *rig) commandAs(ctx context.Context, credential string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir, cmd.Env = r.dir, []string{"COUNTERSIGN_URL=http://" + r.gate.address, credential, "COUNTERSIGN_STATE=" + r.path("seen")}
	out, err := finish(cmd, func(p *process) { r.commandPeakMiB = max(r.commandPeakMiB, p.peakMiB()) })
	if err == nil {
		r.commandCPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return out, err
}

// finish runs a command to its end, and has it looked at meanwhile.
func finish(cmd *exec.Cmd, look func(*process)) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ticks:
			look(&process{pid: cmd.Process.Pid})
		case err := <-ended:
			if err != nil {
				return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), cmd.Args[1], err, bytes.TrimSpace(stderr.Bytes()))
			}
			return stdout.Bytes(), nil
		}
	}
}

func unwatched(*process) {}
