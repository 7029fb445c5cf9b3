package cli

import (
	"cmp"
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

func (p *endpoint) url(listener net.Listener) string {
	if p.certFile != "" {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}
