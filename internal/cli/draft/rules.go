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
	proseName      = regexp.MustCompile(`(^|_)(body|text|message|content|subject|title|comment|description|note|caption|summary|html|markdown)s?$`)
	fileName       = regexp.MustCompile(`^(file_?)?path$|^file(_?name)?$`)
	addressFormats = []string{"uri", "uri-reference", "iri", "iri-reference", "url", "email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6"}
	identifier     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	reserved       = strings.Fields("as break const continue else false for function if import in let loop package namespace null return true var void while")
)

// rulesFor holds each call that would go to, or pass on in its text, an address which the agent may have been fed.
func rulesFor(arguments *contract.Contract) (rules []config.RuleSpec) {
	f := finder{hints: map[string]hint{}}
	f.source = newDocument(arguments.Schema())
	f.learn("", arguments.Schema(), map[string]bool{})
	shape := arguments.Shape()
	// In a file that is written, nearly every line of code has a word that could be a host's name.
	writesFile := slices.ContainsFunc(shape.Names, func(name string) bool { return fileName.MatchString(snake(name)) })
	for _, name := range shape.Names {
		add := func(prose bool, because string) {
			f.steps, f.prose = 0, prose
			if when := f.member("args", name, name, shape.Fields[name], arguments.Requires(name), 0); when != "" {
				rules = append(rules, config.RuleSpec{When: when, Then: config.ThenSign, Because: op.Abbreviate(name, 60) + because + " that is not known to be trusted"})
			}
		}
		if add(false, " names a destination"); !writesFile || !slices.Contains([]string{"content", "contents", "text", "edits"}, name) {
			add(true, " has a link")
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
	// prose is set while it looks for links in text, and not for values that are addresses.
	prose bool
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

// sought returns the types in which a value of this name can hold an address.
func (f *finder) sought(name string) contract.Types {
	h, described := f.hints[name]
	free := h.free || !described
	switch isAddress := h.address || free && addressName.MatchString(snake(name)); {
	case isAddress && !f.prose:
		return contract.String | contract.Number
	case !isAddress && f.prose && free && proseName.MatchString(snake(name)):
		return contract.String
	}
	return 0
}

func (f *finder) ask(value string) string {
	if f.prose {
		return "!trusted(links(" + value + "))"
	}
	return "!trusted(" + value + ")"
}

// meaning returns the name that says what a field holds: a recipient's id is a recipient.
func meaning(object, field string) string {
	if slices.Contains([]string{"id", "value", "number", "username", "handle"}, snake(field)) && addressName.MatchString(snake(object)) {
		return object
	}
	return field
}

// reaches reports whether an address can stand in a value, which has this name.
func (f *finder) reaches(name string, s *contract.Shape, seen map[*contract.Shape]bool) bool {
	if s == nil || s.Types.Has(f.sought(name)&^contract.Fraction) {
		return s != nil
	}
	if !s.Types.Has(contract.Array|contract.Object) || seen[s] {
		return false
	}
	seen[s] = true
	return f.reaches(name, s.Items, seen) || slices.ContainsFunc(s.Names, func(field string) bool { return f.reaches(meaning(name, field), s.Fields[field], seen) })
}

// member returns the condition that an object's member holds an untrusted address, or "" if it can hold none.
func (f *finder) member(object, name, means string, s *contract.Shape, required bool, depth int) string {
	if !f.reaches(means, s, map[*contract.Shape]bool{}) {
		return ""
	}
	value := object + "." + name
	present := "has(" + value + ")"
	if !identifier.MatchString(name) || slices.Contains(reserved, name) {
		quoted := strconv.QuoteToASCII(name)
		value, present = "dyn("+object+")["+quoted+"]", quoted+" in dyn("+object+")"
	}
	if required {
		return f.untrusted(value, means, s, depth)
	}
	return present + " && " + f.untrusted(value, means, s, depth)
}

func (f *finder) untrusted(value, name string, s *contract.Shape, depth int) string {
	const deepest, mostSteps = 6, 100
	if f.steps++; depth > deepest || f.steps > mostSteps {
		return "true" // too tangled to follow, so it is held whenever it is given
	}
	// Plain values can be asked about alone or in a list.
	sought := f.sought(name)
	if plain := sought | contract.Null; s.Types&^plain == 0 || s.Types&^plain == contract.Array && s.Items.Types&^plain == 0 {
		return f.ask(value)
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
	add(sought&contract.String, "string", f.ask)
	add(sought&contract.Integer, "int", f.ask)
	add(sought&contract.Fraction, "double", f.ask)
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
			fields = append(fields, f.member(value, field, meaning(name, field), s.Fields[field], false, depth+1))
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
