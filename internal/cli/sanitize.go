package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/sanitize"
)

func sanitizeCommand() *cobra.Command {
	var write bool
	cmd := command("sanitize DIR", "Find identifiers and secrets in a folder before it is published", 1, 1, func(c *invocation, args []string) error {
		dir := args[0]
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return usagef("%s is not a folder; name the folder that is to be published", dir)
		}
		run := sanitize.Scan
		if write {
			run = sanitize.Rewrite
		}
		report, err := run(dir)
		if err == nil {
			err = c.print(report, func() { c.sayFindings(dir, report) })
		}
		if err == nil && report.Remaining() > 0 {
			return errStopped
		}
		return err
	})
	cmd.Flags().BoolVar(&write, "write", false, "put placeholders in their place; there is no undo, so work on a copy")
	return cmd
}

func (c *invocation) sayFindings(dir string, report *sanitize.Report) {
	inFiles := 0
	for _, f := range report.Findings {
		place, remedy := fmt.Sprintf("%s:%d", filepath.Join(dir, f.File), f.Line), ""
		switch {
		case f.Line == 0:
			place, remedy = filepath.Join(dir, f.File), " (by its name; rename or remove it)"
		case f.Placeholder != "":
			remedy = " -> " + f.Placeholder
		default:
			inFiles++
		}
		c.say("%s: %s: %s%s", place, f.Kind, f.Excerpt, remedy)
	}
	for _, s := range report.Skipped {
		c.note("skipped %s: %s", filepath.Join(dir, s.File), s.Because)
	}
	c.note("%s read, %d skipped: %d found, %d replaced.",
		op.Count(report.Scanned, "file", "files"), len(report.Skipped), len(report.Findings), len(report.Findings)-report.Remaining())
	if inFiles > 0 {
		c.note("Remove them, or run again with --write. Replace any credential that has already been shared.")
	}
}
