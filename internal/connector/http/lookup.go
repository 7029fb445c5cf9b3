package http

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

const (
	keyName = "idempotency_key"
	keySlot = "{" + keyName + "}"
)

// A lookup is a GET that tells what became of a request.
type lookup struct {
	Path  string            `json:"path"`
	Query map[string]string `json:"query"`
	// Field holds the status, and the lists say what its values mean.
	Field     string   `json:"field"`
	Succeeded []status `json:"succeeded"`
	Failed    []status `json:"failed"`
	Pending   []status `json:"pending"`
}

// A status is text, a number or a boolean.
type status = jsontext.Value

// An inquiry is a lookup for one request. Its URL may still have the slot for the key.
type inquiry struct {
	URL   string                  `json:"url"`
	Field string                  `json:"field"`
	Means map[string]action.State `json:"means"`
}

func (l *lookup) check(at strict.Place, arguments *contract.Contract, hasKey bool) {
	checkPath(at.At("path"), l.Path)
	slots := placeholder.FindAllString(strings.Join(slices.AppendSeq([]string{l.Path}, maps.Values(l.Query)), " "), -1)
	if len(slots) == 0 {
		at.Errorf("a look-up must name its request; put %s or an argument into path or query", keySlot)
	}
	for _, slot := range slots {
		switch {
		case slot == keySlot && (!hasKey || arguments.Declares(keyName)):
			at.Errorf("%s is the key that the gate sends; it needs idempotency, and no argument can have its name", keySlot)
		case slot != keySlot && !arguments.Requires(strings.Trim(slot, "{}")):
			at.Errorf("%s must be a required argument under input", slot)
		}
	}
	checkField(at.At("field"), l.Field)
	if len(l.Succeeded) == 0 {
		at.At("succeeded").Errorf("list the values of the field that mean success")
	}
	if _, err := l.means(); err != nil {
		at.Errorf("%v", err)
	}
}

func (l *lookup) means() (map[string]action.State, error) {
	means := map[string]action.State{}
	for state, values := range map[action.State][]status{action.Succeeded: l.Succeeded, action.Failed: l.Failed, action.Submitted: l.Pending} {
		for _, value := range values {
			text, err := scalar(value)
			if err != nil || means[text] != "" {
				return nil, errors.New("each status is text, a number or a boolean, and is listed once")
			}
			means[text] = state
		}
	}
	return means, nil
}

func (l *lookup) prepare(base string, args jsontext.Value) (*inquiry, error) {
	values := map[string]jsontext.Value{}
	err := json.Unmarshal(args, &values)
	// fill escapes the text around the slots with literal, and the arguments with value.
	fill := func(template string, literal func(string) string, value func(jsontext.Value) (string, error)) string {
		around := placeholder.Split(template, -1)
		filled := literal(around[0])
		for i, slot := range placeholder.FindAllString(template, -1) {
			if name := strings.Trim(slot, "{}"); slot != keySlot {
				var failure error
				if slot, failure = value(values[name]); failure != nil && err == nil {
					err = op.Invalid(name, failure)
				}
			}
			filled += slot + literal(around[i+1])
		}
		return filled
	}
	q, joint := &inquiry{URL: base + fill(l.Path, strings.Clone, pathSegment), Field: l.Field}, "?"
	for _, name := range slices.Sorted(maps.Keys(l.Query)) {
		q.URL += joint + escape(name) + "=" + fill(l.Query[name], escape, queryValue)
		joint = "&"
	}
	if err != nil {
		return nil, err
	}
	q.Means, err = l.means()
	return q, err
}

func queryValue(value jsontext.Value) (string, error) {
	text, err := scalar(value)
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("is what the request is looked up by, so it cannot be empty") // an empty filter matches anything
	}
	return escape(text), err
}

// ask returns nil unless the upstream gives exactly one status, and that is listed. Finding nothing
// proves nothing: the request may still be on its way.
func (u *upstream) ask(ctx context.Context, d *details, key string) (*op.Outcome, error) {
	if d.Lookup == nil {
		return nil, nil
	}
	if wait := u.throttle.Left(u.now()); wait > 0 {
		return nil, fmt.Errorf("the upstream has asked for no requests in the next %s", seconds(wait))
	}
	get := &details{Method: http.MethodGet, URL: strings.ReplaceAll(d.Lookup.URL, keySlot, key), Headers: d.Headers}
	r := u.exchange(ctx, get, action.Read, "")
	switch {
	case r.status == http.StatusNotFound:
		return nil, nil
	case r.status != http.StatusOK || r.trouble != "":
		return nil, errors.New("a look-up failed: " + r.outcome(action.Read, nil).Message)
	}
	found := valuesAt(r.body, d.Lookup.Field)
	if len(found) != 1 || r.partial {
		return nil, nil
	}
	text, err := scalar(found[0])
	if err != nil || d.Lookup.Means[text] == "" {
		return nil, nil //nolint:nilerr // a status that is not listed is no news
	}
	outcome := r.outcome(action.Reversible, d.Result)
	if outcome.State = d.Lookup.Means[text]; outcome.State == action.Failed {
		outcome.Message = fmt.Sprintf("the upstream says that its status is %q", text)
	}
	outcome.Warnings = append(outcome.Warnings, "the result is the upstream's answer to a look-up, not to the request")
	return &outcome, nil
}

// Poll implements connector.Poller. With an error it still returns the news that it has.
func (u *upstream) Poll(ctx context.Context, sent []*connector.Sent) (news map[action.ID]op.Outcome, trouble error) {
	news = map[action.ID]op.Outcome{}
	for _, s := range sent {
		r := u.parseRecord(s.Record)
		if r == nil && s.Record == nil && s.Request != nil {
			r = new(record)
			r.Key.Value = actionKey(s.ID)
			if json.Unmarshal(s.Request.Details, &r.Request) != nil || !u.serves(&r.Request) {
				continue
			}
		}
		if r == nil || !s.State.Unsettled() {
			continue
		}
		switch outcome, err := u.ask(ctx, &r.Request, r.Key.Value); {
		case err != nil:
			trouble = err
		case outcome != nil && outcome.State != s.State:
			news[s.ID] = *outcome
		}
	}
	return news, trouble
}
