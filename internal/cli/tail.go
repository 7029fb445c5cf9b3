package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/event"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
)

func tailCommand() *cobra.Command {
	var (
		cmd    *cobra.Command
		q      client.EventQuery
		follow bool
		file   string
	)
	cmd = command("tail", "Print the log's events; with --json, one on each line", 0, 0, withKey(func(c *invocation, gate *client.Client, _ []string) error {
		// A signal lets the page in hand be printed and remembered.
		ctx, stop := signal.NotifyContext(c, os.Interrupt, syscall.SIGTERM)
		defer stop()
		t := tail{invocation: c, file: file}
		if cmd.Flags().Changed("cursor") {
			lock, err := t.open()
			if err != nil {
				return usagef("--cursor: %w", err)
			}
			defer lock.Close()
			q.Cursor = t.cursor
		} else if !cmd.Flags().Changed("from") {
			q.From = -20
		}
		if follow {
			err := gate.Follow(ctx, q, t.take, func(err error) { c.note("Waiting for the gate: %v", err) })
			if errors.Is(err, ctx.Err()) {
				return nil
			}
			return err
		}
		for {
			page, err := gate.Events(ctx, q)
			if err != nil {
				return err
			}
			if err := t.take(page); err != nil || !page.More {
				return err
			}
			q.Cursor = page.Cursor
		}
	}))
	cmd.Flags().Int64Var(&q.From, "from", 0, "the `INDEX` to begin at, from the end if negative (default -20, or 0 with a new cursor)")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "wait for more, through restarts of the gate")
	cmd.Flags().StringVar(&file, "cursor", "", "a `FILE` that keeps your place; once it exists, it goes before --from")
	return cmd
}

// A tail prints pages, and keeps its place in a file if it has one.
type tail struct {
	*invocation
	file, cursor string
}

// open reads the cursor, and keeps other commands from it.
func (t *tail) open() (*flock.Flock, error) {
	if t.file == "" {
		return nil, errors.New("it is empty, as from a variable that is not set")
	}
	lock := flock.New(t.file + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another tail is using %s; give each its own", t.file))
	}
	content, err := os.ReadFile(t.file)
	if errors.Is(err, fs.ErrNotExist) {
		return lock, nil
	}
	if t.cursor = strings.Trim(string(content), "\ufeff \r\n"); err == nil {
		_, err = event.ParseCursor(t.cursor)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w; name a file that does not exist yet", t.file, err), lock.Close())
	}
	return lock, nil
}

// take writes the new cursor first and puts it in place last. So it prints nothing that it cannot remember, and remembers nothing unprinted.
func (t *tail) take(page *client.EventPage) error {
	if t.file == "" || page.Cursor == t.cursor {
		return t.show(page)
	}
	next := t.file + ".new"
	_ = os.Remove(next) // left by a crash, if at all
	if err := durable.Create(next, []byte(page.Cursor+"\n"), 0o600); err != nil {
		return err
	}
	if err := t.show(page); err != nil {
		return err
	}
	if out, ok := t.out.(*os.File); ok {
		_ = out.Sync() // a pipe or a terminal cannot be synced
	}
	t.cursor = page.Cursor
	return errors.Join(os.Rename(next, t.file), durable.SyncDir(filepath.Dir(t.file)))
}

func (t *tail) show(page *client.EventPage) error {
	if page.Lost > 0 && len(page.Events) > 0 {
		t.note("warning: the gate was restored from a backup that lacks the last %s that you read. Its log is now %s, and goes on from index %d.",
			op.Count(int(page.Lost), "event", "events"), page.Events[0].Log, page.Events[0].Index)
	}
	var lines bytes.Buffer
	for _, e := range page.Events {
		if !t.json {
			fmt.Fprintln(&lines, visible.Text(eventLine(e)))
			continue
		}
		text, err := json.Marshal(e)
		if err != nil {
			return err
		}
		fmt.Fprintln(&lines, visible.JSON(text))
	}
	_, err := lines.WriteTo(t.out)
	return err
}

func eventLine(e client.LogEvent) string {
	line := fmt.Sprintf("%d  %s  %s", e.Index, e.Time.Format(time.RFC3339), e.Kind)
	var count string
	if e.Count > 1 {
		count = fmt.Sprintf("(%d)", e.Count)
	}
	for _, part := range []string{cmp.Or(e.Action, e.Task), count, e.Who, e.Role, e.Decision, e.Attempt, e.Tool, strings.TrimSpace(e.Amount + " " + e.Currency), e.Run, e.State, e.Code} {
		if part != "" {
			line += "  " + part
		}
	}
	return line
}
