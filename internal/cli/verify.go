package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/verify"
)

func verifyCommand() *cobra.Command {
	var key, checkpointFile string
	cmd := command("verify DIR --key KEY --checkpoint FILE", "Check an export offline, against a checkpoint that you kept yourself", 1, 1, func(c *invocation, args []string) error {
		if saved, err := readSaved(key); err == nil {
			key = saved
		} else if !strings.Contains(key, "+") {
			return fmt.Errorf("--key is neither a log key nor a file that holds one: %w", err)
		}
		checkpoint, err := readSaved(checkpointFile)
		if err != nil {
			return err
		}
		report, err := verify.Export(os.DirFS(args[0]), app.Kinds, strings.TrimSpace(key), []byte(checkpoint+"\n"))
		if err != nil {
			return fmt.Errorf("NOT verified: %w", err)
		}
		if sameFile(checkpointFile, filepath.Join(args[0], audit.CheckpointFile)) {
			c.note("warning: this checkpoint came with the export, so it cannot expose a rewrite by whoever holds the gate's key; use one that you kept")
		}
		return c.print(report, func() { c.describeReport(report) })
	})
	cmd.Flags().StringVar(&key, "key", "", "the log's `key` as \"countersign audit key\" prints it, or a file that holds it")
	cmd.Flags().StringVar(&checkpointFile, "checkpoint", "", "a `file` that you saved from \"countersign audit checkpoint\"")
	return require(cmd, "key", "checkpoint")
}

// readSaved returns the text that someone saved, whichever shell or editor they used.
func readSaved(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (c *invocation) describeReport(r *verify.Report) {
	c.say("Verified %s: %s, %s.", r.Name, op.Count(int(r.Entries), "entry", "entries"), op.Count(r.Signatures, "signature", "signatures"))
	var counts []string
	for _, state := range action.States {
		if n := r.Actions[state]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, state))
		}
	}
	if counts != nil {
		c.say("Actions: %s.", strings.Join(counts, ", "))
	}
	if r.Protected < r.Entries {
		c.say("Your checkpoint covers the first %d entries. For the rest there is only the gate's signature.", r.Protected)
	}
}
