// Package demo tells the whole story on a real gate and rail: an honest invoice is held, signed,
// paid and settled, and an injected one is stopped. A SOC agent gets a fixed report, and is denied
// a query of its own. The rail refuses an unsigned payment, and the log verifies.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/server/port"
)

type story struct {
	narrator
	dir, url, logKey string
	as               map[string]*client.Client
	gate             *gate.Gate
	// railPort is open from the start, since the gate's configuration names it.
	railPort net.Listener
	stopRail func() error
	// onRequest, if set, is shown each request to the gate.
	onRequest func(*http.Request)
}

type chapter func(context.Context) error

// Scripted plays the agent and the signer. It leaves its files in dir, or in a new temporary folder.
func Scripted(ctx context.Context, dir string, out io.Writer) error {
	s := &story{narrator: narrator{out}, dir: dir}
	fmt.Fprintln(out, "The gate and its rail are real. The agent, the signer and the bank are scripted: no model and no money is involved.")
	return s.tell(ctx, s.addPayee, func(ctx context.Context) error { return s.payInvoices(ctx, s.review) }, s.soc, s.intrude, s.audit)
}

// tell serves a new gate and its rail for as long as the chapters take.
func (s *story) tell(ctx context.Context, chapters ...chapter) (err error) {
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp("", "countersign-demo-"); err != nil {
			return err
		}
	}
	if s.railPort, err = port.Listen("127.0.0.1:0", "", ""); err != nil {
		return err
	}
	s.stopRail = s.railPort.Close
	err = serve(ctx, s.found, append([]chapter{s.startRail}, chapters...)...)
	return errors.Join(err, s.stopRail())
}

func serve(ctx context.Context, found func(ctx context.Context, url string) (*app.App, error), chapters ...chapter) error {
	listener, err := port.Listen("127.0.0.1:0", "", "")
	if err != nil {
		return err
	}
	defer listener.Close()
	gate, err := found(ctx, fmt.Sprintf("http://localhost:%d", listener.Addr().(*net.TCPAddr).Port))
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- port.Serve(serving, listener, gate.Handler) }()
	for _, next := range chapters {
		if err = next(ctx); err != nil {
			break
		}
	}
	if ctx.Err() != nil {
		err = nil // the visitor has left
	}
	stop()
	return errors.Join(err, <-served, gate.Close())
}

func (s *story) path(name string) string { return filepath.Join(s.dir, name) }
