// Package rail is the gate's connector to a countersign-rail, and what the two say to each other.
package rail

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

const timeout = time.Minute

type address string

// At returns the connector to the rail at a URL.
func At(url string) connector.Opener { return address(url) }

// Open does not dial: a gate starts, and takes signatures, while its rail is down.
func (url address) Open(env connector.Env) (connector.Connector, error) {
	return &link{url: string(url), env: env, wire: wire.New(64 << 10)}, nil
}

type link struct {
	url  string
	env  connector.Env
	wire *wire.Wire
	// catchingUp keeps changes in their order.
	catchingUp sync.Mutex
}

// A miss is a request that the rail has certainly not acted on.
type miss struct{ error }

func (m miss) Unwrap() error { return m.error }

// post makes one request. An error that wraps an *action.Reason is the rail's own refusal.
func (l *link) post(ctx context.Context, route string, content any) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := op.Encode(content)
	if err != nil {
		return nil, miss{err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.url+route, bytes.NewReader(body))
	if err != nil {
		return nil, miss{err}
	}
	digest := action.Sum(body).String()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(DigestHeader, digest)
	request.Header.Set(VouchHeader, base64.StdEncoding.EncodeToString(l.env.Vouch(Message(l.url+route, digest))))
	response, connected, err := l.wire.Send(request, true) //nolint:bodyclose // wire.Read closes it
	if err == nil {
		body, err = wire.Read(ctx, response.Body, MaxBytes)
	}
	if err != nil {
		if err = fmt.Errorf("the rail at %s did not answer: %s", l.url, wire.Cause(ctx, err, timeout)); !connected {
			err = miss{err}
		}
		return nil, err
	}
	var reply Reply
	switch err := json.Unmarshal(body, &reply); {
	case err == nil && response.StatusCode == http.StatusOK && !reply.Rail.IsZero():
		return &reply, nil
	case err == nil && wire.Refuses(response.StatusCode) && reply.Reason != nil:
		return nil, miss{fmt.Errorf("the rail at %s refuses: %w", l.url, reply.Reason)}
	}
	return nil, fmt.Errorf("%s answered with status %d, and not as a working rail does", l.url, response.StatusCode)
}

// CatchUp implements connector.Follower. A change that the rail denies is its to announce, and does not hold up the next.
func (l *link) CatchUp(ctx context.Context) error {
	l.catchingUp.Lock()
	defer l.catchingUp.Unlock()
	standing, err := l.post(ctx, Standing, struct{}{})
	if err != nil {
		return err
	}
	taken := standing.Sequence
	if taken > 0 {
		last, err := l.env.Change(ctx, taken)
		if err != nil {
			return err
		}
		if last == nil || last.Actions[0].ID != standing.Change {
			taken = 0 // this gate was restored, or another spoke for it; the rail passes over what it has had
		}
	}
	for n := taken + 1; ; n++ {
		change, err := l.env.Change(ctx, n)
		if change == nil || err != nil {
			return err
		}
		if _, err := l.post(ctx, Deliveries, change); err != nil {
			return err
		}
	}
}

func announcingRecovery(err error) bool {
	reason, refused := errors.AsType[*action.Reason](err)
	return refused && reason.Code == action.WrongState
}
