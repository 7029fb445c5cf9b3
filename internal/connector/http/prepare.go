package http

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// maxURLBytes is what most servers accept in a request line.
const maxURLBytes = 8 << 10

// A route is a tool's `with`.
type route struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Query, Body and Headers are fixed values that the agent can neither see nor replace.
	Query   map[string]jsontext.Value `json:"query"`
	Body    map[string]jsontext.Value `json:"body"`
	Headers map[string]string         `json:"headers"`
	// InQuery names the arguments of a write that go into its query.
	InQuery []string `json:"in_query"`
	// Form sends the body as a form, and not as JSON.
	Form   bool             `json:"form"`
	Styles map[string]style `json:"styles"`

	Idempotency *idempotency `json:"idempotency"`
	Lookup      *lookup      `json:"lookup"`
	Result      *fields      `json:"result"`

	base string
}

// details is the request as it is sent, less credentials, and what is done about its answer.
type details struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    jsontext.Value    `json:"body,omitzero"`
	// Form is set if Body holds the parameters of a form.
	Form bool `json:"form,omitzero"`

	Idempotency *idempotency `json:"idempotency,omitzero"`
	Lookup      *inquiry     `json:"lookup,omitzero"`
	Result      *fields      `json:"result,omitzero"`
}

var (
	methods     = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	placeholder = regexp.MustCompile(`\{[A-Za-z0-9_-]+\}`)
	literalPath = regexp.MustCompile(`^/([A-Za-z0-9._~!$&'()*+,;=:@/-]|%[0-9A-Fa-f]{2})*$`)
)

// Bind implements op.Settings.
func (s *Settings) Bind(tool strict.Place, t op.Tool) *op.Operation {
	at, r := tool.At("with"), &route{base: s.URL}
	at.Decode(t.With, r)
	if r.Method = strings.ToUpper(r.Method); !slices.Contains(methods, r.Method) {
		at.At("method").Errorf("name the method; %s", strict.Choices(methods))
	}
	checkPath(at.At("path"), r.Path)
	if r.Body != nil && !HasBody(r.Method) {
		at.At("body").Errorf("%s has no body; use query", r.Method)
	}
	if (r.Form || r.InQuery != nil) && !HasBody(r.Method) {
		at.At("method").Errorf("%s has no body, so its arguments go into the query; remove form and in_query", r.Method)
	}
	if _, err := r.parameters(r.Query, maxURLBytes); err != nil {
		at.At("query").Errorf("%v", err)
	}
	if _, err := r.parameters(r.Body, maxFormBytes); err != nil && r.Form {
		at.At("body").Errorf("%v", err)
	}
	for name, value := range r.Headers {
		credentials.CheckHeaderName(at.At("headers", name), name)
		if !httpguts.ValidHeaderFieldValue(value) || strings.EqualFold(name, "authorization") {
			at.At("headers", name).Errorf("a fixed header is one line of plain text; credentials go on the connector, as references")
		}
	}
	if r.Idempotency != nil {
		r.Idempotency.check(at.At("idempotency"), s, r)
	}
	if r.Result != nil {
		r.Result.check(at.At("result"))
	}
	// The contract's own mistakes are reported where it is compiled for the tool.
	if arguments, err := contract.Compile(t.Input); err == nil {
		for _, name := range placeholder.FindAllString(r.Path, -1) {
			if !arguments.Requires(strings.Trim(name, "{}")) {
				at.At("path").Errorf("%s must be a required argument under input", name)
			}
		}
		for i, name := range r.InQuery {
			if !arguments.Declares(name) {
				at.At("in_query").Item(i).Errorf("input has no such argument; %s", strict.Choices(arguments.Names()))
			}
		}
		for name := range r.Styles {
			if !arguments.Declares(name) && !r.fixes(name) {
				at.At("styles", name).Errorf("input has no such argument; %s", strict.Choices(arguments.Names()))
			}
		}
		if r.Lookup != nil {
			r.Lookup.check(at.At("lookup"), arguments, r.Idempotency != nil)
		}
		for _, name := range arguments.Names() {
			if r.fixes(name) {
				tool.At("input", "properties", name).Errorf("this name has a fixed value under with; remove one of the two")
			}
		}
	}
	return &op.Operation{Description: r.Method + " " + r.Path, NoInputs: true, Prepare: r.prepare}
}

