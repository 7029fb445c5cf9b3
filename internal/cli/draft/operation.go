package draft

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	rest "github.com/countersign-gate/countersign/internal/connector/http"
	"github.com/countersign-gate/countersign/internal/op"
)

// An operation is one method of one path, on its way to becoming a tool.
type operation struct {
	doc          *document
	method, path string
	item, own    object
}

// A route is the `with` of an http tool.
type route struct {
	Method      string            `json:"method"`
	Path        string            `json:"path"`
	Headers     map[string]string `json:"headers,omitempty"`
	InQuery     []string          `json:"in_query,omitempty"`
	Form        bool              `json:"form,omitzero"`
	Styles      map[string]string `json:"styles,omitempty"`
	Idempotency map[string]string `json:"idempotency,omitempty"`
}

// A call is what has been gathered of an operation's route and contract.
type call struct {
	*converter
	route
	properties object
	required   []string
}

func (o *operation) tool() *Tool {
	t := &Tool{
		Name: snake(cmp.Or(o.own.text("operationId"), o.method+" "+o.path)), Upstream: o.method + " " + o.path, Tags: o.own.texts("tags"),
		Summary: cmp.Or(o.own.text("summary"), o.own.text("description")), operation: "request",
		Suggested: action.Irreversible, Because: "it is a " + o.method,
	}
	if o.method == http.MethodGet || o.method == http.MethodHead {
		t.Suggested = action.Read
	}
	t.spec.Description = op.Abbreviate(strings.TrimSpace(cmp.Or(o.own.text("description"), t.Summary)), 1000)
	// Schemas are written out, since some clients cannot follow a $ref. Where that makes too many parts, less depth is kept.
	for depth := 8; depth > 0; depth-- {
		c := &call{converter: &converter{doc: o.doc, deepest: depth}, route: route{Method: o.method, Path: o.path, Headers: map[string]string{}, Styles: map[string]string{}}}
		if t.fault = o.gather(c); c.parts > mostParts {
			t.fault = errTooLarge
			continue
		}
		var input object
		if input.set("type", "object"); c.required != nil {
			input.set("required", c.required)
		}
		if t.spec.With, t.notes = encode(c.route), c.notes; c.properties != nil {
			input.set("properties", c.properties)
			t.spec.Input = encode(input)
		}
		break
	}
	return t
}

func (c *call) hasBody() bool { return rest.HasBody(c.Method) }

func (c *call) declares(name string) bool {
	return slices.ContainsFunc(c.properties, func(m member) bool { return strings.EqualFold(m.Name, name) })
}

var errNoFields = errors.New("it names no fields")

var slot = regexp.MustCompile(`\{([^{}]+)\}`)

func (o *operation) gather(c *call) error {
	body, err := o.doc.follow(o.own.get("requestBody"))
	if err == nil && body != nil {
		err = c.body(body)
	}
	// Specs often forget to require a body, so a write goes without one only where it names no field.
	if err != nil && (c.hasBody() && !errors.Is(err, errNoFields) || body.is("required")) {
		return fmt.Errorf("its body: %w", err)
	} else if err != nil {
		c.leaveOut("the body", err)
	}
	var parameters []object
	for _, raw := range slices.Concat(o.own.list("parameters"), o.item.list("parameters")) {
		p, err := o.doc.follow(raw)
		if err != nil {
			return fmt.Errorf("a parameter: %w", err)
		}
		if !slices.ContainsFunc(parameters, func(q object) bool { return q.text("name") == p.text("name") && q.text("in") == p.text("in") }) {
			parameters = append(parameters, p)
		}
	}
	for _, undeclared := range slot.FindAllStringSubmatch(o.path, -1) {
		if !slices.ContainsFunc(parameters, func(p object) bool { return p.text("name") == undeclared[1] && p.text("in") == "path" }) {
			parameters = append(parameters, readObject(encode(map[string]string{"name": undeclared[1], "in": "path"})))
		}
	}
	// The path comes last, since only its arguments can take another name.
	slices.SortStableFunc(parameters, func(a, b object) int { return -strings.Compare(a.text("in"), b.text("in")) })
	for _, p := range parameters {
		if err := c.parameter(p); err != nil && (p.is("required") || p.text("in") == "path") {
			return fmt.Errorf("the required parameter %.60q: %w", p.text("name"), err)
		} else if err != nil {
			c.leaveOut(p.text("name"), err)
		}
	}
	return nil
}

func (c *call) body(body object) error {
	content := readObject(body.get("content"))
	find := func(matches func(string, string) bool, text string) int {
		return slices.IndexFunc(content, func(m member) bool { return matches(m.Name, text) })
	}
	plain, own, form := find(strings.HasPrefix, "application/json"), find(strings.HasSuffix, "+json"), find(strings.HasPrefix, "application/x-www-form-urlencoded")
	i := cmp.Or(plain+1, find(strings.HasPrefix, "*/*")+1, own+1, form+1) - 1
	switch {
	case i < 0:
		return errors.New("it is not JSON or a URL-encoded form")
	case !c.hasBody():
		return fmt.Errorf("the gate sends none with a %s", c.Method)
	case i == own && i != plain:
		c.Headers["Content-Type"] = content[i].Name
	}
	c.Form = i == form
	schema, err := c.convert(readObject(content[i].Value).get("schema"), "", 0)
	switch {
	case err == errFreeForm: //nolint:errorlint // the body itself, and not one of its fields
		return errNoFields
	case err != nil:
		return err
	}
	if err = c.takeFields(schema, true); err != nil || !c.Form {
		return err
	}
	encoding := readObject(readObject(content[i].Value).get("encoding"))
	for _, field := range slices.Clone(c.properties) {
		if err := c.style(field.Name, readObject(encoding.get(field.Name)), readObject(field.Value)); err != nil && slices.Contains(c.required, field.Name) {
			return fmt.Errorf("the required field %.60q: %w", field.Name, err)
		} else if err != nil {
			c.leaveOut(field.Name, err)
			c.properties = slices.DeleteFunc(c.properties, func(m member) bool { return m.Name == field.Name })
		}
	}
	return nil
}

