package wire

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// ErrTooLarge is the error for a reply past its limit.
var ErrTooLarge = errors.New("the reply is too large")

// Read returns a whole body of at most limit bytes, counted after decompression, and closes it.
func Read(ctx context.Context, body io.ReadCloser, limit int) ([]byte, error) {
	defer body.Close()
	// After a 101 the body is the connection itself, which does not heed ctx.
	defer context.AfterFunc(ctx, func() { body.Close() })()
	content, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if err == nil && len(content) > limit {
		return nil, ErrTooLarge
	}
	return content, err
}

// Refuses reports whether a status says that the request was not carried out.
func Refuses(status int) bool { return status/100 == 4 && status != http.StatusRequestTimeout }

// RetryAfter returns how long a reply asks to wait, if it does.
func RetryAfter(header http.Header, now time.Time) (wait time.Duration, told bool) {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, date.Sub(now)), true
	}
	return 0, false
}

// A Throttle remembers for how long an upstream has asked to be left alone.
type Throttle struct{ until atomic.Pointer[time.Time] }

// Note takes the header of a 429.
func (t *Throttle) Note(header http.Header, now time.Time) {
	wait, told := RetryAfter(header, now)
	if !told {
		wait = time.Second
	}
	t.until.Store(new(now.Add(min(wait, time.Hour))))
}

// Left returns how long there is still to wait.
func (t *Throttle) Left(now time.Time) time.Duration {
	if until := t.until.Load(); until != nil {
		return max(0, until.Sub(now))
	}
	return 0
}

// Pause waits, and reports whether there is still time after it.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
