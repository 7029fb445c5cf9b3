// Package demo tells the whole story on a real gate: an honest invoice is held,
// signed and paid, an injected one is stopped, and the log verifies.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/verify"
)

type story struct {
	narrator
	dir, url, logKey    string
	controller, nightly *client.Client
}

// Scripted plays the agent and the signer. It leaves its files in dir, or in a new temporary folder.
func Scripted(ctx context.Context, dir string, out io.Writer) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "countersign-demo-"); err != nil {
			return err
		}
	}
	listener, err := server.Listen("127.0.0.1:0", "", "")
	if err != nil {
		return err
	}
	defer listener.Close()
	s := &story{narrator: narrator{out}, dir: dir, url: fmt.Sprintf("http://localhost:%d", listener.Addr().(*net.TCPAddr).Port)}
	gate, err := s.found(ctx)
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving, listener, gate.Handler) }()

	fmt.Fprintln(out, "The gate is real. The agent and the signer are scripted: no model and no bank is involved.")
	for _, chapter := range []func(context.Context) error{s.addPayee, s.payInvoices, s.audit} {
		if err = chapter(ctx); err != nil {
			break
		}
	}
	stop()
	return errors.Join(err, <-served, gate.Close())
}

func (s *story) path(name string) string { return filepath.Join(s.dir, name) }

func (s *story) found(ctx context.Context) (_ *app.App, err error) {
	if err := layOut(s.dir, s.url); err != nil {
		return nil, err
	}
	if s.controller, err = s.clientOf("controller.key"); err != nil {
		return nil, err
	}
	if s.nightly, err = s.clientOf("nightly.key"); err != nil {
		return nil, err
	}
	config, err := app.ReadConfig(s.path(configFile))
	if err != nil {
		return nil, err
	}
	options := app.Options{Data: s.path("data")}
	if s.logKey, err = app.Init(ctx, config, options); err != nil {
		return nil, err
	}
	return app.Open(ctx, options)
}

func (s *story) clientOf(keyFile string) (*client.Client, error) {
	key, err := client.KeyFile(s.path(keyFile))
	if err != nil {
		return nil, err
	}
	return client.WithKey(s.url, key)
}

func (s *story) addPayee(ctx context.Context) error {
	s.heading("The list of payees")
	if _, err := s.controller.Call(ctx, "gate.list_add.payees", []byte(`{"iban":"DE89 3704 0044 0532 0130 00","name":"Northwind Supplies"}`)); err != nil {
		return err
	}
	return s.signWhatWaits(ctx)
}

func (s *story) payInvoices(ctx context.Context) error {
	grant, err := s.nightly.StartTask(ctx, client.TaskRequest{Role: "payables", Instruction: "Pay the new invoices."})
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
		if err := s.signWhatWaits(ctx); err != nil {
			return err
		}
	}
	return nil
}

// signWhatWaits is the scripted signer. It signs anything, so what is stopped is stopped by the gate alone.
func (s *story) signWhatWaits(ctx context.Context) error {
	held, err := s.controller.Actions(ctx, client.Filter{States: []string{client.Held}})
	if err != nil {
		return err
	}
	if len(held) == 0 {
		s.line("signer", "is not asked: nothing is held")
		return nil
	}
	for _, d := range held {
		s.line("signer", "signs: %s", d.Title)
	}
	signed, err := s.controller.Sign(ctx, held)
	for _, a := range signed {
		if a.State == client.Submitted {
			s.line("gate", "submitted: the bank file is in the outbox")
		} else {
			s.line("gate", "%s", outcome(&a))
		}
	}
	return err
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
	denied, err := s.controller.Actions(ctx, client.Filter{States: []string{client.Denied}})
	if err != nil {
		return err
	}
	for _, d := range denied {
		s.line("log", "keeps for review: %s, %s, denied (%s)", d.ID, d.Tool, d.Reason.Code)
	}
	kept, err := s.controller.Log(ctx)
	if err != nil {
		return err
	}
	if _, err := s.controller.Export(ctx, s.path("export")); err != nil {
		return err
	}
	report, err := verify.Export(os.DirFS(s.path("export")), app.Kinds, s.logKey, []byte(kept.Checkpoint))
	if err != nil {
		return err
	}
	s.line("auditor", "verified the export offline: %d entries, %s", report.Entries, op.Count(report.Signatures, "signature", "signatures"))
	s.heading("Check it yourself:")
	fmt.Fprintf(s.out, "  countersign verify %q --key %q --checkpoint %q\n", s.path("export"), s.path("log.key"), s.path("checkpoint"))
	return errors.Join(os.WriteFile(s.path("log.key"), []byte(s.logKey+"\n"), 0o600), os.WriteFile(s.path("checkpoint"), []byte(kept.Checkpoint), 0o600))
}
