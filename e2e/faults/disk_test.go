//go:build e2e

package faults

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A disk is a small tmpfs that can really fill up. It is mounted in a private namespace,
// which one idle process holds open. A nil disk stands for the machine's own.
type disk struct {
	t      *testing.T
	mount  string
	holder int
}

func newDisk(t *testing.T, mount string) *disk {
	t.Helper()
	gatetest.Check(t, os.Mkdir(mount, 0o700))
	args := []string{"--mount", "sh", "-c", `mount -t tmpfs -o size=96m,mode=0700 tmpfs "$0" && echo mounted && exec cat`, mount}
	if os.Geteuid() != 0 {
		args = append([]string{"--map-current-user", "--keep-caps"}, args...)
	}
	holder := exec.Command("unshare", args...)
	holder.Stderr = t.Output()
	stdin, stdout := must(holder.StdinPipe()), must(holder.StdoutPipe())
	gatetest.Check(t, holder.Start())
	t.Cleanup(func() { gatetest.Check(t, errors.Join(stdin.Close(), holder.Wait())) })
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal("no tmpfs could be mounted; run as root, or allow user namespaces")
	}
	return &disk{t, mount, holder.Process.Pid}
}

// command prepares a program that sees the disk.
func (d *disk) command(dir string, args ...string) *exec.Cmd {
	if d != nil {
		enter := []string{"nsenter", "--target", strconv.Itoa(d.holder), "--mount", "--wdns=" + dir}
		if os.Geteuid() != 0 {
			enter = append(enter, "--user", "--preserve-credentials")
		}
		args = slices.Concat(enter, args)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no clean-up
	return cmd
}

// outside returns the path by which the test itself reaches a file that may be on the disk.
func (d *disk) outside(path string) string {
	if d == nil {
		return path
	}
	return fmt.Sprintf("/proc/%d/root%s", d.holder, path)
}

// fill takes all the room that is left, until the function that it returns is called.
func (d *disk) fill() (free func()) {
	d.t.Helper()
	ballast := must(os.Create(d.outside(filepath.Join(d.mount, "ballast"))))
	var err error
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
	return func() { gatetest.Check(d.t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }
}
