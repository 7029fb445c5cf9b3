package demo

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/connector/sepa/banktest"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/rail"
	"github.com/countersign-gate/countersign/internal/server/port"
)

// startRail does what `countersign-rail init` and `serve` do.
func (s *story) startRail(ctx context.Context) error {
	export := s.path("rail-founding")
	if _, err := s.as[setup].Export(ctx, export); err != nil {
		return err
	}
	// The story tells what the rail would announce, so only its errors are shown.
	options := rail.Options{Data: s.path("rail"), Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))}
	_, err := rail.Init(ctx, rail.Founding{Export: os.DirFS(export), URL: s.railURL(), Key: s.logKey}, options)
	if err := errors.Join(err, os.RemoveAll(export)); err != nil {
		return err
	}
	r, err := rail.Open(ctx, options)
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx)) // it outlasts the gate, which may be speaking to it
	served := make(chan error, 1)
	go func() { served <- port.Serve(serving, s.railPort, r.Handler) }()
	s.stopRail = func() error {
		stop()
		return errors.Join(<-served, r.Close())
	}
	return nil
}

func (s *story) railURL() string { return "http://" + s.railPort.Addr().String() }

// book plays the bank for a payment that the rail has taken, and waits until the gate has heard.
func (s *story) book(ctx context.Context, payment string) error {
	written, err := os.ReadDir(s.path("outbox"))
	if err != nil {
		return err
	}
	for _, entry := range written {
		content, err := os.ReadFile(filepath.Join(s.path("outbox"), entry.Name()))
		if err != nil {
			return err
		}
		file, err := pain.Read(content)
		if err != nil {
			return err
		}
		statement := banktest.Statement{Account: file.Debtor.IBAN, Entries: banktest.Debits(file, time.Now())}
		if err := os.WriteFile(filepath.Join(s.path("statements"), entry.Name()), statement.Bytes(), 0o600); err != nil {
			return err
		}
		s.line("bank", "debits %s, and sends the rail a camt.053 statement", pain.Sum(file.Transfers).Grouped())
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		now, err := s.as[setup].Action(ctx, payment, 0)
		if err != nil {
			return err
		}
		if now.State != client.Submitted {
			s.line("gate", "%s", outcome(now))
			return nil
		}
	}
}
