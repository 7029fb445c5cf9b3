package metrics

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/server/port"
)

// Flags say whether and where a gate or a rail serves its metrics.
type Flags struct{ address, tokenFile string }

// AddTo gives them to a command.
func (f *Flags) AddTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "metrics-listen", "", "serve Prometheus metrics at this `address`; off loopback it needs TLS")
	cmd.Flags().StringVar(&f.tokenFile, "metrics-token-file", "", "the `file` with the bearer token that a scraper must bring")
	cmd.MarkFlagsRequiredTogether("metrics-listen", "metrics-token-file")
}

// Check refuses a token that would not do.
func (f *Flags) Check() error {
	if f.address == "" {
		return nil
	}
	if _, err := readToken(f.tokenFile); err != nil {
		return fmt.Errorf("--metrics-token-file: %w", err)
	}
	return nil
}

// Show serves the metrics, if they were asked for, until hide is called, and so all through a drain.
// It has the doors count their requests.
func (f *Flags) Show(ctx context.Context, from Sources, doors *port.Options, certFile, keyFile string) (hide func(), err error) {
	if f.address == "" {
		return func() {}, nil
	}
	listener, err := port.Listen(f.address, certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	scheme, log := "http://", doors.Log
	if certFile != "" {
		scheme = "https://"
	}
	log.Info("metrics are served", "url", scheme+listener.Addr().String()+"/metrics")
	shown := New(from)
	doors.Observe = shown.Observe
	ctx, hide = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		if err := port.Serve(ctx, listener, shown.Handler(f.tokenFile, log)); err != nil {
			log.Error("metrics are no longer served", "error", err)
		}
	}()
	return hide, nil
}
