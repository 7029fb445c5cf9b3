package http

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
)

const maxFormBytes = contract.MaxBytes

// A style is how a list or an object is written in a query or a form. Without one, a list repeats its parameter.
type style string

const (
	brackets style = "brackets" // a[b][0]=c
	commas   style = "commas"   // a=b,c
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *style) UnmarshalText(text []byte) error {
	if *s = style(text); *s != brackets && *s != commas {
		return errors.New("write brackets, for a[b]=c, or commas, for a=b,c")
	}
	return nil
}

// parameters are those of a query or a form, in order.
type parameters []parameter

type parameter struct {
	name   string
	values []string
}

func (ps parameters) encode() string {
	var pairs []string
	for _, p := range ps {
		for _, value := range p.values {
			pairs = append(pairs, escape(p.name)+"="+escape(value))
		}
	}
	return strings.Join(pairs, "&")
}

// toJSON is how a form is stored and shown to signers. It fails if two arguments have made one name.
func (ps parameters) toJSON() (jsontext.Value, error) {
	members := make([]string, len(ps))
	for i, p := range ps {
		name, _ := op.Encode(p.name) // all of it was read from JSON
		value, _ := op.Encode(p.values)
		if len(p.values) == 1 {
			value = value[1 : len(value)-1]
		}
		members[i] = string(name) + ":" + string(value)
	}
	return op.Encode(jsontext.Value("{" + strings.Join(members, ",") + "}"))
}

// encodeForm takes what toJSON gave.
func encodeForm(stored jsontext.Value) ([]byte, error) {
	w := writer{limit: maxFormBytes}
	for _, m := range contract.Members(stored) {
		if err := w.add(m.Name, m.Value, ""); err != nil {
			return nil, err
		}
	}
	return []byte(w.written.encode()), nil
}

func (r *route) parameters(values map[string]jsontext.Value, limit int) (parameters, error) {
	w := writer{limit: limit}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := w.add(name, values[name], r.Styles[name]); err != nil {
			return nil, op.Invalid(fmt.Sprintf("%.64q", name), err)
		}
	}
	return w.written, nil
}

// A writer counts as it goes, since a long name is repeated for each value under it.
type writer struct {
	written     parameters
	size, limit int
}

func (w *writer) take(bytes int) error {
	if w.size += bytes; w.size > w.limit {
		return fmt.Errorf("makes the URL or form longer than the limit of %d bytes", w.limit)
	}
	return nil
}

// add leaves out a null, and a list or object that is empty.
func (w *writer) add(name string, value jsontext.Value, s style) error {
	var items []jsontext.Value
	isList := json.Unmarshal(value, &items) == nil
	if s == brackets && (isList || value.Kind() == '{') {
		parts := contract.Members(value)
		for i, item := range items {
			parts = append(parts, contract.Member{Name: strconv.Itoa(i), Value: item})
		}
		return w.addParts(name, parts)
	}
	if !isList {
		items = []jsontext.Value{value}
	}
	p := parameter{name: name}
	for i, item := range items {
		text, err := scalar(item)
		if err != nil {
			return err
		}
		if s == commas && strings.Contains(text, ",") {
			return errors.New("is sent with commas between its items, so none can have a comma")
		}
		if p.values = append(p.values, text); s != commas || i == 0 {
			text += name
		}
		if err := w.take(len(text) + 1); err != nil {
			return err
		}
	}
	if s == commas && p.values != nil {
		p.values = []string{strings.Join(p.values, ",")}
	}
	if p.values != nil {
		w.written = append(w.written, p)
	}
	return nil
}

func (w *writer) addParts(name string, parts []contract.Member) error {
	for _, part := range parts {
		if part.Name == "" || strings.ContainsAny(part.Name, "[]") {
			return errors.New("is sent with its names in brackets, so none can be empty or have a bracket")
		}
		before := w.size
		if err := w.add(name+"["+part.Name+"]", part.Value, brackets); err != nil {
			return err
		}
		if w.size == before { // what is left out has cost a name too
			if err := w.take(len(name)); err != nil {
				return err
			}
		}
	}
	return nil
}
