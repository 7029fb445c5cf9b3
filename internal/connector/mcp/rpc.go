package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/wire"
)

// maxMessageBytes bounds each message from an upstream, and all pages of its list of tools together.
const maxMessageBytes = 4 << 20

// A link carries JSON-RPC messages to one run of a child, or within one HTTP session.
type link interface {
	// exchange sends a request and returns its answer, or sends a notification and returns nil.
	// Whatever else the upstream sends meanwhile goes to the link's listener. Its error is a *fault.
	exchange(context.Context, *request) (*message, error)
	// listen returns when the upstream stops telling of changes, and reports whether it ever began.
	// The request asks for that. It is nil for an upstream that announces none.
	listen(context.Context, *request) bool
	close()
}

// A listener takes a message that answers nothing, and returns the reply to it or nil. It never waits.
type listener func(*message) *message

// A request is a message on its way out. The rest is for HTTP's headers.
type request struct {
	message
	version, name string
	params        map[string]string
	reuse         wire.Reuse
}

type message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
	// rejected marks an error that came with HTTP's 400 or 404, as that of a lost session does.
	rejected bool
}

// lenient lets half of a surrogate pair through, which JavaScript leaves wherever it cuts text short.
var lenient = jsontext.AllowInvalidUTF8(true)

func parseMessage(raw []byte) *message {
	m := new(message)
	if json.Unmarshal(raw, m, lenient) != nil || m.Method == "" && m.Result == nil && m.Error == nil {
		return nil
	}
	return m
}

func (m *message) answers(r *request) bool { return m.Method == "" && bytes.Equal(m.ID, r.ID) }

func (m *message) encode() []byte {
	m.Version = "2.0"
	raw, _ := json.Marshal(m, lenient) // every part is JSON already
	return raw
}

type rpcError struct {
	Code    int64  `json:"code"`
	Message string `json:"message"`
}

const methodNotFound = -32601

// refusal reports whether the code is one that a server gives before it runs a tool.
func (e *rpcError) refusal() bool {
	return e.Code == -32700 || e.Code >= -32602 && e.Code <= -32600 || e.Code >= -32022 && e.Code <= -32020
}

// A fault is an exchange that brought no answer.
type fault struct {
	reach reach
	words string
	// private is more about the cause, for the operator and never for the agent.
	private string
}

// reach is how far a request got.
type reach int

const (
	unsent   reach = iota // it certainly never left
	rejected              // HTTP's 400 or 404, which may mean that the session is lost
	refused               // any other status that says that it was not taken
	broken                // the link broke after it may have arrived
	unusable              // it may have arrived, and the answer is late or of no use
)

func (f *fault) Error() string { return strings.TrimSuffix(f.words+": "+f.private, ": ") }

func forAgent(err error) string {
	if f, ok := errors.AsType[*fault](err); ok {
		return f.words
	}
	return err.Error()
}

func faultf(reach reach, format string, args ...any) error {
	return &fault{reach: reach, words: fmt.Sprintf(format, args...)}
}

var (
	errTooLarge = faultf(unusable, "the answer is larger than the limit of %d MiB, and is left out; ask for less", maxMessageBytes>>20)
	errLate     = faultf(unusable, "no answer came within the connector's timeout")
)

// The forms of params that the gate sends.
type (
	params struct {
		Name          string         `json:"name,omitzero"`
		Arguments     jsontext.Value `json:"arguments,omitzero"`
		Cursor        string         `json:"cursor,omitzero"`
		RequestID     jsontext.Value `json:"requestId,omitzero"`
		Notifications jsontext.Value `json:"notifications,omitzero"`
		Version       string         `json:"protocolVersion,omitzero"`
		Client        jsontext.Value `json:"clientInfo,omitzero"`
		Capabilities  jsontext.Value `json:"capabilities,omitzero"`
		Meta          meta           `json:"_meta,omitzero"`

		headers  map[string]string
		reuse    wire.Reuse
		progress chan<- connector.Progress
	}
	meta struct {
		ProgressToken jsontext.Value `json:"progressToken,omitzero"`
		Version       string         `json:"io.modelcontextprotocol/protocolVersion,omitzero"`
		Client        jsontext.Value `json:"io.modelcontextprotocol/clientInfo,omitzero"`
		Capabilities  jsontext.Value `json:"io.modelcontextprotocol/clientCapabilities,omitzero"`
	}
)
