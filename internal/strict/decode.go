package strict

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode fills the value that into points to from raw, by its json tags. Unlike
// json.Unmarshal it goes on after a mistake. It reports whether there was none.
//
// Null counts as absent, a number may stand for text, and one item for a list of one.
func (p Place) Decode(raw jsontext.Value, into any) bool {
	before := len(p.report.problems)
	p.decode(raw, reflect.ValueOf(into).Elem())
	return len(p.report.problems) == before
}

func (p Place) decode(raw jsontext.Value, v reflect.Value) {
	if len(raw) == 0 || raw.Kind() == 'n' {
		return
	}
	switch into := v.Addr().Interface().(type) {
	case *jsontext.Value:
		*into = raw
		return
	case encoding.TextUnmarshaler:
		if text, ok := p.text(raw); ok {
			if err := into.UnmarshalText([]byte(text)); err != nil {
				p.Errorf("%v", err)
			}
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		p.decode(raw, v.Elem())
	case reflect.Struct:
		p.decodeStruct(raw, v)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for name, value := range p.members(raw, "expected names, each with a colon and its value") {
			item := reflect.New(v.Type().Elem()).Elem()
			p.At(name).decode(value, item)
			v.SetMapIndex(reflect.ValueOf(name), item)
		}
	case reflect.Slice:
		var items []jsontext.Value
		if json.Unmarshal(raw, &items) != nil {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			p.decode(raw, v.Index(0))
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			p.Item(i).decode(item, v.Index(i))
		}
	case reflect.String:
		text, _ := p.text(raw)
		v.SetString(text)
	case reflect.Bool:
		if raw.Kind() != 't' && raw.Kind() != 'f' {
			p.Errorf("expected true or false%s", unquoted(raw))
		}
		v.SetBool(raw.Kind() == 't')
	default:
		n, err := strconv.ParseInt(string(raw), 10, 32)
		if err != nil || n < 1 {
			p.Errorf("expected a whole number, 1 or more%s", unquoted(raw))
			return
		}
		v.SetInt(n)
	}
}

// unquoted ends the message for a number or a truth value that would be one without its quotes.
func unquoted(raw jsontext.Value) string {
	if raw.Kind() == '"' && raw[1:len(raw)-1].IsValid() {
		return ", without quotes"
	}
	return ""
}

// fieldsOf adds a struct's fields by their keys. It returns the one, if any, that takes the keys that are for someone else to decode.
func fieldsOf(v reflect.Value, fields map[string]reflect.Value) (rest *jsontext.Value) {
	for field, value := range v.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case option == "embed" && value.Kind() == reflect.Struct:
			fieldsOf(value, fields)
		case option == "embed":
			rest, _ = reflect.TypeAssert[*jsontext.Value](value.Addr())
		case name != "":
			fields[name] = value
		}
	}
	return rest
}

func (p Place) decodeStruct(raw jsontext.Value, v reflect.Value) {
	fields := map[string]reflect.Value{}
	rest := fieldsOf(v, fields)
	choices := Choices(slices.Collect(maps.Keys(fields)))
	expected := "expected keys with values; " + choices
	if own, ok := v.Addr().Interface().(interface{ Expected() string }); ok {
		expected = own.Expected()
	}
	members := p.members(raw, expected)
	for name, value := range members {
		if field, known := fields[name]; known {
			p.At(name).decode(value, field)
			delete(members, name)
		} else if rest == nil {
			p.At(name).Errorf("unknown key; %s", choices)
		}
	}
	if rest != nil {
		*rest, _ = json.Marshal(members) // they were valid JSON a moment ago
	}
}

func (p Place) members(raw jsontext.Value, otherwise string) map[string]jsontext.Value {
	var members map[string]jsontext.Value
	if json.Unmarshal(raw, &members) != nil {
		p.Errorf("%s", otherwise)
	}
	return members
}

func (p Place) text(raw jsontext.Value) (text string, ok bool) {
	if raw.Kind() == '0' {
		return string(raw), true
	}
	if json.Unmarshal(raw, &text) != nil {
		p.Errorf("expected text")
		return "", false
	}
	return text, true
}
