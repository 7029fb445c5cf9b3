package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/demo"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/server/port"
)

func demoCommand() *cobra.Command {
	var dir string
	var scripted bool
	cmd := command("demo", "Sign an honest invoice, and watch an injected one get stopped", 0, 0, func(c *invocation, _ []string) error {
		if c.json {
			return usagef("the demo tells a story and prints no data, so it takes no --json")
		}
		if scripted || !term.IsTerminal(int(os.Stdin.Fd())) {
			return demo.Scripted(c, dir, c.out)
		}
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return demo.Live(ctx, dir, c.in, c.out)
	})
	cmd.Flags().BoolVar(&scripted, "scripted", false, "play the signer too, and exit; the default without a terminal")
	cmd.Flags().StringVar(&dir, "dir", "", "a new or empty `folder` for the demo's files (default: a temporary one)")
	return cmd
}

func storageFlags(cmd *cobra.Command, options *app.Options) *cobra.Command {
	cmd.Flags().StringVar(&options.Data, "data", "", "the `folder` for the gate's keys and, by default, its log")
	cmd.Flags().StringVar(&options.Database, "database", "", "keep the log in the PostgreSQL database at this `URL` (default: COUNTERSIGN_DATABASE)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		options.Database = cmp.Or(options.Database, os.Getenv("COUNTERSIGN_DATABASE"))
		options.Seed = strings.TrimSpace(os.Getenv("COUNTERSIGN_SEED"))
		_ = os.Unsetenv("COUNTERSIGN_SEED") // so that no child process inherits it
		switch {
		case options.Seed == "" && options.Data == "":
			return usagef("--data is required; usage: %s", cmd.UseLine())
		case options.Seed != "" && options.Data != "":
			return usagef("the gate's keys come from --data or from COUNTERSIGN_SEED; drop one of the two")
		}
		return nil
	}
	return cmd
}

func require(cmd *cobra.Command, flags ...string) *cobra.Command {
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, flag := range flags {
			if cmd.Flag(flag).Value.String() == "" {
				return usagef("--%s is required; usage: %s", flag, cmd.UseLine())
			}
		}
		return nil
	}
	return cmd
}

// An endpoint is where the gate listens.
type endpoint struct{ address, certFile, keyFile string }

func (p *endpoint) flags(cmd *cobra.Command, address, usage string) {
	cmd.Flags().StringVar(&p.address, "listen", address, usage)
	cmd.Flags().StringVar(&p.certFile, "tls-cert", "", "the certificate chain, as a PEM `file`")
	cmd.Flags().StringVar(&p.keyFile, "tls-key", "", "its private key, as a PEM `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// check refuses a malformed --listen before anything is made.
func (p *endpoint) check() error {
	_, number, err := net.SplitHostPort(p.address)
	if err == nil {
		_, err = strconv.ParseUint(number, 10, 16)
	}
	if err != nil {
		return usagef("--listen: %q is not an address; write it like %s", p.address, defaultAddress)
	}
	return nil
}

const defaultAddress = "127.0.0.1:8470"

func serveCommand() *cobra.Command {
	var options app.Options
	var at endpoint
	var cmd *cobra.Command
	cmd = command("serve --data DIR", "Run the gate", 0, 0, func(c *invocation, _ []string) error {
		if handlerPort := os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT"); handlerPort != "" && !cmd.Flags().Changed("listen") {
			at.address = "127.0.0.1:" + handlerPort // where the Azure Functions host looks for a custom handler
		}
		if err := at.check(); err != nil {
			return err
		}
		if host, _, _ := net.SplitHostPort(at.address); options.EasyAuth && !origin.IsLoopback(host) {
			return usagef("--easyauth believes an unsigned header, so only the platform may reach the gate; listen on 127.0.0.1")
		}
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
		defer stop()
		listener, err := port.Listen(at.address, at.certFile, at.keyFile)
		if err != nil {
			return err
		}
		defer listener.Close()
		options.Log = slog.New(slog.NewTextHandler(c.errOut, nil))
		gate, err := app.Open(ctx, options)
		if err != nil {
			return err
		}
		view := gate.Gate.View()
		c.warn(gate.Unapplied())
		if !view.Freeze.IsZero() {
			c.note("warning: the gate is frozen; see `countersign unfreeze`")
		}
		c.note("People open the console at %s, the configuration's url.", view.Config.Document.URL)
		scheme := "http"
		if at.certFile != "" {
			scheme = "https"
		}
		c.say("%s is listening on %s://%s", view.Config.Document.Name, scheme, listener.Addr())
		return errors.Join(port.Serve(ctx, listener, gate.Handler), gate.Close())
	})
	at.flags(cmd, defaultAddress, "the `address` to listen on; off loopback it needs TLS")
	cmd.Flags().StringVar(&options.Anchor, "anchor", "", "the `folder` for checkpoints, which must not go back in time with the database (default: DIR.anchor)")
	cmd.Flags().BoolVar(&options.EasyAuth, "easyauth", false, "believe the principal header of Azure App Service authentication")
	return storageFlags(cmd, &options)
}
