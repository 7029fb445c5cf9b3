//go:build linux || darwin

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// uptime goes on while the machine sleeps, which Go's monotonic time does not.
func uptime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(throughSleep, &t) // it fails only for a clock that does not exist
	return time.Duration(t.Nano())
}
