package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/anchor"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/bundle"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/verify"
)

func verifyCommand() *cobra.Command {
	var kept string
	check := verify.Check{Kinds: app.Kinds}
	cmd := command("verify DIR|FILE --key KEY --checkpoint FILE", "Re-perform an export offline, against a checkpoint that you kept yourself; or check a bundle or a receipt", 1, 1, func(c *invocation, args []string) error {
		info, err := os.Stat(args[0])
		isFile := err == nil && !info.IsDir()
		switch {
		case isFile && info.Name() == audit.EntriesFile:
			return usagef("name the export's folder, not the file in it")
		case isFile && kept != "":
			return usagef("a bundle or a receipt has its own checkpoint; leave out --checkpoint, or name an export's folder")
		case !isFile && kept == "":
			return usagef("%s is not a bundle or a receipt, and for an export --checkpoint is required", args[0])
		}
		if check.Key, err = keyOrFile("--key is neither a log key", check.Key); err != nil {
			return err
		}
		for i, witness := range check.Witnesses {
			if check.Witnesses[i], err = keyOrFile("--witness is neither a witness's key", witness); err != nil {
				return err
			}
		}
		if isFile {
			return c.verifyFile(check, args[0])
		}
		return c.verifyExport(check, args[0], kept)
	})
	cmd.Flags().StringVar(&check.Key, "key", "", "the log's `key` as \"countersign audit key\" prints it, or a file that holds it")
	cmd.Flags().StringVar(&kept, "checkpoint", "", "a `file` that you saved from \"countersign audit checkpoint\", or an anchor's folder")
	cmd.Flags().StringArrayVar(&check.Witnesses, "witness", nil, "demand that the witness with this `key` cosigned the checkpoint; can be repeated")
	return require(cmd, "key")
}

func keyOrFile(neither, key string) (string, error) {
	saved, err := readSaved(key)
	if err != nil && !strings.Contains(key, "+") {
		return "", fmt.Errorf("%s nor a file that holds one: %w", neither, err)
	}
	return cmp.Or(saved, strings.TrimSpace(key)), nil
}

func (c *invocation) verifyFile(check verify.Check, path string) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	report, err := bundle.Verify(file, check.Kinds, check.Key)
	if err == nil {
		err = check.Cosigned([]byte(report.Checkpoint))
	}
	if err != nil {
		return fmt.Errorf("NOT verified: %w", err)
	}
	return c.print(report, func() {
		for _, line := range report.Lines() {
			c.say("%s", line)
		}
	})
}

func (c *invocation) verifyExport(check verify.Check, dir, kept string) error {
	if info, err := os.Stat(kept); err == nil && info.IsDir() {
		check.Kept = anchored(kept)
	} else if checkpoint, err := readSaved(kept); err == nil {
		check.Kept = verify.One([]byte(checkpoint + "\n"))
	} else {
		return err
	}
	terminal, isFile := c.errOut.(*os.File)
	if isFile && term.IsTerminal(int(terminal.Fd())) {
		check.Progress = func(done, all int64) { fmt.Fprintf(terminal, "\r%3d%%  %d of %d entries", 100*done/all, done, all) }
	}
	// Little stays alive while much is parsed, so by default the collector would run all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(128 << 20))
	report, err := check.Export(os.DirFS(dir))
	if check.Progress != nil {
		fmt.Fprintf(terminal, "\r%50s\r", "")
	}
	if err != nil {
		return fmt.Errorf("NOT verified: %w", err)
	}
	if durable.SameFile(kept, filepath.Join(dir, audit.CheckpointFile)) {
		if report.KeyOnlyNamed {
			return errors.New("NOT verified: this checkpoint came with the export and your key did not sign it, so anyone could have made both; bring one that you kept, or the log's present key")
		}
		c.note("warning: this checkpoint came with the export, so it cannot expose a rewrite by whoever holds the gate's key; use one that you kept")
	}
	if report.KeyOnlyNamed {
		c.note("warning: the log names your key, which signed none of these checkpoints, so all rests on your checkpoint being genuine")
	}
	for _, s := range report.Successors {
		lost, service := "no checkpoint shows how much was", "People have since signed it back into service."
		if s.Lost > 0 {
			lost = "at least " + op.Count(int(s.Lost), "entry was", "entries were")
		}
		if s.Frozen {
			service = "It is still frozen."
		}
		c.note("WARNING: at entry %d, on %s, the log was restored from a backup, and %s lost. Nobody signed that, and what happened in between cannot be checked. It goes on as %s. %s",
			s.Entry, s.Time.Format(time.DateOnly), lost, s.Name, service)
	}
	return c.print(report, func() { c.describeReport(report) })
}

// anchored yields every checkpoint in an anchor's folder, or in a part of one. Other logs may share it.
func anchored(dir string) verify.Keeper {
	return func(identity action.Hash) iter.Seq2[verify.Kept, error] {
		return func(yield func(verify.Kept, error) bool) {
			whole, err := filepath.Abs(dir)
			folder := os.DirFS(dir)
			err = cmp.Or(err, fs.WalkDir(folder, ".", func(name string, file fs.DirEntry, err error) error {
				if err != nil || !file.Type().IsRegular() || filepath.Ext(name) != ".checkpoint" {
					return err
				}
				signed, err := fs.ReadFile(folder, name)
				// An empty file is one that a crash cut short.
				stray := len(signed) == 0 || !strings.Contains(filepath.Join(whole, name), anchor.Home(identity))
				if err == nil && !yield(verify.Kept{Name: "the anchor's " + name, Signed: signed, Stray: stray}, nil) {
					return fs.SkipAll
				}
				return err
			}))
			if err != nil {
				yield(verify.Kept{}, err)
			}
		}
	}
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
	if e := r.Erased; e.Payloads > 0 {
		c.say("Erased, each as a signature or the retention allowed: %s.", op.Count(e.Payloads, "payload", "payloads"))
		c.say("So %s checked by facts alone, %s without the task's instruction and bindings, and %s not at all.",
			op.Count(e.Requests, "action was", "actions were"), op.Count(e.TaskCalls, "other", "others"), op.Count(e.Envelopes, "bank file or other envelope", "bank files or other envelopes"))
	}
	if last := r.Keys[len(r.Keys)-1]; len(r.Keys) > 1 {
		c.say("The log has had %d keys. Since entry %d it is %s", len(r.Keys), last.From-1, last.Key)
	}
	if r.Witnessed > 0 {
		c.say("Your witnesses cosigned the first %d entries.", r.Witnessed)
	}
	if r.Protected < r.Entries {
		c.say("Your checkpoint covers the first %d entries. For the rest there is only the gate's signature.", r.Protected)
	}
}
