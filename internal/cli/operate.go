package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/demo"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/strict"
)

func demoCommand() *cobra.Command {
	var dir string
	cmd := command("demo", "Watch an honest invoice get paid and an injected one get stopped", 0, 0, func(c *invocation, _ []string) error {
		return demo.Scripted(c, dir, c.out)
	})
	cmd.Flags().Bool("scripted", true, "play the signer too, and exit")
	cmd.Flags().StringVar(&dir, "dir", "", "a new or empty `folder` for the demo's files (default: a temporary one)")
	return cmd
}

// readConfig prints each mistake as FILE:LINE:COLUMN, which editors can follow.
func (c *invocation) readConfig(path string) (*config.Config, error) {
	compiled, err := app.ReadConfig(path)
	problems, mistaken := errors.AsType[strict.Problems](err)
	if !mistaken {
		if err == nil {
			c.warn(compiled.Warnings)
		}
		return compiled, err
	}
	for _, problem := range problems {
		c.note("%s:%s", path, problem)
	}
	if c.json {
		if err := c.printJSON(checked{Problems: problems}); err != nil {
			return nil, err
		}
	}
	return nil, errStopped
}

type checked struct {
	Valid    bool            `json:"valid"`
	Problems strict.Problems `json:"problems"`
	Warnings []string        `json:"warnings"`
}

func checkCommand() *cobra.Command {
	return command("check CONFIG", "Validate a configuration file", 1, 1, func(c *invocation, args []string) error {
		compiled, err := c.readConfig(args[0])
		if err != nil {
			return err
		}
		doc := compiled.Document
		return c.print(checked{Valid: true, Warnings: compiled.Warnings}, func() {
			c.say("%s is valid: %s, %s, %s", args[0], op.Count(len(doc.People), "person", "people"), op.Count(len(doc.Tools), "tool", "tools"), op.Count(len(doc.Roles), "role", "roles"))
		})
	})
}

func storageFlags(cmd *cobra.Command, options *app.Options) *cobra.Command {
	cmd.Flags().StringVar(&options.Data, "data", "", "the `folder` for the gate's keys and, by default, its log")
	cmd.Flags().StringVar(&options.Database, "database", "", "keep the log in the PostgreSQL database at this `URL`")
	return require(cmd, "data")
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

func initCommand() *cobra.Command {
	var options app.Options
	return storageFlags(command("init CONFIG --data DIR", "Make a gate, with its configuration sealed as the first entry of its log", 1, 1, func(c *invocation, args []string) error {
		compiled, err := c.readConfig(args[0])
		if err != nil {
			return err
		}
		key, err := app.Init(c, compiled, options)
		if err != nil {
			return err
		}
		return c.print(logKey{compiled.Document.Name, key}, func() {
			c.say("Made the gate %s. Give your auditor its log key:", compiled.Document.Name)
			c.say("  %s", key)
			next := "countersign serve --data " + options.Data
			if options.Database != "" {
				next += " --database URL"
			}
			c.say("Next: %s", next)
		})
	}), &options)
}

func serveCommand() *cobra.Command {
	var options app.Options
	var address, certFile, keyFile string
	cmd := command("serve --data DIR", "Run the gate", 0, 0, func(c *invocation, _ []string) error {
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
		defer stop()
		listener, err := server.Listen(address, certFile, keyFile)
		if err != nil {
			return err
		}
		defer listener.Close()
		options.Log = slog.New(slog.NewTextHandler(c.errOut, nil))
		gate, err := app.Open(ctx, options)
		if err != nil {
			return err
		}
		scheme := "http"
		if certFile != "" {
			scheme = "https"
		}
		view, url := gate.Gate.View(), fmt.Sprintf("%s://%s", scheme, listener.Addr())
		c.say("%s is listening on %s", view.Config.Document.Name, url)
		if !view.Freeze.IsZero() {
			c.note("warning: the gate is frozen; see `countersign unfreeze`")
		}
		return errors.Join(server.Serve(ctx, listener, gate.Handler), gate.Close())
	})
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8470", "the `address` to listen on; off loopback it needs TLS")
	cmd.Flags().StringVar(&certFile, "tls-cert", "", "the certificate chain, as a PEM `file`")
	cmd.Flags().StringVar(&keyFile, "tls-key", "", "its private key, as a PEM `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return storageFlags(cmd, &options)
}
