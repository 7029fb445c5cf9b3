package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/visible"
	"github.com/countersign-gate/countersign/internal/wallet"
)

// ListTool is the `with` of a tool that works on a list.
type ListTool struct {
	List string `json:"list"`
}

// A Search is the details of a list_find request.
type Search struct {
	List string `json:"list"`
	Key  string `json:"key,omitzero"`
	Name string `json:"name,omitzero"`
}

type list struct {
	name string
	op.List
}

func (s *Settings) bindList(at strict.Place, tool op.Tool) *op.Operation {
	var with ListTool
	at.At("with").Decode(tool.With, &with)
	definition, known := s.Lists[with.List]
	if !known {
		at.At("with", "list").Errorf("name a list; %s", strict.Choices(slices.Collect(maps.Keys(s.Lists))))
		return nil
	}
	l := list{with.List, definition}
	required, optional := []string{l.Key}, []string{"name"}
	if l.OfWallets() {
		required, optional = []string{l.Key, "name"}, []string{"supplier", "replaces"}
	} else if l.OfPayees() {
		required, optional = []string{"iban", "name"}, []string{"supplier", "bic", "latin_name", "replaces"}
	}
	switch tool.Operation {
	case ListAdd:
		return &op.Operation{
			Description: fmt.Sprintf("Propose an entry for the list %s. It counts once people have signed it and its cooling-off (%s) has passed.", l.name, l.CoolingOff),
			Effect:      action.Widening, Input: schemaOf(required, optional), Prepare: l.prepareAdd,
		}
	case ListImport:
		return &op.Operation{
			Description: fmt.Sprintf("Propose many entries for the list %s. Those that are on it already are left as they are.", l.name),
			Effect:      action.Widening, Prepare: l.prepareImport,
			Input: fmt.Appendf(nil, `{"type":"object","required":["entries"],"properties":{"entries":{"type":"array","minItems":1,"items":%s}}}`, []byte(schemaOf(required, optional))),
		}
	case ListRemove:
		return &op.Operation{
			Description: fmt.Sprintf("Propose to remove an entry from the list %s.", l.name),
			Effect:      action.Widening, Input: schemaOf([]string{l.Key}, nil), Prepare: l.prepareRemove,
		}
	}
	return &op.Operation{
		Description: fmt.Sprintf("Find entries of the list %s by their %s, or by part of their name.", l.name, l.Key),
		Effect:      action.Read, Input: schemaOf(nil, []string{l.Key, "name"}), Prepare: l.prepareFind,
	}
}

var fieldHelp = map[string]string{
	"iban":       "The account, with or without spaces.",
	"wallet":     "The address on the chain, with the capitals that are its checksum.",
	"supplier":   "Who is paid, if that differs from the name. Limits and duplicate checks count by supplier.",
	"replaces":   "The supplier's old account, if this one takes its place.",
	"latin_name": "The holder's name in Latin letters, as their bank has it, if the name is in another script.",
	"bic":        "The bank's BIC, needed for accounts outside the European Economic Area.",
}

func schemaOf(required, optional []string) jsontext.Value {
	type text struct {
		Type        string `json:"type"`
		MinLength   int    `json:"minLength"`
		MaxLength   int    `json:"maxLength"`
		Description string `json:"description,omitzero"`
	}
	properties := map[string]text{}
	for _, name := range slices.Concat(required, optional) {
		properties[name] = text{"string", 1, 256, fieldHelp[name]}
	}
	schema, _ := op.Encode(struct { // strings and numbers always encode
		Type       string          `json:"type"`
		Required   []string        `json:"required,omitempty"`
		Properties map[string]text `json:"properties"`
	}{"object", required, properties})
	return schema
}

// fields returns the arguments as they would stand on the list.
func (l list) fields(args jsontext.Value) (map[string]string, error) {
	var fields map[string]string
	if err := json.Unmarshal(args, &fields); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value, err := l.field(name, strings.TrimSpace(fields[name]))
		if err != nil {
			return nil, op.Invalid(name, err)
		}
		fields[name] = value
	}
	return fields, nil
}

func (l list) field(name, value string) (string, error) {
	switch {
	case l.OfWallets() && (name == l.Key || name == "replaces"):
		address, err := wallet.Parse(value)
		return address.String(), err
	case l.OfPayees() && (name == "iban" || name == "replaces"):
		account, err := iban.Parse(value)
		return account.String(), err
	case l.OfPayees() && name == "bic":
		return iban.ParseBIC(value)
	case value == "" || name != l.Key && op.FoldName(value) == "":
		return "", errors.New("needs at least one letter or digit")
	}
	return value, visible.Check(value)
}

