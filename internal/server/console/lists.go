package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/visible"
)

type namedList struct {
	Name string
	op.List
}

// About says what the list's cooling-off means.
func (l namedList) About() string {
	if *l.CoolingOff == 0 {
		return "A new entry can be used as soon as it is signed."
	}
	return "A new entry can be used " + span(*l.CoolingOff) + " after it is signed."
}

// KeyName is the key as people write it.
func (l namedList) KeyName() string {
	if l.OfPayees() && !l.OfWallets() {
		return "IBAN"
	}
	return l.Key
}

func (c console) lists(x *exchange) error {
	defined := c.gate.View().Config.Document.Lists
	var lists []namedList
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		lists = append(lists, namedList{name, defined[name]})
	}
	return x.page("lists", "Lists", lists)
}

func (c console) namedList(x *exchange) (namedList, error) {
	name := x.PathValue("name")
	list, known := c.gate.View().Config.Document.Lists[name]
	if !known {
		return namedList{}, action.Because(action.NotFound, "no list is named %.64q", name)
	}
	return namedList{name, list}, nil
}

type listPage struct {
	namedList
	Query   string
	Entries []entryRow
	Pages   pages
	Reader  bool
}

type entryRow struct {
	Key, Shown, Name, Supplier, Action string
	Added, UsableFrom                  time.Time
	Cooling                            bool
}

func (c console) list(x *exchange) error {
	l, err := c.namedList(x)
	if err != nil {
		return err
	}
	entries, err := c.search(x, l)
	if err != nil {
		return err
	}
	var last string
	if len(entries) > pageSize {
		entries, last = entries[:pageSize], entries[pageSize-1].Fields[l.Key]
	}
	p := listPage{namedList: l, Query: visible.Text(x.query("q")), Pages: x.pagesAfter(last), Reader: c.reads(x)}
	for _, e := range entries {
		row := entryRow{Key: e.Fields[l.Key], Name: e.Fields["name"], Action: e.Action.String(), Added: e.Added, UsableFrom: c.gate.View().UsableFrom(l.Name, e)}
		row.Shown, row.Cooling = iban.Group(row.Key), c.gate.Now().Before(row.UsableFrom)
		if supplier := e.Fields["supplier"]; supplier != row.Name {
			row.Supplier = supplier
		}
		p.Entries = append(p.Entries, row)
	}
	return x.page("list", l.Name, p)
}

// search takes the query for a key if there is such an entry, and otherwise for part of a name.
func (c console) search(x *exchange, l namedList) ([]*op.ListEntry, error) {
	query := x.query("q")
	if e, err := c.gate.ListEntry(x.Context(), x.who, l.Name, l.Normalize(query)); e != nil || err != nil {
		return []*op.ListEntry{e}, err
	}
	return c.gate.ListEntries(x.Context(), x.who, l.Name, query, x.query("after"), pageSize+1)
}

func (c console) entry(x *exchange, l namedList, key string) (*op.ListEntry, error) {
	e, err := c.gate.ListEntry(x.Context(), x.who, l.Name, key)
	if e == nil && err == nil {
		err = action.Because(action.NotFound, "%.80q is not on the list %s", key, l.Name)
	}
	return e, err
}

type entryForm struct {
	namedList
	Replaces, OldAccount, Problem string
	Fields                        []formField
}

type formField struct {
	Name, Label, Help, Value string
	Required, Code           bool
}