func checkPath(at strict.Place, path string) {
	if !literalPath.MatchString(placeholder.ReplaceAllString(path, "-")) {
		at.Errorf(`write a path like "/tickets/{id}"; fixed parameters go under query`)
	}
}

// HasBody reports whether a request by this method carries its arguments in a body.
func HasBody(method string) bool {
	return method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch
}

// fixes ignores case, as many servers do. They also take a[b] for a part of a, so either can replace the other.
func (r *route) fixes(name string) bool {
	same := func(fixed string) bool { return isWithin(name, fixed) || isWithin(fixed, name) }
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(r.Query)), maps.Keys(r.Body)), same)
}

func isWithin(name, outer string) bool {
	return strings.EqualFold(name, outer) || strings.HasPrefix(strings.ToLower(name), strings.ToLower(outer)+"[")
}

func (r *route) prepare(args jsontext.Value, _ op.Inputs) (*op.Request, error) {
	path := r.Path
	query, body := map[string]jsontext.Value{}, map[string]jsontext.Value{}
	maps.Copy(query, r.Query)
	maps.Copy(body, r.Body)
	for _, arg := range contract.Members(args) {
		switch slot := "{" + arg.Name + "}"; {
		case r.fixes(arg.Name):
			return nil, op.Invalid(fmt.Sprintf("%.64q", arg.Name), errors.New("is fixed by the tool, and cannot be given"))
		case strings.Contains(r.Path, slot) && placeholder.FindString(slot) == slot:
			segment, err := pathSegment(arg.Value)
			if err != nil {
				return nil, op.Invalid(arg.Name, err)
			}
			path = strings.ReplaceAll(path, slot, segment) // escaping leaves no brace to be taken for a slot
		case HasBody(r.Method) && !slices.Contains(r.InQuery, arg.Name):
			body[arg.Name] = arg.Value
		default:
			query[arg.Name] = arg.Value
		}
	}
	d := details{Method: r.Method, URL: r.base + path, Headers: r.Headers, Form: r.Form, Idempotency: r.Idempotency, Result: r.Result}
	inURL, err := r.parameters(query, maxURLBytes)
	if err != nil {
		return nil, err
	}
	if len(inURL) > 0 {
		d.URL += "?" + inURL.encode()
	}
	if r.Lookup != nil {
		if d.Lookup, err = r.Lookup.prepare(r.base, args); err != nil {
			return nil, err
		}
	}
	if len(d.URL) > maxURLBytes || d.Lookup != nil && len(d.Lookup.URL) > maxURLBytes {
		return nil, fmt.Errorf("the arguments make a URL longer than the limit of %d bytes", maxURLBytes)
	}
	switch {
	case r.Form:
		var form parameters
		if form, err = r.parameters(body, maxFormBytes); err == nil {
			d.Body, err = form.toJSON()
		}
	case HasBody(r.Method):
		d.Body, err = op.Encode(body)
	}
	if err != nil {
		return nil, err
	}
	return op.NewRequest(args, d)
}

func pathSegment(value jsontext.Value) (string, error) {
	text, err := scalar(value)
	if err != nil {
		return "", err
	}
	// Escaping is not enough for dots: servers resolve them, and some unescape a slash first.
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	if len(parts) == 0 || slices.Contains(parts, ".") || slices.Contains(parts, "..") {
		return "", errors.New(`goes into the path, so it cannot be empty, "." or ".."`)
	}
	return escape(text), nil
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func scalar(value jsontext.Value) (text string, err error) {
	switch value.Kind() {
	case '"':
		err = json.Unmarshal(value, &text)
		return text, err
	case '0':
		// JSON Schema takes 21e6 for an integer, and a server reading a URL would not.
		if bytes.ContainsAny(value, "eE") {
			if number, ok := new(big.Rat).SetString(string(value)); ok && number.IsInt() {
				return number.RatString(), nil
			}
		}
		return string(value), nil
	case 't', 'f':
		return string(value), nil
	}
	return "", errors.New("goes into the URL or a form, so it must be text, a number or a boolean")
}
