package mcp

import (
	"bytes"
	"encoding/binary"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/mcpheader"
	"github.com/countersign-gate/countersign/internal/server/door"
)

// The SDK sets up a session for each request and parses it five times, which costs as much as deciding and recording it.
// A client's calls to a tool all have one form, so the SDK judges the first, and the rest are answered here.

// protocolHeaders are those that the SDK reads.
var protocolHeaders = []string{"Content-Type", "Accept", "Last-Event-Id", mcpheader.Version, mcpheader.Session, mcpheader.Method, mcpheader.Name}

// formOf stands for everything in a plain call that the SDK's verdict can depend on. It is zero for any other request.
func formOf(r *http.Request, m *message) action.Hash {
	id := m.Others["id"]
	const safeDigits = 15
	whole := len(id) > 0 && len(id) <= safeDigits && len(bytes.Trim(id, "0123456789")) == 0
	if r.Method != http.MethodPost || m.Method != "tools/call" || len(m.Others) != 2 || len(m.Params.Others) > 0 || m.Params.TaskID != "" ||
		!whole && id.Kind() != '"' || m.Params.Arguments.Kind() != '{' || m.Params.Meta["progressToken"] != nil {
		return action.Hash{}
	}
	form := make([]byte, 0, 1024)
	add := func(part string) { form = append(binary.AppendUvarint(form, uint64(len(part))+1), part...) }
	for _, name := range protocolHeaders {
		for _, value := range r.Header[name] {
			add(value)
		}
		form = append(form, 0)
	}
	add(string(m.Others["jsonrpc"]))
	add(m.Params.Name)
	for _, name := range slices.Sorted(maps.Keys(m.Params.Meta)) {
		// Text under a name that is not the protocol's, such as an idempotency key, differs from call to call.
		if value := m.Params.Meta[name]; value.Kind() != '"' || strings.Contains(name, "modelcontextprotocol") {
			add(name)
			add(string(value))
		}
	}
	return action.Sum(form)
}

// answerAtOnce gives the answer that the SDK would.
func (s *server) answerAtOnce(r *http.Request, v *visit, m *message) {
	result, err := s.callTool(r.Context(), v, m.Params.Name, nil)
	if err == nil && v.isModern() {
		meta := sdk.Meta{sdk.MetaKeyServerInfo: s.info}
		maps.Copy(meta, result.GetMeta())
		result.SetMeta(meta)
	}
	door.Reply(&v.response, http.StatusOK, struct {
		Version string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Result  sdk.Result     `json:"result,omitzero"`
		Error   error          `json:"error,omitzero"`
	}{"2.0", m.Others["id"], result, err})
}
