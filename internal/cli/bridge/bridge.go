// Package bridge lets a client that speaks MCP over stdio use a gate. It holds a
// workload's key and the task's tokens, and passes messages on without rewriting them.
package bridge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/wire"
)

const (
	mostAtOnce = 256
	// longestLine is far over what the gate takes, so that the id of a message that is too large can still be read.
	longestLine = 32 << 20
)

// JSON-RPC's codes.
const (
	parseError     = -32700
	invalidRequest = -32600
	internalError  = -32603
)

// Options say which gate to use, and as whom.
type Options struct {
	URL  string
	Key  client.Key
	Task client.TaskRequest
	// Patience is how long a message waits for a gate that does not answer.
	Patience time.Duration
	// Note tells the operator something, off the protocol's stream.
	Note func(format string, args ...any)
}

type bridge struct {
	keeper
	wire *wire.Wire
	// version is the protocol's, as last agreed or stated.
	version atomic.Value
	cancels sync.Map // a *context.CancelFunc for the id of each request

	writing sync.Mutex
	out     io.Writer
}

// A message is as much of a client's message as the headers need.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name      string                    `json:"name"`
		URI       string                    `json:"uri"`
		TaskID    string                    `json:"taskId"`
		RequestID jsontext.Value            `json:"requestId"`
		Arguments jsontext.Value            `json:"arguments"`
		Meta      map[string]jsontext.Value `json:"_meta"`
	} `json:"params"`
	line []byte
}

// Run passes messages until in ends and all are answered. It fails at once if the gate refuses
// the key or the role, and outlasts a gate that is down.
func Run(ctx context.Context, o Options, in io.Reader, out io.Writer) error {
	o.URL = strings.TrimSuffix(o.URL, "/")
	b := &bridge{keeper: keeper{Options: o}, wire: wire.New(64 << 10), out: out}
	b.version.Store("")
	if _, err := b.token(ctx, ""); err != nil {
		if _, refused := errors.AsType[refusal](err); refused {
			return err
		}
		o.Note("warning: %v", err)
	}
	var passing errgroup.Group
	passing.SetLimit(mostAtOnce)
	defer passing.Wait() //nolint:errcheck // each failure is answered to the client
	listening, hangUp := context.WithCancel(ctx)
	defer hangUp()

	lines := bufio.NewScanner(in)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		m := b.read(lines.Bytes())
		if m == nil {
			continue
		}
		within := ctx
		if m.Method == "subscriptions/listen" { // it has no end of its own
			within = listening
		}
		within, cancel := context.WithCancel(within)
		b.cancels.Store(string(m.ID), &cancel)
		passing.Go(func() error {
			defer cancel()
			defer b.cancels.CompareAndDelete(string(m.ID), &cancel)
			if err := b.pass(within, m); err != nil && within.Err() == nil {
				b.Note("%s: %v", m.Method, err)
				if m.wantsAnswer() {
					b.fail(m.ID, internalError, err.Error())
				}
			}
			return nil
		})
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("the client sent a line of over 32 MiB; a message may have 1 MiB")
	}
	return lines.Err()
}

func (m *message) wantsAnswer() bool { return m.ID != nil && m.Method != "" }

// read returns the message to pass on, or nil once it has dealt with the line itself.
func (b *bridge) read(line []byte) *message {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	m := &message{line: bytes.Clone(line)}
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if json.Unmarshal(line, m, lenient) != nil {
		// The gate says what is wrong, and records it. The id and the method may stand after the fault.
		var head struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
		}
		if !jsontext.Value(line).IsValid(lenient) {
			b.fail(nil, parseError, "this line is not JSON; send one JSON-RPC message on each line")
			return nil
		}
		if json.Unmarshal(line, &head, lenient) != nil {
			b.fail(head.ID, invalidRequest, "this is not a JSON-RPC message, and batches are refused; send one message on each line")
			return nil
		}
		m.ID, m.Method = head.ID, head.Method
	}
	switch {
	case len(line) > contract.MaxBytes:
		b.fail(m.ID, invalidRequest, "the message is larger than the limit of 1 MiB, and was not sent")
	case m.Method == "notifications/cancelled": // over HTTP a client cancels by hanging up
		if cancel, waiting := b.cancels.Load(string(m.Params.RequestID)); waiting && m.Params.RequestID != nil {
			(*cancel.(*context.CancelFunc))()
		}
	default:
		return m
	}
	return nil
}

type rpcError struct {
	Code    int64  `json:"code"`
	Message string `json:"message"`
}

func (b *bridge) fail(id jsontext.Value, code int64, text string) {
	line, _ := json.Marshal(struct { // the id has been parsed already
		Version string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   rpcError       `json:"error"`
	}{"2.0", id, rpcError{code, text}}, jsontext.AllowInvalidUTF8(true))
	b.write(line)
}

// write puts a message on one line. In JSON a line end can only be white space.
func (b *bridge) write(message []byte) {
	line := bytes.ReplaceAll(bytes.TrimSpace(message), []byte("\n"), nil)
	b.writing.Lock()
	defer b.writing.Unlock()
	_, _ = b.out.Write(append(line, '\n')) // a client that has gone closes our input too
}
