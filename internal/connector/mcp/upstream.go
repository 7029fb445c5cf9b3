package mcp

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/mcpheader"
)

// An upstream keeps one session going, and knows which tools it offers.
type upstream struct {
	dial     func(listener) (link, error)
	child    bool
	redactor *credentials.Redactor
	timeout  time.Duration

	latest atomic.Pointer[listing]
	// turn has one place, for whoever connects, lists or closes. It guards the fields below.
	turn    chan struct{}
	current *session
	known   map[action.Hash]bool // the pins that have been compared
	// scheduled is set while a listing that the upstream asked for has yet to begin.
	scheduled atomic.Bool
	retiring  sync.WaitGroup
	closed    context.Context
	shut      context.CancelFunc
}

// A listing is what a session offered when it was last asked.
type listing struct {
	session *session
	tools   map[string]offer
}

type offer struct {
	digest  action.Hash
	headers mcpheader.Params
}

var errClosed = errors.New("the connector has been closed")

// Open implements connector.Opener. It reveals the secrets, and starts nothing yet.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	return s.open(env.Now, slog.Default())
}

func (s *Settings) open(now func() time.Time, log *slog.Logger) (*upstream, error) {
	u := &upstream{child: s.URL == "", timeout: time.Duration(s.Timeout), turn: make(chan struct{}, 1), known: map[action.Hash]bool{}}
	u.closed, u.shut = context.WithCancel(context.Background())
	if u.child {
		p, err := s.program(log)
		u.dial, u.redactor = p.start, &p.redactor
		return u, err
	}
	e, err := s.endpoint(now)
	u.dial, u.redactor = e.dial, &e.credentials.Redactor
	return u, err
}

// setUpTime allows for a child that downloads itself first.
func (u *upstream) setUpTime() time.Duration {
	if u.child {
		return max(u.timeout, 2*time.Minute)
	}
	return max(u.timeout, 30*time.Second)
}

func (u *upstream) connect(ctx context.Context, changed func()) (_ *session, err error) {
	s := &session{redactor: u.redactor, changed: changed}
	if s.link, err = u.dial(s.hear); err != nil {
		return nil, err
	}
	s.ended, s.end = context.WithCancel(context.Background())
	if err := s.greet(ctx, u.child); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// inTurn runs work by itself, and to its end even if the caller stops waiting: a slow start is not begun again for each call.
func (u *upstream) inTurn(ctx context.Context, work func(context.Context) error) error {
	errBusy := errors.New("it was not ready within the connector's timeout")
	select {
	case u.turn <- struct{}{}:
	case <-ctx.Done():
		return errBusy
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-u.turn }()
		ctx, cancel := context.WithTimeout(u.closed, u.setUpTime())
		defer cancel()
		if ctx.Err() != nil {
			done <- errClosed
			return
		}
		done <- work(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errBusy
	}
}

// relist asks for the tools, in a new session if the present one does not answer. The caller has the turn.
func (u *upstream) relist(ctx context.Context) (err error) {
	if u.current != nil {
		// A child that is alive may be busy with a call, and keeps what it knows.
		err = u.listIn(ctx, u.current)
		if f, failed := errors.AsType[*fault](err); err == nil || u.child && (!failed || f.reach == refused) {
			return err
		}
		u.retire()
	}
	if u.current, err = u.connect(ctx, u.changed); err != nil {
		return err
	}
	return u.listIn(ctx, u.current)
}

func (u *upstream) listIn(ctx context.Context, s *session) error {
	s.keepListening()
	news := s.news.Load()
	tools, err := s.list(ctx)
	if err != nil {
		s.news.Add(1) // nothing is sent on the word of an older listing
		return err
	}
	l := &listing{s, map[string]offer{}}
	for _, tool := range tools {
		if pinned, err := readPin(tool.Raw); err == nil {
			l.tools[tool.Name] = offer{pinned.Digest, mcpheader.ParamsOf(pinned.Input)}
		}
	}
	u.latest.Store(l)
	s.listed.Store(news)
	return nil
}

// retire lets the present session finish its calls, and gives it no more. The caller has the turn.
func (u *upstream) retire() {
	if s := u.current; s != nil {
		u.current = nil
		s.news.Add(1)
		u.retiring.Go(s.close)
	}
}

// changed lists again soon, and once for however many notices come meanwhile. A call does not wait for that.
func (u *upstream) changed() {
	if u.scheduled.CompareAndSwap(false, true) {
		time.AfterFunc(100*time.Millisecond, func() {
			u.scheduled.Store(false)
			_, _ = u.ready(u.closed) // a failure is met again by the next call
		})
	}
}

// ready returns a listing of which nothing has been heard since.
func (u *upstream) ready(ctx context.Context) (*listing, error) {
	fresh := func() bool {
		l := u.latest.Load()
		return l != nil && l.session.listed.Load() == l.session.news.Load() && l == u.latest.Load()
	}
	var err error
	if !fresh() {
		err = u.inTurn(ctx, func(ctx context.Context) error {
			if fresh() {
				return nil
			}
			return u.relist(ctx)
		})
	}
	return u.latest.Load(), err
}

// Compare implements connector.Watcher.
func (u *upstream) Compare(ctx context.Context, tools ...*config.Tool) error {
	return u.inTurn(ctx, func(ctx context.Context) error {
		before := u.current
		if err := u.relist(ctx); err != nil {
			return err
		}
		outdated := false
		for _, tool := range tools {
			digest := tool.Operation.Pinned.Digest
			outdated = outdated || !u.known[digest] && u.Quarantine(tool) != nil
			u.known[digest] = true
		}
		// A pin that was signed after the child started came from a newer program than the one that is running.
		if outdated && u.child && u.current == before {
			u.retire()
			return u.relist(ctx)
		}
		return nil
	})
}

// Quarantine implements connector.Watcher.
func (u *upstream) Quarantine(tool *config.Tool) *action.Reason {
	if l := u.latest.Load(); l != nil {
		return l.quarantine(tool)
	}
	return nil
}

func (l *listing) quarantine(tool *config.Tool) *action.Reason {
	switch offered, ok := l.tools[tool.OperationName]; {
	case !ok:
		return action.Because(action.Changed, "%s is quarantined: its upstream no longer offers it. A person must restore it there, or remove it with `countersign apply`", tool.Name)
	case offered.digest != tool.Operation.Pinned.Digest:
		return action.Because(action.Changed, "%s is quarantined: its upstream's definition is no longer the pinned one. "+
			"A person must run `countersign apply`, with this tool's pin taken out of the file if it has one, and sign the difference", tool.Name)
	}
	return nil
}

// Close waits for the calls under way, and ends the child or the session.
func (u *upstream) Close() error {
	u.shut()
	u.turn <- struct{}{}
	defer func() { <-u.turn }()
	u.retire()
	u.retiring.Wait()
	return nil
}
