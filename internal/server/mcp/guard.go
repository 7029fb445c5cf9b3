package mcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/mcpheader"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/tracing"
)

// A message is as much of a JSON-RPC message as the guard needs.
type message struct {
	Method string `json:"method"`
	Params struct {
		Name      string                    `json:"name"`
		TaskID    string                    `json:"taskId"`
		Arguments jsontext.Value            `json:"arguments"`
		Meta      map[string]jsontext.Value `json:"_meta"`
		Others    map[string]jsontext.Value `json:",embed"`
	} `json:"params"`
	Others map[string]jsontext.Value `json:",embed"`
	// envelope is the message less its arguments, on which the SDK would fail before the contract could say why.
	envelope []byte
}

// ServeHTTP stands in front of the SDK, which would run a batch, and would take
// the last of two members of one name. No attempt at a call gets past it unrecorded.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	caller, err := door.Agent(s.gate, r)
	if err != nil {
		s.turnAway(w, err)
		return
	}
	body, fault := door.ReadBody(w, r)
	var m message
	if fault == nil && r.Method == http.MethodPost {
		m, fault = parse(body)
	}
	describe(tracing.From(r.Context()), m)
	if !caller.IsAgent() {
		door.Refuse(w, s.recordUnanswered(r, caller, m, action.Because(action.NotPermitted, "MCP is for agents; use the token that `countersign task start` prints")))
		return
	}
	var v *visit
	if fault == nil {
		v, fault = newVisit(r, m)
	}
	if fault != nil {
		s.refuse(w, r, state.Call{Caller: caller, Tool: m.Params.Name, Body: body, Fault: fault})
		return
	}
	if v.who, err = s.gate.Admit(r.Context(), caller); err != nil {
		s.turnAway(w, s.recordUnanswered(r, caller, m, action.ReasonFor(err, action.Unavailable)))
		return
	}
	if name := s.mismatchedHeader(v, m); name != "" {
		why := action.Because(action.MalformedRequest, "the header %s does not say what the body does", name)
		reject(w, m.Others["id"], sdk.CodeHeaderMismatch, s.recordUnanswered(r, caller, m, why).Error())
		return
	}
	v.response.ResponseWriter = w
	form := formOf(r, &m)
	if s.accepted.Contains(form) {
		s.answerAtOnce(r, v, &m)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), visitKey{}, v))
	r.Body = io.NopCloser(bytes.NewReader(m.envelope))
	if v.progressToken != nil {
		s.streaming.ServeHTTP(&v.response, r)
	} else {
		s.plain.ServeHTTP(&v.response, r)
	}
	if v.answered.Load() && !form.IsZero() {
		s.accepted.Add(form, struct{}{})
	}
	if !v.answered.Load() && r.Context().Err() == nil {
		_ = s.recordUnanswered(r, caller, m, action.Because(action.MalformedRequest, "the call broke the rules of MCP, in its headers or its envelope"))
	}
}

// tracedMethods are named in a span. Any other name is the client's own text.
var tracedMethods = append([]string{"initialize", "server/discover", "ping", "tools/list", "tools/call"}, taskMethods...)

// describe continues the trace that _meta names, since the header may only be that of a proxy's hop.
func describe(span *tracing.Span, m message) {
	if span == nil {
		return
	}
	var parent string
	_ = json.Unmarshal(m.Params.Meta["traceparent"], &parent) // then it names none
	span.Continue(parent)
	if slices.Contains(tracedMethods, m.Method) {
		span.Set("mcp.method.name", m.Method)
	}
}

// parse holds the envelope to the rules for all JSON. The arguments are left to
// the tool's contract, so that a mistake in them comes back as a result that the model can read.
func parse(body []byte) (m message, fault *action.Reason) {
	if jsontext.Value(body).Kind() == '[' {
		return m, action.Because(action.MalformedRequest, "JSON-RPC batches are refused; send one message in each request")
	}
	err := json.Unmarshal(body, &m, jsontext.AllowDuplicateNames(true))
	m.envelope = body
	if m.Params.Arguments.Kind() == '{' {
		m.envelope = bytes.Replace(body, m.Params.Arguments, []byte("{}"), 1)
	}
	if fault = contract.CheckJSON(m.envelope); fault == nil && err != nil {
		fault = action.Because(action.MalformedRequest, "this is not a JSON-RPC message: %.200s", err)
	}
	return m, cmp.Or(fault, wrongCase(m.Others, "jsonrpc", "id", "method", "params"), wrongCase(m.Params.Others, "name", "taskId", "arguments", "_meta"))
}

// wrongCase refuses what the SDK would skip, and a parser that ignores case would obey.
func wrongCase(members map[string]jsontext.Value, names ...string) *action.Reason {
	for member := range members {
		for _, name := range names {
			if member != name && strings.EqualFold(member, name) {
				return action.Because(action.MalformedRequest, "the member %q is in the wrong case; write %q", member, name)
			}
		}
	}
	return nil
}

// mismatchedHeader holds to the body the headers that the SDK does not, since a proxy in front may have routed by them.
func (s *server) mismatchedHeader(v *visit, m message) (name string) {
	if v.followsTasks && m.Params.TaskID != "" && slices.Contains(taskMethods, m.Method) && !mcpheader.Says(v.header, mcpheader.Name, m.Params.TaskID) {
		return mcpheader.Name
	}
	tool := s.toolOf(v, m.Params.Name)
	if tool == nil || m.Method != "tools/call" || !v.isModern() {
		return ""
	}
	params := mcpheader.ParamsOf(tool.Contract.Schema())
	values := params.Values(v.arguments)
	for name := range params {
		if value, given := values[name]; given && !mcpheader.Says(v.header, name, value) || !given && v.header.Values(name) != nil {
			return name
		}
	}
	return ""
}

// recordUnanswered records a call that never reached its tool, and returns what to tell the caller.
func (s *server) recordUnanswered(r *http.Request, caller entry.Caller, m message, why *action.Reason) error {
	if m.Method == "tools/call" {
		if _, err := door.Call(r.Context(), s.gate, state.Call{Caller: caller, Tool: m.Params.Name, Body: m.Params.Arguments, Fault: why}); err != nil {
			return err
		}
	}
	return why
}

func (s *server) refuse(w http.ResponseWriter, r *http.Request, call state.Call) {
	denied, err := door.Call(r.Context(), s.gate, call)
	if err == nil && denied.Proposed.Code != action.MalformedRequest {
		err = denied.Reason()
	}
	if err != nil {
		s.turnAway(w, err)
		return
	}
	reject(w, nil, jsonrpc.CodeInvalidRequest, call.Fault.Message)
}

func reject(w http.ResponseWriter, id jsontext.Value, code int64, words string) {
	type failure struct {
		Code    int64  `json:"code"`
		Message string `json:"message"`
	}
	door.Reply(w, http.StatusBadRequest, struct {
		Version string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   failure        `json:"error"`
	}{"2.0", id, failure{code, words}})
}