// style notes how a value of a query or a form is written. how is its parameter or its encoding.
func (c *call) style(name string, how, schema object) error {
	switch style := cmp.Or(how.text("style"), "form"); {
	case strings.Contains(how.text("contentType"), "json"):
		return errors.New("the gate writes no JSON into a form")
	case fitsURL(schema, false):
	case style == "deepObject":
		c.Styles[name] = "brackets"
	case style != "form" || !fitsURL(schema, true):
		return errors.New("the gate writes a list as a repeated parameter or with commas, and an object only as a deepObject")
	case how.get("explode").Kind() == 'f':
		c.Styles[name] = "commas"
	}
	return nil
}

// takeFields takes a body's fields as arguments. Of several forms it takes all fields as optional, since clients drop a tool with anyOf at its root.
func (c *call) takeFields(schema object, only bool) error {
	forms := schema.list("anyOf")
	if schema.get("properties") == nil && forms == nil && !slices.Contains(typesOf(schema), "object") {
		return errors.New("it is not an object")
	}
	for _, field := range readObject(schema.get("properties")) {
		if earlier := c.properties.get(field.Name); earlier != nil && string(earlier) != string(field.Value) {
			field.Value = encode(map[string][]jsontext.Value{"anyOf": {earlier, field.Value}})
		}
		c.properties.set(field.Name, field.Value)
	}
	if only {
		c.required = schema.texts("required")
	}
	for _, form := range forms {
		if err := c.takeFields(readObject(form), false); err != nil {
			c.leaveOut("one form of the body", err)
		}
	}
	if c.properties == nil {
		return errNoFields
	}
	return nil
}

func (c *call) parameter(p object) error {
	name, in := p.text("name"), p.text("in")
	switch folded := snake(name); {
	case in == "path" && !strings.Contains(c.Path, "{"+name+"}"):
		return nil
	case in == "header" && slices.Contains([]string{"accept", "content_type", "authorization"}, folded): // OpenAPI says to ignore these
		return nil
	case in == "header" && strings.HasSuffix(folded, "idempotency_key"):
		c.Idempotency = map[string]string{"header": name}
		return nil
	case p.get("content") != nil || in == "cookie":
		return errors.New("the gate cannot send it in this form")
	}
	raw := p.get("schema")
	if raw == nil {
		raw = jsontext.Value(`{"type":"string"}`)
	}
	schema, err := c.convert(raw, name, 1)
	if err != nil {
		return err
	}
	switch {
	case in == "header":
		return c.fix(p, schema)
	case in == "path" && (!fitsURL(schema, false) || cmp.Or(p.text("style"), "simple") != "simple"):
		return errors.New("the gate writes only single values into a path")
	case in == "query" && c.hasBody() && c.declares(name):
		return errors.New("its body has a field of the same name")
	case in == "query":
		if err := c.style(name, p, schema); err != nil {
			return err
		}
		if c.hasBody() {
			c.InQuery = append(c.InQuery, name)
		}
	}
	if description := p.text("description"); description != "" {
		schema.set("description", short(description))
	}
	if in == "path" {
		own := name
		if !portable.MatchString(own) || c.declares(own) {
			own = fit("path_"+snake(name), "", name, c.declares)
		}
		c.Path, name = strings.ReplaceAll(c.Path, "{"+name+"}", "{"+own+"}"), own
	}
	if c.properties.set(name, schema); in == "path" || p.is("required") {
		c.required = append(c.required, name)
	}
	return nil
}

// fix gives a required header the one value that the spec names.
func (c *call) fix(p, schema object) error {
	values := slices.DeleteFunc(append(schema.list("enum"), schema.get("const")), func(v jsontext.Value) bool { return v == nil })
	if fallback := schema.get("default"); fallback != nil {
		values = []jsontext.Value{fallback}
	}
	if !p.is("required") || len(values) != 1 {
		return errors.New("no argument goes into a header; a fixed value can stand under with")
	}
	c.Headers[p.text("name")] = cmp.Or(object{{Value: values[0]}}.text(""), string(values[0]))
	return nil
}

func fitsURL(schema object, lists bool) bool {
	switch types := typesOf(schema); {
	case slices.Contains(types, "object") || schema.get("properties") != nil:
		return false
	case slices.Contains(types, "array"):
		return lists && fitsURL(readObject(schema.get("items")), false)
	}
	return !slices.ContainsFunc(schema.list("anyOf"), func(form jsontext.Value) bool { return !fitsURL(readObject(form), lists) })
}
