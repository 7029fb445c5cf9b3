//go:build faults

// Package failpoint lets fault tests kill, pause or fail the gate at named points, and shift its clock.
package failpoint

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// A test arms a point with a file of that name in the folder traps, which says kill, pause, fail or unsync. The
// first process to get there renames it to "sprung by PID". The file clock holds a duration to add to the time.
var traps, clock = os.Getenv("COUNTERSIGN_FAULT_TRAPS"), os.Getenv("COUNTERSIGN_FAULT_CLOCK")

// At marks a named point on an action's way out.
func At(point string) { _ = spring(point) } // only a commit can fail

// Commit runs a commit between the points "before STATE" and "after STATE". Failing at the first loses the write, and at the second only the news of it.
func Commit(reached []action.State, commit func() error) error {
	if err := springEach("before ", reached); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	return springEach("after ", reached)
}

// Now reads the wall clock. It has no monotonic reading, since a real step would leave that alone.
func Now() time.Time {
	text, _ := os.ReadFile(clock) // with no file there is no shift
	shift, _ := time.ParseDuration(string(text))
	return time.Now().Round(0).Add(shift)
}

func springEach(when string, reached []action.State) error {
	for _, state := range reached {
		if err := spring(when + string(state)); err != nil {
			return err
		}
	}
	return nil
}

func spring(point string) error {
	trap := filepath.Join(traps, point)
	fault, err := os.ReadFile(trap)
	if traps == "" || err != nil || os.Rename(trap, filepath.Join(traps, "sprung by "+strconv.Itoa(os.Getpid()))) != nil {
		return nil // it is not armed, or another process got there first
	}
	switch string(fault) {
	case "fail":
		return errors.New("a fault test failed the commit " + point)
	case "unsync":
		failSyncs()
		return nil
	}
	// A signal takes a moment to reach every thread, and this one must not go on meanwhile.
	woken := make(chan os.Signal, 1)
	signal.Notify(woken, syscall.SIGCONT)
	defer signal.Stop(woken)
	err = syscall.Kill(os.Getpid(), map[string]syscall.Signal{"kill": syscall.SIGKILL, "pause": syscall.SIGSTOP}[string(fault)])
	<-woken
	return err
}
