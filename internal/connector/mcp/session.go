package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/mcpheader"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/wire"
)

// stateless is the version that needs no initialize. The others do, and the newest stands first.
const stateless = mcpheader.Since

var (
	olderVersions  = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}
	clientInfo     = jsontext.Value(`{"name":"countersign","version":"1"}`)
	noCapabilities = jsontext.Value(`{}`)
)

// A session is a link on which a version has been agreed.
type session struct {
	link     link
	redactor *credentials.Redactor
	version  string
	// announces is whether the upstream tells of changes to its tools, and changed what to do then.
	announces bool
	changed   func()

	lastID   atomic.Int64
	progress sync.Map // a chan<- connector.Progress for the id of each call that wants it

	// news counts the reasons to list the tools again, and listed is its value before the latest listing.
	news, listed atomic.Int64
	listening    atomic.Bool
	ended        context.Context
	end          context.CancelFunc
	// calls is held for reading by whoever uses the link, so that closing waits for them.
	calls sync.RWMutex
}

type greeting struct {
	Version      string   `json:"protocolVersion"`
	Versions     []string `json:"supportedVersions"`
	Capabilities struct {
		Tools struct {
			ListChanged bool `json:"listChanged"`
		} `json:"tools"`
	} `json:"capabilities"`
}

// greet tries both eras of the protocol. An older child may die of a message that comes before initialize, so it gets that first.
func (s *session) greet(ctx context.Context, child bool) error {
	first, second := s.discover, s.initialize
	if child {
		first, second = second, first
	}
	err := first(ctx)
	if f, failed := errors.AsType[*fault](err); err == nil || ctx.Err() != nil || failed && (f.reach == unsent || child && f.reach == broken) {
		return err
	}
	return second(ctx)
}

func (s *session) discover(ctx context.Context) error {
	var g greeting
	s.version = stateless
	if err := s.ask(ctx, "server/discover", params{}, &g); err != nil {
		return err
	}
	if s.announces = g.Capabilities.Tools.ListChanged; !slices.Contains(g.Versions, stateless) {
		return errNoVersion
	}
	return nil
}

var errNoVersion = errors.New("it speaks no version of MCP that the gate knows")

func (s *session) initialize(ctx context.Context) error {
	var g greeting
	s.version = ""
	if err := s.ask(ctx, "initialize", params{Version: olderVersions[0], Client: clientInfo, Capabilities: noCapabilities}, &g); err != nil {
		return err
	}
	if s.version, s.announces = g.Version, g.Capabilities.Tools.ListChanged; !slices.Contains(olderVersions, g.Version) {
		return errNoVersion
	}
	return s.notify(ctx, "notifications/initialized", params{})
}

func (s *session) request(method string, id jsontext.Value, p params) *request {
	if s.version == stateless {
		p.Meta.Version, p.Meta.Client, p.Meta.Capabilities = stateless, clientInfo, noCapabilities
	}
	encoded, _ := json.Marshal(p, lenient) // every part is JSON already
	return &request{message: message{ID: id, Method: method, Params: encoded}, version: s.version, name: p.Name, params: p.headers, reuse: p.reuse}
}

func (s *session) newID() jsontext.Value { return strconv.AppendInt(nil, s.lastID.Add(1), 10) }

func (s *session) notify(ctx context.Context, method string, p params) error {
	_, err := s.link.exchange(ctx, s.request(method, nil, p))
	return err
}

// call returns the answer to a request, with no secret in it.
func (s *session) call(ctx context.Context, method string, p params) (*message, error) {
	id := s.newID()
	if p.progress != nil {
		p.Meta.ProgressToken = id
		s.progress.Store(string(id), p.progress)
		defer s.progress.Delete(string(id))
	}
	answer, err := s.link.exchange(ctx, s.request(method, id, p))
	switch {
	case errors.Is(err, errLate) && p.reuse == wire.Pooled: // only a read: anything else is better finished than left half done
		go func() {
			ctx, cancel := context.WithTimeout(s.ended, time.Second)
			defer cancel()
			_ = s.notify(ctx, "notifications/cancelled", params{RequestID: id}) // it only saves the upstream work
		}()
		return nil, err
	case err != nil:
		return nil, err
	case answer.Error != nil:
		answer.Error.Message = op.Abbreviate(s.redactor.Text(answer.Error.Message), 2000)
		return answer, nil
	}
	var readable bool
	if answer.Result.Format(lenient) == nil { // which replaces what is not Unicode
		answer.Result, readable = s.redactor.JSON(answer.Result)
	}
	if !readable {
		return nil, faultf(unusable, "the answer is nested too deeply, or is not JSON that every reader would read alike")
	}
	return answer, nil
}

// ask is call for a request that has no effect.
func (s *session) ask(ctx context.Context, method string, p params, result any) error {
	answer, err := s.call(ctx, method, p)
	switch {
	case err != nil:
		return err
	case answer.Error != nil:
		return &fault{refused, fmt.Sprintf("it answered %s with error %d", method, answer.Error.Code), fmt.Sprintf("%.200q", answer.Error.Message)}
	case json.Unmarshal(answer.Result, result) != nil:
		return faultf(unusable, "its answer to %s is not MCP", method)
	}
	return nil
}

// hear is the link's listener. The gate lends an upstream no model, no person and no files.
func (s *session) hear(m *message) (reply *message) {
	switch {
	case m.Method == "ping" && m.ID != nil:
		return &message{ID: m.ID, Result: jsontext.Value(`{}`)}
	case m.Method != "" && m.ID != nil:
		return &message{ID: m.ID, Error: &rpcError{methodNotFound, "the gate passes no request on to its clients"}}
	case m.Method == "notifications/tools/list_changed":
		s.news.Add(1)
		s.changed()
	case m.Method == "notifications/progress":
		// Only the numbers: its words would reach the agent with no record of them.
		var p struct {
			Token jsontext.Value `json:"progressToken"`
			Done  float64        `json:"progress"`
			Total float64        `json:"total"`
		}
		_ = json.Unmarshal(m.Params, &p, lenient) // then no call has its token
		if to, wanted := s.progress.Load(string(p.Token)); wanted {
			select {
			case to.(chan<- connector.Progress) <- connector.Progress{Done: p.Done, Total: p.Total}:
			default:
			}
		}
	}
	return nil
}

// keepListening has one stream open for news. When that ends the upstream may have restarted, which is news too.
func (s *session) keepListening() {
	if !s.listening.CompareAndSwap(false, true) {
		return
	}
	var r *request
	if s.announces {
		r = s.request("subscriptions/listen", s.newID(), params{Notifications: jsontext.Value(`{"toolsListChanged":true}`)})
	}
	go func() {
		began := s.link.listen(s.ended, r)
		if s.listening.Store(false); began {
			s.news.Add(1)
		}
	}()
}

// close waits for the calls under way.
func (s *session) close() {
	s.calls.Lock()
	defer s.calls.Unlock()
	s.end()
	s.link.close()
}
