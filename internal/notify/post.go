package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/wire"
)

const maxHeaderBytes = 64 << 10

var receivers = wire.New(maxHeaderBytes)

func revealURL(secret *op.Secret, reveal revealer) (string, error) {
	url, err := revealKey("url", secret, reveal)
	if err != nil {
		return "", err
	}
	url = strings.TrimSpace(url)
	base, _, _ := strings.Cut(url, "?") // a Teams URL has its signature in the query
	if _, err := origin.Parse(base); err != nil {
		return "", fmt.Errorf("the secret that url names: %w", err)
	}
	if strings.ContainsFunc(url, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the secret that url names has a space, a line break or an unusual character in it; copy the URL again")
	}
	return url, nil
}

func postJSON[Message any](ctx context.Context, url string, message Message, now time.Time) error {
	body, err := json.Marshal(message)
	if err != nil {
		return fmt.Errorf("the message cannot be written: %w", err)
	}
	return post(ctx, url, nil, body, now)
}

// post goes by the status alone, and never reads the reply's body.
func post(ctx context.Context, url string, header http.Header, body []byte, now time.Time) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is malformed; copy it again")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"countersign"}}
	maps.Copy(request.Header, header)
	const atMostOnce = true
	response, connected, err := receivers.Send(request, atMostOnce)
	switch {
	case err != nil && connected:
		return unanswered{unreachable(ctx, err)}
	case err != nil:
		return unreachable(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	wait, _ := wire.RetryAfter(response.Header, now)
	return refusal{response.StatusCode, wait}
}

// A refusal is an HTTP answer other than success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) tooLarge() bool { return r.status == http.StatusRequestEntityTooLarge }

func (r refusal) Error() string {
	next := "check that the URL and the secret are still valid"
	switch {
	case r.status/100 == 3:
		next = "redirects are never followed, so configure the final URL"
	case r.tooLarge():
		next = "let it take larger requests"
	case r.status == http.StatusTooManyRequests || r.status >= 500:
		next = "the gate keeps trying"
	}
	return fmt.Sprintf("the receiver answered %d %s; %s", r.status, http.StatusText(r.status), next)
}