func newEntryForm(l namedList, replaces string, value func(field string) string) entryForm {
	fields := []formField{{Name: l.Key, Label: capitalised(l.Key), Required: true, Code: true}}
	switch {
	case l.OfWallets():
		fields = []formField{
			{Name: "name", Label: "Holder", Help: "Signers read this name beside each payment.", Required: true},
			{Name: "wallet", Label: "Wallet", Help: "Paste it as it is: its capitals are a checksum. Once it is signed, update the vault.", Required: true, Code: true},
			{Name: "supplier", Label: "Supplier", Help: "Only if it is not the holder. Limits and duplicate checks count by supplier."},
		}
	case l.OfPayees():
		fields = []formField{
			{Name: "name", Label: "Account holder", Help: "As the bank knows them. Payments carry this name.", Required: true},
			{Name: "iban", Label: "IBAN", Help: "With or without spaces.", Required: true, Code: true},
			{Name: "supplier", Label: "Supplier", Help: "Only if it is not the holder. Limits and duplicate checks count by supplier."},
			{Name: "bic", Label: "BIC", Help: "Only for an account outside the European Economic Area.", Code: true},
			{Name: "latin_name", Label: "Name in Latin letters", Help: "Only if the holder's name is in another script. As their bank spells it."},
		}
	case l.Key != "name":
		fields = append(fields, formField{Name: "name", Label: "Name", Help: "Optional."})
	}
	for i := range fields {
		fields[i].Value = value(fields[i].Name)
	}
	return entryForm{namedList: l, Replaces: replaces, OldAccount: iban.Group(replaces), Fields: fields}
}

func (c console) entryForm(x *exchange) error {
	l, err := c.namedList(x)
	if err != nil {
		return err
	}
	replaces, kept := x.query("replaces"), map[string]string{}
	if replaces != "" {
		old, err := c.entry(x, l, replaces)
		if err != nil {
			return err
		}
		kept["name"], kept["supplier"] = old.Fields["name"], old.Fields["supplier"]
	}
	return x.page("entry", "Propose an entry", newEntryForm(l, replaces, func(field string) string { return kept[field] }))
}

func (c console) proposeEntry(x *exchange) error {
	l, err := c.namedList(x)
	if err != nil {
		return err
	}
	sent, err := x.form()
	if err != nil {
		return err
	}
	form := newEntryForm(l, sent.Get("replaces"), func(field string) string { return strings.TrimSpace(sent.Get("field." + field)) })
	args := map[string]string{"replaces": form.Replaces}
	for _, field := range form.Fields {
		args[field.Name] = field.Value
	}
	maps.DeleteFunc(args, func(_, value string) bool { return value == "" })
	a, err := c.gate.Change(x.who.Caller, builtin.ListAdd+"."+l.Name, args)
	if err != nil || a.State != action.Denied {
		return x.showAction(a, err)
	}
	form.Problem = a.Reason().Message
	return x.show(http.StatusBadRequest, "entry", "Propose an entry", form)
}

// A confirmation asks before something that takes no passkey and cannot simply be undone.
type confirmation struct {
	Question, Consequence, Warning, Verb string
	Facts                                []fact
	// Action is where the form is sent, and Back where Cancel leads.
	Action, Back string
}

func (c console) confirmRemoval(x *exchange) error {
	l, err := c.namedList(x)
	if err != nil {
		return err
	}
	e, err := c.entry(x, l, x.query("key"))
	if err != nil {
		return err
	}
	p := confirmation{
		Question: "Remove this from " + l.Name + "?", Verb: "Propose to remove", Action: x.URL.RequestURI(), Back: "/lists/" + l.Name,
		Facts:       []fact{newFact("Name", cmp.Or(e.Fields["name"], "none")), newFact(capitalised(l.KeyName()), e.Fields[l.Key])},
		Consequence: "It stays on the list until governance has signed its removal.",
	}
	view := c.gate.View()
	if tool := view.Config.Tools[builtin.Name+"."+builtin.ListRemove+"."+l.Name]; tool != nil && tool.Tightens && view.Governs(x.who.Caller) {
		p.Verb, p.Consequence = "Remove", "It goes at once, and whatever still waits on it will be denied. Putting it back must be signed."
	}
	return x.page("confirm", "Remove an entry", p)
}

func (c console) removeEntry(x *exchange) error {
	l, err := c.namedList(x)
	if err != nil {
		return err
	}
	return x.showAction(c.gate.Change(x.who.Caller, builtin.ListRemove+"."+l.Name, map[string]string{l.Key: x.query("key")}))
}
