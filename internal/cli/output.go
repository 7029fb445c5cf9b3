package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/visible"
)

// An invocation is one run of a command. Whatever it prints has its hidden
// characters spelt out, so no text from an agent or a document can drive the terminal.
type invocation struct {
	context.Context
	out, errOut io.Writer
	in          *bufio.Reader
	json        bool
}

// print writes v as JSON if that was asked for, and otherwise calls forPeople.
func (c *invocation) print(v any, forPeople func()) error {
	if c.json {
		return c.printJSON(v)
	}
	forPeople()
	return nil
}

func (c *invocation) printJSON(v any) error {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.out, visible.JSON(text))
	return err
}

func (c *invocation) say(format string, args ...any) {
	fmt.Fprintln(c.out, visible.Text(fmt.Sprintf(format, args...)))
}

// note tells the person something that is not the command's data.
func (c *invocation) note(format string, args ...any) {
	fmt.Fprintln(c.errOut, visible.Text(fmt.Sprintf(format, args...)))
}

func (c *invocation) warn(warnings []string) {
	for _, warning := range warnings {
		c.note("warning: %s", warning)
	}
}

// table aligns rows in columns.
func (c *invocation) table(indent string, rows [][]string) {
	out := bufio.NewWriter(c.out) // or each cell and each gap would be a write of its own
	defer out.Flush()
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = visible.Text(cell)
		}
		fmt.Fprintln(w, indent+strings.Join(cells, "\t"))
	}
	w.Flush()
}

// printAction prints an action, and returns errStopped unless it is done or on its way.
func (c *invocation) printAction(a *client.Action) error {
	var err error
	if c.json {
		err = c.printJSON(a)
	} else {
		c.say("%s", summary(a))
		c.warn(a.Warnings)
		if a.Result != nil {
			err = c.printJSON(a.Result)
		}
	}
	if err == nil && (a.Stopped() || a.State == client.Unknown) {
		return errStopped
	}
	return err
}

func summary(a *client.Action) string {
	line := fmt.Sprintf("%s  %s  %s", a.ID, a.Tool, a.State)
	if a.Reason != nil {
		line += fmt.Sprintf(" (%s): %s", a.Reason.Code, a.Reason.Message)
	}
	return line
}

func when(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

func joinPairs(values map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return strings.Join(parts, " ")
}

var needsNoQuotes = regexp.MustCompile(`^[\w./:@+=-]+$`)

func shellWord(text string) string {
	switch {
	case needsNoQuotes.MatchString(text):
		return text
	case runtime.GOOS == "windows":
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
