package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
)

const commands = "github.com/countersign-gate/countersign/cmd/"

// A rig is a gate in a temporary folder, with an upstream and a bare proxy beside it.
type rig struct {
	options
	variant
	progress              io.Writer
	dir, binary           string
	gate, upstream, proxy *process
	key                   ssh.Signer
	controller            *client.Client
	tokens, tools, payees []string
	tasks                 []string
	// gates is every replica, of which gate is the first.
	gates []*process
	// schema is the URL of the log, if that is on PostgreSQL.
	schema string
	// said is the standard error of every server.
	said *os.File
	// railed pays through a rail.
	railed *rig
	// desk reads new invoices, inbox has thousands, and reader's task has read much.
	desk, inbox, reader *desk
	// startedIn is how long the gate took from its launch to its first answer to a person.
	startedIn time.Duration

	// commandCPU is that of all commands so far, and commandPeakMiB the most that one had since it was last cleared.
	commandCPU     time.Duration
	commandPeakMiB int

	requests atomic.Int64
	cleanups []func() error
}

func (r *rig) path(name ...string) string { return filepath.Join(r.dir, filepath.Join(name...)) }

// next returns a number that no other request has.
func (r *rig) next() int { return int(r.requests.Add(1)) }

// start leaves work for close even when it fails.
func (r *rig) start(ctx context.Context) (err error) {
	if r.dir, err = os.MkdirTemp("", "countersign-bench-"); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, func() error { return os.RemoveAll(r.dir) })
	if r.said, err = os.Create(r.path("servers.log")); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, r.said.Close)
	flags, err := r.profileFlags(ctx)
	if err != nil {
		return err
	}
	if r.binary, err = r.build(ctx, "countersign", flags...); err != nil {
		return err
	}
	if r.allOnPostgres {
		if err := r.ensurePostgres(ctx); err != nil {
			return err
		}
	}
	r.Remote = true
	if r.MCPServer, err = os.Executable(); err != nil {
		return err
	}
	if r.upstream, err = r.launchPeer(peerUpstream); err != nil {
		return err
	}
	if r.proxy, err = r.launchPeer(r.upstream.address); err != nil {
		return err
	}
	if err := r.startGate(ctx); err != nil {
		return err
	}
	return r.fill(ctx)
}

func (r *rig) build(ctx context.Context, command string, flags ...string) (binary string, err error) {
	binary = r.path(command + ".exe") // Windows needs the ending, and no other system minds
	_, err = output(ctx, "go", slices.Concat([]string{"build", "-o", binary}, flags, []string{commands + command})...)
	return binary, err
}

// another starts an empty gate beside this one, for work that must neither meet its log nor change it.
func (r *rig) another(ctx context.Context, v variant) (other *rig, err error) {
	other = &rig{options: r.options, variant: v, progress: r.progress, said: r.said, binary: r.binary, upstream: r.upstream}
	r.cleanups = append(r.cleanups, other.close)
	if other.dir, err = os.MkdirTemp(r.dir, "gate-"); err != nil {
		return nil, err
	}
	return other, other.startGate(ctx)
}

func (r *rig) startGate(ctx context.Context) (err error) {
	if r.key, err = r.writeKey(); err != nil {
		return err
	}
	if err := r.writeConfig(); err != nil {
		return err
	}
	if r.replicas > 0 || r.allOnPostgres {
		if r.schema, err = r.createSchema(ctx); err != nil {
			return err
		}
	}
	if _, err := output(ctx, r.binary, append([]string{"init", r.path(configFile)}, r.storage(0)...)...); err != nil {
		return err
	}
	for i := 1; i < r.replicas; i++ {
		if err := copyPrivately(r.dataDir(i), r.dataDir(0)); err != nil {
			return err
		}
	}
	return r.serve(ctx)
}

func (r *rig) dataDir(replica int) string { return r.path(fmt.Sprint("data-", replica)) }

func (r *rig) storage(replica int) []string {
	if r.schema == "" {
		return []string{"--data", r.dataDir(replica)}
	}
	return []string{"--data", r.dataDir(replica), "--database", r.schema}
}

// copyPrivately is for a folder of keys, which a gate refuses if others can read them.
func copyPrivately(to, from string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	return filepath.WalkDir(to, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return os.Chmod(path, 0o600)
	})
}

// serve kills the gate if it runs, and starts it.
func (r *rig) serve(ctx context.Context) (err error) {
	for _, gate := range r.gates {
		gate.kill()
	}
	r.gates = make([]*process, max(r.replicas, 1))
	began := time.Now()
	for i := range r.gates {
		env, profiler, err := r.profileEnv()
		if err != nil {
			return err
		}
		if r.gates[i], err = r.launch(append(env, r.env...), r.binary, append([]string{"serve", "--listen", anyLoopbackPort}, r.storage(i)...)...); err != nil {
			return err
		}
		r.gates[i].profiler = profiler
	}
	r.gate = r.gates[0]
	if r.controller, err = client.WithKey("http://"+r.gate.address, client.SignerKey(r.key)); err != nil {
		return err
	}
	_, err = r.logSize(ctx)
	r.startedIn = time.Since(began)
	return err
}

// explain adds to a failure what the servers have said.
func (r *rig) explain(err error) error {
	if err == nil || r.said == nil {
		return err
	}
	said, _ := os.ReadFile(r.said.Name()) // the failure matters more
	return fmt.Errorf("%w\n%s", err, said)
}

func (r *rig) close() (err error) {
	for _, cleanup := range slices.Backward(r.cleanups) {
		err = errors.Join(err, cleanup())
	}
	r.cleanups = nil
	return err
}

func (r *rig) logSize(ctx context.Context) (int64, error) {
	log, err := r.controller.Log(ctx)
	if err != nil {
		return 0, err
	}
	return log.Size, nil
}

// A logSize tells how many entries a log has.
type logSize func(context.Context) (int64, error)

// expectGrowth fails unless the log grows by exactly the entries that work says it made.
func expectGrowth(ctx context.Context, size logSize, work func() (entries int64, err error)) error {
	before, err := size(ctx)
	if err != nil {
		return err
	}
	want, err := work()
	if err != nil {
		return err
	}
	after, err := size(ctx)
	if err == nil && after-before != want {
		err = fmt.Errorf("the log grew by %d entries; want %d", after-before, want)
	}
	return err
}
