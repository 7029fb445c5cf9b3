package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/verify"
)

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
