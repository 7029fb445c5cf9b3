package pep

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
)

var (
	permittedKeys = []string{"agentName", "toolName", "operation", "workspace", "queryId", "inputs", "logicAppRunId", "correlationId"}
	forbiddenKeys = []string{
		"kql", "querytext", "workspaceid", "resourceid", "uri", "url", "endpoint", "apikey",
		"functionkey", "clientsecret", "sharedkey", "connectionstring", "token", "secret",
	}
)

// A request is the members of the contract's body, as they were sent.
type request map[string]jsontext.Value

// parseRequest makes the contract's checks of shape, in its order. It returns the members if there were any to read.
func parseRequest(body []byte) (r request, fault *action.Reason) {
	if contract.CheckJSON(body) != nil {
		return nil, action.Because(action.MalformedRequest, "malformed JSON request")
	}
	if jsontext.Value(body).Kind() != '{' || json.Unmarshal(body, &r) != nil {
		return nil, action.Because(action.MalformedRequest, "request body must be a JSON object")
	}
	var unexpected []string
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if !slices.Contains(permittedKeys, key) {
			unexpected = append(unexpected, pythonString(key))
		}
	}
	if unexpected != nil {
		return r, action.Because(action.UnexpectedField, "unexpected field detected: [%s]", op.Abbreviate(strings.Join(unexpected, ", "), 2000))
	}
	if key := forbiddenKey(body); key != "" {
		return r, action.Because(action.UnexpectedField, "forbidden field detected: %s", key)
	}
	return r, nil
}

// forbiddenKey returns the first one at any depth of valid JSON, as it was sent, or "".
func forbiddenKey(body []byte) string {
	for d := jsontext.NewDecoder(bytes.NewReader(body)); ; {
		token, err := d.ReadToken()
		if err != nil {
			return ""
		}
		if within, position := d.StackIndex(d.StackDepth()); within == '{' && position%2 == 1 && slices.Contains(forbiddenKeys, strings.ToLower(token.String())) {
			return token.String()
		}
	}
}

// pythonString quotes as Python's repr does, because workflows match on the original's words.
func pythonString(s string) string {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	var b strings.Builder
	for _, r := range s {
		switch i := strings.IndexRune("\t\n\r", r); {
		case r == quote || r == '\\':
			fmt.Fprintf(&b, `\%c`, r)
		case i >= 0:
			fmt.Fprintf(&b, `\%c`, "tnr"[i])
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r < 0x10000:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return string(quote) + b.String() + string(quote)
}

// choose narrows the candidates field by field. At a mismatch it returns the
// likeliest one still standing, so that the denial is recorded against a tool.
func (r request) choose(candidates []candidate) (candidate, *action.Reason) {
	if len(candidates) == 0 {
		return candidate{}, action.Because(action.NotPermitted, "agentName mismatch")
	}
	for i, field := range candidates[0].tool.PEP.Fields() {
		var sent string
		_ = json.Unmarshal(r[field[0]], &sent) // anything but text matches nothing
		matching := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.tool.PEP.Fields()[i][1] != sent })
		if len(matching) == 0 {
			return candidates[0], action.Because(action.NotPermitted, "%s mismatch", field[0])
		}
		candidates = matching
	}
	return candidates[0], nil
}

func (r request) checkInputs() *action.Reason {
	if inputs := r["inputs"]; inputs.Kind() != '{' || len(contract.Members(inputs)) > 0 {
		return action.Because(action.UnexpectedField, "inputs must be empty")
	}
	return nil
}

// context returns the ids by which a decision is joined to a workflow's run.
func (r request) context() map[string]string {
	ids := map[string]string{}
	for _, name := range []string{"logicAppRunId", "correlationId"} {
		if raw := r[name]; raw != nil {
			var text string
			if json.Unmarshal(raw, &text) != nil {
				text = string(raw)
			}
			ids[name] = op.Abbreviate(text, 256)
		}
	}
	return ids
}
