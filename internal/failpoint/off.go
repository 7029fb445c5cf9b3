//go:build !faults

// Package failpoint marks the places where fault tests strike. Only a build with the tag `faults` does anything there.
package failpoint

import (
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// At marks a named point on an action's way out.
func At(string) {}

// Commit runs a commit, in which actions come to these states.
func Commit(_ []action.State, commit func() error) error { return commit() }

// Now reads the wall clock.
func Now() time.Time { return time.Now() }
