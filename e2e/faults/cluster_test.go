//go:build e2e

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A cluster is a PostgreSQL server of a test's own, which only a socket in its folder reaches.
type cluster struct {
	t    *testing.T
	dir  string
	url  string
	disk *disk

	cmd   *exec.Cmd
	ended chan struct{}
}

const nobody = 65534

func newCluster(t *testing.T, onSmallDisk bool) *cluster {
	t.Helper()
	// t.TempDir would be too long for a socket, and closed to the server's account.
	c := &cluster{t: t, dir: must(os.MkdirTemp("", "postgres-"))}
	t.Cleanup(func() { gatetest.Check(t, os.RemoveAll(c.dir)) })
	c.url = "postgres:///postgres?user=countersign&host=" + c.dir
	data := filepath.Join(c.dir, "data")
	if onSmallDisk {
		c.disk = newDisk(t, data)
	} else {
		gatetest.Check(t, os.Mkdir(data, 0o700))
	}
	if os.Geteuid() == 0 {
		gatetest.Check(t, os.Chown(c.dir, nobody, nobody))
		gatetest.Check(t, os.Chown(c.disk.outside(data), nobody, nobody))
	}
	if out, err := c.command("initdb", "--pgdata", "data", "--username", "countersign", "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb, which must be on PATH: %v\n%s", err, out)
	}
	t.Cleanup(func() { c.stop(syscall.SIGQUIT) })
	c.ensureUp()
	return c
}

func (c *cluster) command(args ...string) *exec.Cmd {
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		args = slices.Concat([]string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=QUIT"}, args)
	}
	return c.disk.command(c.dir, args...)
}

func (c *cluster) running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return c.cmd != nil
	}
}

// ensureUp starts the server as often as it takes for it to accept a connection.
func (c *cluster) ensureUp() {
	c.t.Helper()
	gatetest.Eventually(c.t, "PostgreSQL was up", func() bool {
		if !c.running() {
			cmd, ended := c.command("postgres", "-D", "data", "-k", c.dir, "-c", "listen_addresses=", "-c", "shared_buffers=16MB"), make(chan struct{})
			log := must(os.OpenFile(filepath.Join(c.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
			defer log.Close()
			cmd.Stderr = log
			gatetest.Check(c.t, cmd.Start())
			c.cmd, c.ended = cmd, ended
			go func() {
				defer close(ended)
				_ = cmd.Wait() // the tests end it in ways that it reports as errors
			}()
		}
		conn, err := pgx.Connect(c.t.Context(), c.url)
		return err == nil && conn.Close(c.t.Context()) == nil
	})
}

// stop ends the server: SIGINT is its fast shutdown, and SIGQUIT one after which it must recover as from a crash.
func (c *cluster) stop(s syscall.Signal) {
	if c.running() {
		_ = c.cmd.Process.Signal(s) // it may be ending already
		<-c.ended
	}
}

func (c *cluster) logged() string { return string(must(os.ReadFile(filepath.Join(c.dir, "log")))) }
