package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/rail"
)

func initCommand() *cobra.Command {
	var options rail.Options
	var founding rail.Founding
	var checkpointFile string
	var yes bool
	cmd := &cobra.Command{Use: "init EXPORT_DIR --url URL --data DIR", Short: "Make a rail from an export of its gate's log", Args: cobra.ExactArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := cmd.OutOrStdout()
		if checkpointFile != "" {
			saved, err := os.ReadFile(checkpointFile)
			if err == nil {
				saved, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), saved)
			}
			if err != nil {
				return err
			}
			founding.Checkpoint = []byte(strings.TrimSpace(strings.ReplaceAll(string(saved), "\r\n", "\n")) + "\n")
		}
		founding.Export, founding.Key = os.DirFS(args[0]), strings.TrimSpace(founding.Key)
		founding.Confirm = func(pin *rail.Pin) error {
			describe(out, pin)
			if checkpointFile == "" {
				say(out, "Only the gate vouches for this export. Have each person compare their fingerprints with their own keys, or pass --key and --checkpoint from before you had any doubt of it.")
			}
			if yes || agrees(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr(), "Obey these keys, within these caps?") {
				return nil
			}
			return errors.New("no rail was made; answer yes, or pass --yes")
		}
		logKey, err := rail.Init(cmd.Context(), founding, options)
		if err != nil {
			return err
		}
		say(out, "Made the rail. Give your auditor its own log key:")
		say(out, "  %s", logKey)
		say(out, "Next: countersign-rail serve --data %s", options.Data)
		return nil
	}
	cmd.Flags().StringVar(&founding.URL, "url", "", "the rail's `URL`, as the gate's configuration has it under rail:")
	cmd.Flags().StringVar(&options.Data, "data", "", "the `folder` for the rail's keys and log")
	cmd.Flags().StringVar(&founding.Key, "key", "", "refuse any gate but the one whose log `key` this is, as \"countersign init\" printed it")
	cmd.Flags().StringVar(&checkpointFile, "checkpoint", "", "refuse any history but that of a `file` kept from \"countersign audit checkpoint\"")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	cobra.CheckErr(cmd.MarkFlagRequired("url"))
	return cmd
}

func agrees(ctx context.Context, in io.Reader, errOut io.Writer, question string) bool {
	fmt.Fprint(errOut, question+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(in).ReadString('\n') // the end of input is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

func describe(out io.Writer, pin *rail.Pin) {
	doc, follows := pin.Config.Document, pin.Founded.Follows
	say(out, "The gate %s, after %s:", doc.Name, op.Count(pin.Changes, "change", "changes"))
	say(out, "  identity  %s", follows.Gate)
	say(out, "  log key   %s", pin.GateKey)
	say(out, "Keys:")
	for _, name := range append(slices.Sorted(maps.Keys(doc.People)), config.Recovery) {
		for _, fingerprint := range slices.Sorted(maps.Keys(pin.Roster)) {
			if holder := pin.Roster[fingerprint]; holder.Name == name && holder.Counts {
				say(out, "  %s  %s", name, fingerprint)
			} else if holder.Name == name {
				say(out, "  %s  %s (cannot sign)", name, fingerprint)
			}
		}
	}
	say(out, "Changes need %d of: %s", doc.Governance.Quorum, strings.Join(pin.Config.Governors, ", "))
	pays := false
	for _, name := range slices.Sorted(maps.Keys(pin.Config.Tools)) {
		tool := pin.Config.Tools[name]
		if doc.Connectors[tool.Connector].Rail != follows.URL || tool.Own {
			continue
		}
		pays = true
		does := "pays from " + tool.Account
		if tool.Account == "" {
			does = "uses " + doc.Tools[name].Use
		}
		say(out, "The tool %s %s, and needs %d of: %s", name, does, tool.Quorum, strings.Join(tool.Signers, ", "))
		for _, limit := range tool.Limits {
			say(out, "  at most %s", limit.Limit)
		}
		for _, rule := range tool.Rules {
			say(out, "  when %s: %s", rule.When, map[bool]string{true: "deny", false: fmt.Sprint(max(tool.Quorum, rule.Quorum), " must sign")}[rule.Then == config.ThenDeny])
		}
		for _, check := range tool.OnList {
			say(out, "  %s is on the list %s, whose cooling-off of %s starts again now", check.Argument, check.List, doc.Lists[check.List].CoolingOff)
		}
	}
	if !pays {
		say(out, "warning: no tool pays through this rail yet; put `rail: %s` on a payment connector, and apply that", follows.URL)
	}
	if len(doc.Notify) == 0 {
		say(out, "warning: there is no channel under notify, so the rail announces new payees and keys only on its own log output")
	}
	for _, a := range pin.Refused {
		say(out, "warning: the rail does not follow action %s (%s): %s", a.SignedAs(), a.ToolName(), a.Reason().Message)
	}
}
