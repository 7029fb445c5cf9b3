//go:build !linux && !darwin

package clock

import "time"

var started = time.Now()

func uptime() time.Duration { return time.Since(started) }
