package memory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/durable"
)

const (
	longestTurn = 2 * time.Minute
	lockSuffix  = ".lock"
)

// path returns where to keep something about a URL or a key.
func path(kind, about string) (string, error) {
	dir := os.Getenv("COUNTERSIGN_STATE")
	if dir == "" {
		settings, err := os.UserConfigDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(settings, "countersign", "seen")
	}
	return filepath.Join(dir, kind+"-"+action.Sum([]byte(about)).String()[:32]), nil
}

// lock returns the file of the gate at a URL. With an error it may still be read.
func lock(ctx context.Context, url string) (file string, unlock func(), err error) {
	if file, err = path("gate", strings.ToLower(strings.TrimSuffix(url, "/"))); err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	turn := flock.New(file + lockSuffix)
	if err == nil {
		_, err = turn.TryLockContext(ctx, 5*time.Millisecond)
	}
	return file, func() { turn.Close() }, err
}

// read returns nothing for a gate that has not been seen.
func read(file string) (last seen, head audit.Checkpoint, err error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return last, head, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &last)
	}
	if err == nil {
		head, err = audit.Open([]byte(last.Checkpoint), last.Key)
	}
	if err != nil {
		err = fmt.Errorf("what was remembered of this gate cannot be read; set COUNTERSIGN_STATE to a folder of your own, or delete %s to start afresh: %w", file, err)
	}
	return last, head, err
}

func (s seen) write(file string) error {
	content, err := json.Marshal(s, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	_ = os.Remove(file + ".new") // left by a crash, if at all
	if err := durable.Create(file+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// keep saves the checkpoint for good, in the form that `verify --checkpoint` reads, and returns a file that has it.
func (s seen) keep(file string, head audit.Checkpoint) string {
	kept := fmt.Sprintf("%s-%d-%.8s.checkpoint", file, head.Size, head.Root)
	if err := durable.Create(kept, []byte(s.Checkpoint), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return file
	}
	return kept
}

// Expect lets the log with this key take the place of another that is remembered, once.
func Expect(key string) error {
	file, err := path("expected", key)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(key+"\n"), 0o600))
}

func expectation(key string) string {
	file, _ := path("expected", key) // with no folder, nothing is expected
	return file
}

func expected(key string) bool {
	_, err := os.Stat(expectation(key))
	return err == nil
}
