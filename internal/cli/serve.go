package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/logs"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/server/admission"
	"github.com/countersign-gate/countersign/internal/server/metrics"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/tracing"
	"github.com/countersign-gate/countersign/internal/version"
)

// A service is a gate as `serve` was told to run it.
type service struct {
	options             app.Options
	at                  endpoint
	addressChosen       bool
	rate                int
	drain               time.Duration
	metrics             metrics.Flags
	traces              tracing.Options
	logFormat, logLevel string
}

func serveCommand() *cobra.Command {
	var s service
	var cmd *cobra.Command
	cmd = command("serve --data DIR", "Run the gate", 0, 0, func(c *invocation, _ []string) error {
		s.addressChosen = cmd.Flags().Changed("listen")
		if handlerPort := os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT"); handlerPort != "" && !s.addressChosen {
			s.at.address, s.addressChosen = "127.0.0.1:"+handlerPort, true // where the Azure Functions host looks for a custom handler
		}
		if err := s.check(); err != nil {
			return err
		}
		return s.run(c)
	})
	s.at.flags(cmd, defaultAddress, "the `address` to listen on; off loopback it needs TLS")
	flags := cmd.Flags()
	flags.StringVar(&s.options.Anchor, "anchor", "", "the `folder` for checkpoints, which must not go back in time with the database (default: DIR.anchor)")
	flags.BoolVar(&s.options.EasyAuth, "easyauth", false, "believe the principal header of Azure App Service authentication")
	flags.StringVar(&s.options.AcceptDate, "accept-date", "", "today's `date`, as YYYY-MM-DD, to accept a clock that is far ahead of when the gate last ran")
	flags.IntVar(&s.rate, "rate", admission.DefaultRate, "how many `requests` a minute each task, workload or person may make")
	flags.DurationVar(&s.drain, "drain", 0, "once told to stop, go on serving this long with /readyz failing, like 10s")
	s.metrics.AddTo(cmd)
	flags.StringVar(&s.traces.Collector, "otlp-endpoint", "", "send traces to the OpenTelemetry collector at this `URL`, like http://localhost:4318")
	flags.Float64Var(&s.traces.Sample, "otlp-sample", 1, "the `share` that is traced of the requests that bring no trace")
	flags.StringVar(&s.logFormat, "log-format", "text", "the process log's `format`: text or json")
	flags.StringVar(&s.logLevel, "log-level", "info", "the lowest `level` that is logged: debug, info, warn or error")
	return storageFlags(cmd, &s.options)
}

func (s *service) check() error {
	const highestRate = 1_000_000_000
	if err := s.at.check(); err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(s.at.address)
	_, notADate := time.Parse(time.DateOnly, s.options.AcceptDate)
	switch {
	case s.options.AcceptDate != "" && notADate != nil:
		return usagef("--accept-date: write today's date, as YYYY-MM-DD")
	case s.options.EasyAuth && !origin.IsLoopback(host):
		return usagef("--easyauth believes an unsigned header, so only the platform may reach the gate; listen on 127.0.0.1")
	case s.rate < 1 || s.rate > highestRate:
		return usagef("--rate: write a number of requests a minute, from 1 to %d", highestRate)
	case s.drain < 0:
		return usagef("--drain: write a length of time, like 10s")
	case !(s.traces.Sample >= 0 && s.traces.Sample <= 1):
		return usagef("--otlp-sample: write a share from 0 to 1, like 0.05")
	}
	if err := s.metrics.Check(); err != nil {
		return usagef("%w", err)
	}
	return nil
}

func (s *service) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(s.logLevel)) != nil {
		return nil, usagef("--log-level: write debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: level}); s.logFormat {
	case "text":
		return logs.Sparing(slog.New(slog.NewTextHandler(to, options))), nil
	case "json":
		return logs.Sparing(slog.New(slog.NewJSONHandler(to, options))), nil
	}
	return nil, usagef("--log-format: write text or json")
}

func (s *service) run(c *invocation) (err error) {
	if s.options.Log, err = s.logger(c.errOut); err != nil {
		return err
	}
	slog.SetDefault(s.options.Log)
	doors := port.Options{Log: s.options.Log, Desk: admission.NewDesk(s.rate, s.options.Log)}
	if s.traces.Collector != "" {
		s.traces.Headers, s.traces.Version, s.traces.Log = os.Getenv("OTEL_EXPORTER_OTLP_HEADERS"), version.String(), s.options.Log
		if doors.Tracer, err = tracing.New(s.traces); err != nil {
			return usagef("--otlp-endpoint: %w", err)
		}
		defer doors.Tracer.Close()
	}
	ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := port.Listen(s.at.address, s.at.certFile, s.at.keyFile)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; if that is this gate, it is serving already; otherwise give --listen another port, which the configuration's url must lead to", err)
	} else if err != nil {
		return err
	}
	defer listener.Close()
	gate, err := app.Open(ctx, s.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gate.Close()) }()
	hide, err := s.metrics.Show(ctx, metrics.Sources{Gate: gate.Gate, Desk: doors.Desk, Listener: listener, Tracer: doors.Tracer}, &doors, s.at.certFile, s.at.keyFile)
	if err != nil {
		return err
	}
	defer hide()
	s.announce(c, gate, listener)
	defer context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once, which is as safe as any crash
		s.options.Log.Info("stopping, once the requests under way have finished", "drain", s.drain.String())
	})()
	return port.ServeAndDrain(ctx, listener, server.Handler(gate.Gate, doors), s.drain)
}

func (s *service) announce(c *invocation, gate *app.App, listener net.Listener) {
	view, warnings := gate.Gate.View(), gate.Unapplied()
	if !view.Freeze.IsZero() {
		warnings = append(warnings, "the gate is frozen; see `countersign unfreeze`")
	}
	doc := view.Config.Document
	if listen := listenFlag(doc.URL); listen != "" && !s.addressChosen {
		warnings = append(warnings, fmt.Sprintf("the configuration's url is %s, but this gate listens on %s; unless a proxy leads here, serve with%s", doc.URL, defaultAddress, listen))
	}
	if s.logFormat == "json" { // a collector of logs takes no line in another form
		for _, warning := range warnings {
			s.options.Log.Warn(warning)
		}
		s.options.Log.Info("listening", "gate", doc.Name, "url", s.at.url(listener), "console", doc.URL, "version", version.String())
	} else {
		c.warn(warnings)
		c.note("People open the console at %s, the configuration's url.", doc.URL)
		c.say("%s is listening on %s", doc.Name, s.at.url(listener))
	}
}
