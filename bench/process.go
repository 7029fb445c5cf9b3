package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const anyLoopbackPort = "127.0.0.1:0"

// A process is a server that this program started.
type process struct {
	pid     int
	address string
}

// launch starts a server whose first line of output has its URL. The rig's close ends it.
func (r *rig) launch(env []string, program string, args ...string) (*process, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), r.said
	if _, err := cmd.StdinPipe(); err != nil { // a peer ends when this closes, even if we are killed
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	kill := func() { _ = cmd.Process.Kill() } // it may have ended already
	r.cleanups = append(r.cleanups, func() error {
		kill()
		_ = cmd.Wait() // reports only that it was killed
		return nil
	})
	defer time.AfterFunc(patience, kill).Stop()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	_, address, listening := strings.Cut(strings.TrimSpace(line), "http://")
	if !listening {
		return nil, fmt.Errorf("%s did not start listening", filepath.Base(program))
	}
	address, _, _ = strings.Cut(address, " ")
	return &process{cmd.Process.Pid, address}, nil
}

// output runs a command to its end.
func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	return finish(exec.CommandContext(ctx, program, args...))
}

// command runs countersign as the controller.
func (r *rig) command(ctx context.Context, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Env = []string{"COUNTERSIGN_URL=http://" + r.gate.address, "COUNTERSIGN_KEY=" + r.path(keyFile), "COUNTERSIGN_STATE=" + r.path("seen")}
	return finish(cmd)
}

func finish(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(cmd.Path), cmd.Args[1], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