// row returns what adding an entry would change, or nil if it is on the list already, and the normal form of the arguments.
func (l list) row(args jsontext.Value, in Gate) (*op.Row, map[string]string, error) {
	normal, err := l.fields(args)
	if err != nil {
		return nil, nil, err
	}
	if l.OfWallets() {
		given, _ := contract.Values(args, l.Key)
		if _, err := wallet.ParseChecked(given[0]); err != nil { // the contract requires it
			return nil, nil, op.Invalid(l.Key, err)
		}
	}
	if l.OfPayees() {
		normal["supplier"] = cmp.Or(normal["supplier"], normal["name"])
	}
	row := &op.Row{Key: normal[l.Key], Fields: maps.Clone(normal)}
	if l.OfPayees() {
		row.Retires = row.Fields["replaces"]
		delete(row.Fields, "replaces")
		if old := in.ListEntry(l.name, row.Retires); row.Retires != "" && (old == nil || row.Retires == row.Key || op.Supplier(old.Fields) != op.Supplier(normal)) {
			return nil, nil, op.Invalid("replaces", fmt.Errorf("%s is not another account of the supplier %q on the list %s", row.Retires, normal["supplier"], l.name))
		}
	}
	if old := in.ListEntry(l.name, row.Key); old != nil {
		if row.Replaces = old.Fields; maps.Equal(old.Fields, row.Fields) && row.Retires == "" {
			return nil, normal, nil
		}
	}
	if l.OfPayees() {
		row.Follows = l.otherAccounts(row, in)
	}
	return row, normal, nil
}

// otherAccounts returns those that the row's supplier, or its name, has on the list.
func (l list) otherAccounts(row *op.Row, in Gate) (others []string) {
	seen := map[string]bool{row.Key: true}
	for _, name := range op.KnownAs(row.Fields) {
		for _, account := range in.Accounts(l.name, name) {
			if !seen[account] {
				seen[account], others = true, append(others, account)
			}
		}
	}
	return others
}

func followedIn(r *op.Request) (count int) {
	if r != nil && r.Change != nil && r.Change.Add != nil {
		for _, row := range r.Change.Add.Rows {
			count += len(row.Follows)
		}
	}
	return count
}

func (l list) prepareAdd(args jsontext.Value, in op.Inputs) (*op.Request, error) {
	row, normal, err := l.row(args, in.(Gate))
	if err != nil {
		return nil, err
	}
	if row == nil {
		return nil, action.Because(action.Duplicate, "%s: %q is on the list %s already", l.Key, normal[l.Key], l.name)
	}
	return listRequest(normal, op.Change{Add: &op.ListChange{List: l.name, Rows: []op.Row{*row}}})
}

func (l list) prepareImport(raw jsontext.Value, in op.Inputs) (*op.Request, error) {
	var args struct {
		Entries []jsontext.Value `json:"entries"`
	}
	if err := json.Unmarshal(raw, &args); err != nil {
		return nil, err
	}
	mostFollowed := max(1_000_000, followedIn(in.(Gate).Recorded())) // so that whatever is in a log verifies
	change, seen, followed := &op.ListChange{List: l.name}, map[string]bool{}, 0
	for i, given := range args.Entries {
		row, normal, err := l.row(given, in.(Gate))
		if err == nil && seen[normal[l.Key]] {
			err = fmt.Errorf("%q is given twice", normal[l.Key])
		}
		if err != nil {
			return nil, op.Invalid(fmt.Sprint("entries.", i), err)
		}
		if seen[normal[l.Key]] = true; row != nil {
			change.Rows = append(change.Rows, *row)
			if followed += len(row.Follows); followed > mostFollowed {
				return nil, action.Because(action.TooLarge, "entries.%d: %q has %d accounts on the list already, which each new one must name; check the columns of name and supplier, or import fewer at once",
					i, row.Fields["supplier"], len(row.Follows))
			}
		}
	}
	if change.Rows == nil {
		return nil, action.Because(action.Duplicate, "every entry is on the list %s already", l.name)
	}
	return listRequest(raw, op.Change{Add: change})
}

func listRequest(args any, change op.Change) (*op.Request, error) {
	request, err := op.NewRequest(args, nil)
	request.Change = &change
	return request, err
}

func (l list) prepareRemove(args jsontext.Value, in op.Inputs) (*op.Request, error) {
	fields, err := l.fields(args)
	if err != nil {
		return nil, err
	}
	key := fields[l.Key]
	old := in.ListEntry(l.name, key)
	if old == nil {
		return nil, action.Because(action.NotOnList, "%s: %q is not on the list %s, so there is nothing to remove", l.Key, key, l.name)
	}
	return listRequest(fields, op.Change{Remove: &op.ListChange{List: l.name, Rows: []op.Row{{Key: key, Fields: old.Fields}}}})
}

func (l list) prepareFind(args jsontext.Value, _ op.Inputs) (*op.Request, error) {
	fields, err := l.fields(args)
	if err != nil {
		return nil, err
	}
	return op.NewRequest(fields, Search{List: l.name, Key: fields[l.Key], Name: fields["name"]})
}
