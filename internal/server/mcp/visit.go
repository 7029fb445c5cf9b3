package mcp

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/mcpheader"
	"github.com/countersign-gate/countersign/internal/state"
)

// keyInMeta is the member of _meta that holds an idempotency key.
const keyInMeta = "countersign/idempotency-key"

const (
	// promptly is inside the five seconds that the least patient clients allow.
	promptly = 3 * time.Second
	// patiently is inside the minute that most allow.
	patiently = 50 * time.Second
)

// A visit is one HTTP request, as the guard hands it through the SDK.
type visit struct {
	who       state.Principal
	arguments []byte
	header    http.Header
	// key is the call's idempotency key.
	key string
	// followsTasks is whether the client has declared the tasks extension.
	followsTasks bool
	// wait is how long the client waits for a call, if its URL says so.
	wait          *time.Duration
	progressToken jsontext.Value
	answered      atomic.Bool
	response      response
}

type visitKey struct{}

func newVisit(r *http.Request, m message) (*visit, *action.Reason) {
	v := &visit{arguments: m.Params.Arguments, header: r.Header, key: r.Header.Get("Idempotency-Key")}
	if text := r.URL.Query().Get("wait"); text != "" {
		wait, err := time.ParseDuration(text)
		if v.wait = &wait; err != nil || wait < 0 {
			return nil, action.Because(action.MalformedRequest, "the URL's wait is not a length of time; write it like ?wait=3s")
		}
	}
	var declared struct {
		Extensions map[string]jsontext.Value `json:"extensions"`
	}
	_ = json.Unmarshal(m.Params.Meta[sdk.MetaKeyClientCapabilities], &declared) // then it declares nothing
	v.followsTasks = v.isModern() && declared.Extensions[tasksExtension].Kind() == '{'
	if m.Method != "tools/call" {
		return v, nil
	}
	if token := m.Params.Meta["progressToken"]; token.Kind() == '"' || token.Kind() == '0' {
		v.progressToken = token
	}
	// A key that was passed over would let a call run twice.
	if given, ok := m.Params.Meta[keyInMeta]; ok {
		var key string
		if json.Unmarshal(given, &key) != nil || key == "" || v.key != "" && v.key != key {
			return nil, action.Because(action.MalformedRequest, "%s must be text, and the same as the Idempotency-Key header if there is one", keyInMeta)
		}
		v.key = key
	}
	for name := range m.Params.Meta {
		if folded := strings.ToLower(name); v.key == "" && strings.Contains(folded, "idempotency") && strings.HasSuffix(folded, "key") {
			return nil, action.Because(action.MalformedRequest, "the gate does not read %.64q in _meta; name it %s", name, keyInMeta)
		}
	}
	return v, nil
}

func (v *visit) isModern() bool { return v.header.Get(mcpheader.Version) >= mcpheader.Since }

// patience is how long a call may take before it is answered as running. A client that gives up
// on a read loses nothing, so a read may take long. One that gives up on anything else may send it again.
func (v *visit) patience(tool *config.Tool) time.Duration {
	switch {
	case v.wait != nil:
		return *v.wait
	case tool != nil && tool.Effect == action.Read && !v.followsTasks:
		return patiently
	}
	return promptly
}
