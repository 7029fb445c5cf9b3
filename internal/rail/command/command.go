// Package command is the countersign-rail command.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/connector/evm/relay"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/rail"
	"github.com/countersign-gate/countersign/internal/server/metrics"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/version"
	"github.com/countersign-gate/countersign/internal/visible"
)

// Run runs a command line, and returns 0 for done, 1 for failed, and 2 for wrong usage.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	root := &cobra.Command{
		Use: "countersign-rail", Short: "Hold a bank's credential or outbox, or a chain's key, apart from the gate, and pay only what people have signed",
		SilenceErrors: true, SilenceUsage: true, Version: version.String(),
	}
	status := 2
	for _, cmd := range []*cobra.Command{initCommand(), serveCommand(), keygenCommand(), deployCommand()} {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			status = 1
			return run(cmd, args)
		}
		if cmd.Flag("data") != nil {
			cobra.CheckErr(cmd.MarkFlagRequired("data"))
		}
		root.AddCommand(cmd)
	}
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		say(errOut, "countersign-rail: %s", strings.TrimSpace(line))
	}
	if status == 2 {
		say(errOut, "countersign-rail: see `%s --help`", cmd.CommandPath())
	}
	return status
}

// say spells out hidden characters, so that no text from an export can drive the terminal.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, visible.Text(fmt.Sprintf(format, args...)))
}

func serveCommand() *cobra.Command {
	var options rail.Options
	var address, certFile, keyFile string
	var shown metrics.Flags
	cmd := &cobra.Command{Use: "serve --data DIR", Short: "Run the rail", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if err := shown.Check(); err != nil {
			return err
		}
		options.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		options.Relay = relay.New(options.Data)
		r, err := rail.Open(cmd.Context(), options)
		if err != nil {
			return err
		}
		view := r.Gate.View()
		if address == "" {
			address = defaultAddress(view.Founded.Follows.URL)
		}
		listener, err := port.Listen(address, certFile, keyFile)
		if err != nil {
			return errors.Join(err, r.Close())
		}
		doors := port.Plain(options.Log)
		hide, err := shown.Show(cmd.Context(), metrics.Sources{Gate: r.Gate, Desk: doors.Desk, Listener: listener}, &doors, certFile, keyFile)
		if err != nil {
			return errors.Join(err, listener.Close(), r.Close())
		}
		defer hide()
		if reason := view.StoppedByFreeze(nil); reason != nil {
			say(cmd.ErrOrStderr(), "warning: %s", reason.Message)
		}
		say(cmd.OutOrStdout(), "The rail %s of %s is listening on %s", view.Founded.Follows.URL, view.Config.Document.Name, listener.Addr())
		return errors.Join(port.Serve(cmd.Context(), listener, r.Routes(doors)), r.Close())
	}}
	cmd.Flags().StringVar(&options.Data, "data", "", "the `folder` that init made")
	cmd.Flags().StringVar(&address, "listen", "", "the `address` to listen on; off loopback it needs TLS (default: the URL's port, on loopback)")
	cmd.Flags().StringVar(&options.AcceptDate, "accept-date", "", "today's `date`, to start though the clock is far ahead of the log")
	cmd.Flags().StringVar(&certFile, "tls-cert", "", "the certificate chain, as a PEM `file`")
	cmd.Flags().StringVar(&keyFile, "tls-key", "", "its private key, as a PEM `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	shown.AddTo(cmd)
	return cmd
}

func defaultAddress(own string) string {
	u, _ := url.Parse(own) // it was checked when the rail was made
	switch {
	case u.Port() == "":
		return "127.0.0.1:8471"
	case origin.IsLoopback(u.Hostname()) && u.Hostname() != "localhost":
		return u.Host
	}
	return "127.0.0.1:" + u.Port()
}
