// Package cli is the countersign command.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/version"
	"github.com/countersign-gate/countersign/internal/visible"
)

// errStopped ends a command whose output has already said what was denied or failed.
var errStopped = errors.New("stopped")

// A usageError is a mistake in how the command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A failure is any other error of a command that was called correctly.
type failure struct{ error }

// Main runs the command line, and returns 0 for done or held, 1 for denied or failed, and 2 for wrong usage.
func Main() int {
	root := group("countersign", "A gate between an AI agent and everything it can do",
		demoCommand(), checkCommand(), initCommand(), serveCommand(), applyCommand(), configCommand(),
		listCommand(), peopleCommand(), taskCommand(), toolsCommand(), callCommand(), agentCommand(),
		pendingCommand(), actionsCommand(), showCommand(), signCommand(), refuseCommand(), settleCommand(), freezeCommand(), unfreezeCommand(),
		runCommand(), statementCommand(), paymentsCommand(), paidCommand(), overrideCommand(), vaultCommand(),
		auditCommand(), verifyCommand(), invoiceCommand(), sanitizeCommand(),
		backupCommand(), restoreCommand(), setupCommand(), connectCommand(), doctorCommand(),
	)
	root.Long = root.Short + `.

Commands that talk to a gate read the environment:
  COUNTERSIGN_URL      the gate (default ` + defaultURL + `)
  COUNTERSIGN_KEY      a person's or workload's SSH key file, or the public half of one in ssh-agent
  COUNTERSIGN_SESSION  in place of a key, a person's token from the console's People page
  COUNTERSIGN_TOKEN    an agent's token, from "countersign task start"
  COUNTERSIGN_STATE    where each gate's last checkpoint is remembered (default: in your configuration folder)`
	root.Version, root.SilenceErrors, root.SilenceUsage = version.String(), true, true
	root.PersistentFlags().Bool("json", false, "print data as JSON")
	cobra.EnableCommandSorting = false
	addCompletion(root)

	cmd, err := root.ExecuteContextC(context.Background())
	failed, ran := errors.AsType[failure](err)
	switch {
	case err == nil:
		return 0
	case ran && errors.Is(failed.error, errStopped):
		return 1
	}
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(os.Stderr, "countersign:", visible.Text(strings.TrimSpace(line)))
	}
	if ran {
		return 1
	}
	fmt.Fprintf(os.Stderr, "countersign: see `%s --help`\n", cmd.CommandPath())
	return 2
}

// command returns a command that takes between least and most arguments; a most of -1 is any number.
func command(use, short string, least, most int, run func(c *invocation, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < least || most >= 0 && len(args) > most {
				return usagef("usage: %s", cmd.UseLine())
			}
			if slices.Contains(args, "") {
				return usagef("an argument is empty, as from a variable that is not set; usage: %s", cmd.UseLine())
			}
			asJSON, _ := cmd.Flags().GetBool("json") // the root defines it
			err := run(&invocation{cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), bufio.NewReader(cmd.InOrStdin()), asJSON}, args)
			if _, misuse := errors.AsType[usageError](err); err == nil || misuse {
				return err
			}
			return failure{err}
		},
	}
}

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, SuggestionsMinimumDistance: 2, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
			return usagef("name a command")
		}
		if cmd.Flags().Lookup(args[0]) != nil {
			return usagef("there is no command %q; did you mean --%s?", args[0], args[0])
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return usagef("there is no command %q; did you mean %q?", args[0], near[0])
		}
		return usagef("there is no command %q", args[0])
	}, Args: cobra.ArbitraryArgs}
	cmd.AddCommand(commands...)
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

// explain adds to a command's help.
func explain(cmd *cobra.Command, text string) *cobra.Command {
	cmd.Long = cmd.Short + ".\n\n" + text
	return cmd
}

// pairs reads arguments of the form KEY=VALUE.
func pairs(args []string) (map[string]string, error) {
	values := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if _, twice := values[key]; !ok || twice {
			return nil, usagef("%q: write each as KEY=VALUE, once, with quotes around a value that has spaces", arg)
		}
		values[key] = value
	}
	return values, nil
}
