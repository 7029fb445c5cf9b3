package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
)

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
	// said is the standard error of every server.
	said *os.File
	// imported is the latest gate that took a large list.
	imported *rig
	// railed pays through a rail.
	railed *rig
	// desk reads new invoices, inbox has thousands, and reader's task has read much.
	desk, inbox, reader *desk
	// startedIn is how long the gate took from its launch to its first answer to a person.
	startedIn time.Duration

	requests atomic.Int64
	cleanups []func() error
}

func gateOf(r *rig) *process     { return r.gate }
func upstreamOf(r *rig) *process { return r.upstream }
func proxyOf(r *rig) *process    { return r.proxy }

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
	if r.binary, err = r.build(ctx, "countersign"); err != nil {
		return err
	}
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

func (r *rig) build(ctx context.Context, command string) (binary string, err error) {
	binary = r.path(command + ".exe") // Windows needs the ending, and no other system minds
	_, err = output(ctx, "go", "build", "-o", binary, "github.com/countersign-gate/countersign/cmd/"+command)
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
	storage := []string{"--data", r.path("data")}
	if r.database != "" {
		url, err := r.createSchema(ctx)
		if err != nil {
			return err
		}
		storage = append(storage, "--database", url)
	}
	if _, err := output(ctx, r.binary, append([]string{"init", r.path(configFile)}, storage...)...); err != nil {
		return err
	}
	began := time.Now()
	if r.gate, err = r.launch(r.env, r.binary, append([]string{"serve", "--listen", anyLoopbackPort}, storage...)...); err != nil {
		return err
	}
	if r.controller, err = client.WithKey("http://"+r.gate.address, client.SignerKey(r.key)); err != nil {
		return err
	}
	_, err = r.controller.Log(ctx)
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

// expectGrowth fails unless the log grows by exactly the entries that work says it made.
func (r *rig) expectGrowth(ctx context.Context, work func() (entries int64, err error)) error {
	before, err := r.controller.Log(ctx)
	if err != nil {
		return err
	}
	want, err := work()
	if err != nil {
		return err
	}
	after, err := r.controller.Log(ctx)
	if err == nil && after.Size-before.Size != want {
		err = fmt.Errorf("the log grew by %d entries; want %d", after.Size-before.Size, want)
	}
	return err
}
