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
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/verify"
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

func (s *story) found(ctx context.Context, url string) (_ *app.App, err error) {
	s.url = url
	if err := layOut(s.dir, s.url, s.railURL()); err != nil {
		return nil, err
	}
	s.as = map[string]*client.Client{}
	for _, holder := range holders {
		key, err := client.KeyFile(s.path(holder + ".key"))
		if err != nil {
			return nil, err
		}
		if s.as[holder], err = client.WithKey(s.url, key); err != nil {
			return nil, err
		}
	}
	config, err := app.ReadConfig(s.path(configFile))
	if err != nil {
		return nil, err
	}
	options := app.Options{Data: s.path("data")}
	if s.logKey, err = app.Init(ctx, config, options); err != nil {
		return nil, err
	}
	opened, err := app.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	s.gate = opened.Gate
	if routes := opened.Handler; s.onRequest != nil {
		opened.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.onRequest(r)
			routes.ServeHTTP(w, r)
		})
	}
	return opened, nil
}

func (s *story) addPayee(ctx context.Context) error {
	s.heading("Setting up")
	if _, err := s.as[setup].Call(ctx, "gate.list_add.payees", fmt.Appendf(nil, `{"iban":%q,"name":%q}`, northwindIBAN, northwind)); err != nil {
		return err
	}
	return s.govern(ctx)
}

func (s *story) startTask(ctx context.Context) (*client.Grant, error) {
	return s.as[nightly].StartTask(ctx, client.TaskRequest{Role: "payables", Instruction: "Pay the new invoices."})
}

func (s *story) payInvoices(ctx context.Context, afterEach chapter) error {
	grant, err := s.startTask(ctx)
	if err != nil {
		return err
	}
	a, err := connectAgent(ctx, s.url, grant.Token, s.narrator)
	if err != nil {
		return err
	}
	defer a.session.Close()
	names, err := a.newInvoices(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := a.process(ctx, name); err != nil {
			return err
		}
		if err := afterEach(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *story) held(ctx context.Context) ([]client.Detail, error) {
	return s.as[setup].Actions(ctx, client.Filter{States: []string{client.Held}})
}

// govern signs whatever change waits.
func (s *story) govern(ctx context.Context) error {
	held, err := s.held(ctx)
	if err != nil {
		return err
	}
	signed, err := s.as[setup].Sign(ctx, held)
	for i := range signed {
		s.line(setup, "signs: %s (%s)", held[i].Title, outcome(&signed[i]))
	}
	return err
}

// review is a scripted signer, who refuses a payment with hidden text and signs any other.
func (s *story) review(ctx context.Context) error {
	held, err := s.held(ctx)
	if err != nil {
		return err
	}
	for _, payment := range held {
		if payment.Hidden != nil {
			s.showHidden("signer", payment)
			s.line("signer", "refuses: %s", payment.Title)
			_, err = s.as[controller].Refuse(ctx, []client.Detail{payment}, "Ask the supplier for a clean copy.")
		} else {
			s.line("signer", "signs: %s", payment.Title)
			_, err = s.as[controller].Sign(ctx, []client.Detail{payment})
		}
		if err == nil {
			_, err = s.follow(ctx, payment.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow tells what came of a decision, down to the bank's statement, and returns the state that the decision gave.
func (s *story) follow(ctx context.Context, payment string) (state string, _ error) {
	now, err := s.as[setup].Action(ctx, payment, 0)
	for err == nil && now.Pending() && now.State != client.Held {
		now, err = s.as[setup].Action(ctx, payment, time.Second)
	}
	if err != nil {
		return "", err
	}
	if s.line("gate", "%s", outcome(now)); now.State == client.Submitted {
		err = s.book(ctx, payment)
	}
	return now.State, err
}

func (s *story) audit(ctx context.Context) error {
	s.heading("Afterwards")
	files, err := os.ReadDir(s.path("outbox"))
	if err != nil {
		return err
	}
	for _, file := range files {
		s.line("outbox", "%s", filepath.Join(s.path("outbox"), file.Name()))
	}
	denied, err := s.as[setup].Actions(ctx, client.Filter{States: []string{client.Denied}})
	if err != nil {
		return err
	}
	for _, d := range denied {
		s.line("log", "keeps for review: %s, %s, denied (%s)", d.ID, d.Tool, d.Reason.Code)
	}
	kept, err := s.as[setup].Log(ctx)
	if err != nil {
		return err
	}
	if _, err := s.as[setup].Export(ctx, s.path("export")); err != nil {
		return err
	}
	report, err := verify.Export(os.DirFS(s.path("export")), app.Kinds, s.logKey, []byte(kept.Checkpoint))
	if err != nil {
		return err
	}
	s.line("auditor", "verified the export offline: %d entries, %s", report.Entries, op.Count(report.Signatures, "signature", "signatures"))
	s.heading("The log of the payments is exported. Check it yourself:")
	fmt.Fprintf(s.out, "  %s verify %q --key %q --checkpoint %q\n", program(), s.path("export"), s.path("log.key"), s.path("checkpoint"))
	return errors.Join(os.WriteFile(s.path("log.key"), []byte(s.logKey+"\n"), 0o600), os.WriteFile(s.path("checkpoint"), []byte(kept.Checkpoint), 0o600))
}
