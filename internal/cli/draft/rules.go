package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
)

var (
	// addressName is matched against a name in snake case.
	addressName = regexp.MustCompile(`(^|_)(url|uri|link|href|endpoint|webhook|website|host|host_name|hostname|domain|email|e_mail|mail_to|recipient|receiver|` +
		`attendee|invitee|participant|cc|bcc|channel|chat|account|iban|phone|payee|beneficiary|(ip|to|wallet)_address)(_(id|name|number|address|list))?(e?s)?$|^(reply_|send_|forward_)?to$|^address(es)?$`)
	addressFormats = []string{"uri", "uri-reference", "iri", "iri-reference", "url", "email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6"}
	identifier     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	reserved       = strings.Fields("as break const continue else false for function if import in let loop package namespace null return true var void while")
)

// rulesFor holds each call that would go to an address which the agent may have been fed.
func rulesFor(arguments *contract.Contract) (rules []config.RuleSpec) {
	f := finder{hints: map[string]hint{}}
	f.source = newDocument(arguments.Schema())
	f.learn("", arguments.Schema(), map[string]bool{})
	shape := arguments.Shape()
	for _, name := range shape.Names {
		f.steps = 0
		if when := f.member("args", name, shape.Fields[name], arguments.Requires(name), 0); when != "" {
			rules = append(rules, config.RuleSpec{When: when, Then: config.ThenSign, Because: op.Abbreviate(name, 60) + " names a destination that is not known to be trusted"})
		}
	}
	return rules
}

// A hint is what the schema says of the strings under one name, wherever that name stands.
type hint struct{ address, free bool }

type finder struct {
	source *document
	hints  map[string]hint
	steps  int
}

// learn notes the formats of the schema that stands under a name.
func (f *finder) learn(name string, raw jsontext.Value, followed map[string]bool) {
	s := readObject(raw)
	if ref := s.text("$ref"); ref != "" && !followed[name+ref] {
		followed[name+ref] = true
		f.learn(name, f.source.at(ref), followed)
	}
	for _, property := range readObject(s.get("properties")) {
		f.learn(property.Name, property.Value, followed)
	}
	inner := slices.Concat(s.list("anyOf"), s.list("oneOf"), s.list("allOf"), s.list("prefixItems"))
	if items := s.get("items"); items != nil {
		inner = append(inner, items)
	}
	for _, part := range inner {
		f.learn(name, part, followed)
	}
	// The agent cannot choose an address with a date, or among fixed values.
	format, h := s.text("format"), f.hints[name]
	closed := s.get("enum") != nil || s.get("const") != nil || strings.HasPrefix(format, "date") || s.text("type") == "null" || inner != nil || s.get("$ref") != nil
	f.hints[name] = hint{h.address || slices.Contains(addressFormats, format), h.free || !closed}
}

func (f *finder) isAddress(name string) bool {
	h, described := f.hints[name]
	return h.address || (h.free || !described) && addressName.MatchString(snake(name))
}

// reaches reports whether an address can stand in a value, which has this name.
func (f *finder) reaches(name string, s *contract.Shape, seen map[*contract.Shape]bool) bool {
	if s == nil || s.Types.Has(contract.String|contract.Integer) && f.isAddress(name) {
		return s != nil
	}
	if !s.Types.Has(contract.Array|contract.Object) || seen[s] {
		return false
	}
	seen[s] = true
	return f.reaches(name, s.Items, seen) || slices.ContainsFunc(s.Names, func(field string) bool { return f.reaches(field, s.Fields[field], seen) })
}

// member returns the condition that an object's member holds an untrusted address, or "" if it can hold none.
func (f *finder) member(object, name string, s *contract.Shape, required bool, depth int) string {
	if !f.reaches(name, s, map[*contract.Shape]bool{}) {
		return ""
	}
	value := object + "." + name
	present := "has(" + value + ")"
	if !identifier.MatchString(name) || slices.Contains(reserved, name) {
		quoted := strconv.QuoteToASCII(name)
		value, present = "dyn("+object+")["+quoted+"]", quoted+" in dyn("+object+")"
	}
	if required {
		return f.untrusted(value, name, s, depth)
	}
	return present + " && " + f.untrusted(value, name, s, depth)
}

// plain values are those that trusted() takes, alone or in a list.
const plain = contract.String | contract.Number | contract.Null

func isPlain(s *contract.Shape) bool { return s.Types&^plain == 0 }

func (f *finder) untrusted(value, name string, s *contract.Shape, depth int) string {
	const deepest, mostSteps = 6, 100
	if f.steps++; depth > deepest || f.steps > mostSteps {
		return "true" // too tangled to follow, so it is held whenever it is given
	}
	if isPlain(s) || s.Types&^plain == contract.Array && isPlain(s.Items) {
		return "!trusted(" + value + ")"
	}
	var conditions []string
	mixed := s.Types&(s.Types-1) != 0
	add := func(kind contract.Types, celType string, condition func(value string) string) {
		if !s.Types.Has(kind) {
			return
		}
		if !mixed {
			conditions = append(conditions, condition(value))
		} else if when := condition("dyn(" + value + ")"); when != "" {
			conditions = append(conditions, fmt.Sprintf("type(dyn(%s)) == %s && %s", value, celType, when))
		}
	}
	if f.isAddress(name) {
		untrusted := func(value string) string { return "!trusted(" + value + ")" }
		add(contract.String, "string", untrusted)
		add(contract.Integer, "int", untrusted)
		add(contract.Fraction, "double", untrusted)
	}
	add(contract.Array, "list", func(value string) string {
		switch item := fmt.Sprint("x", depth); {
		case !f.reaches(name, s.Items, map[*contract.Shape]bool{}):
			return ""
		case s.Items.Types.Has(contract.Array) && s.Items.Types != contract.Array: // it can hold anything
			return "true"
		default:
			return fmt.Sprintf("%s.exists(%s, %s)", value, item, f.untrusted(item, name, s.Items, depth+1))
		}
	})
	add(contract.Object, "map", func(value string) string {
		var fields []string
		for _, field := range s.Names {
			fields = append(fields, f.member(value, field, s.Fields[field], false, depth+1))
		}
		return anyOf(fields)
	})
	return anyOf(conditions)
}

func anyOf(conditions []string) string {
	conditions = slices.DeleteFunc(conditions, func(condition string) bool { return condition == "" })
	if len(conditions) > 1 {
		return "(" + strings.Join(conditions, " || ") + ")"
	}
	return strings.Join(conditions, "")
}
