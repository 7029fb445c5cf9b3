package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
