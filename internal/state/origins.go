package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
)

// PlantedKey is the claim of a folded value that an agent has sent upstream while it was not trusted.
func (h *Head) PlantedKey(folded string) action.Hash { return h.key("planted", folded) }

// Given returns a look-up of the values that people gave: in the instruction or bindings of a task that nobody
// delegated, or on a trusted list. listed returns a list's entry, or nil. With nil sources, any will do.
func (h *Head) Given(root *Task, listed func(list, key string) *op.ListEntry) func(value string, sources []string) (provenance.Origin, bool) {
	if root == nil {
		root = new(Task)
	}
	names, bound := provenance.Names(root.Instruction), map[string]bool{}
	for _, value := range root.Bindings {
		bound[provenance.Fold(value)] = true
	}
	return func(value string, sources []string) (provenance.Origin, bool) {
		accepts := func(source string) bool { return sources == nil || slices.Contains(sources, source) }
		origin := provenance.Origin{Value: provenance.Fold(value), Kind: provenance.Instruction}
		if accepts(string(provenance.Instruction)) && (bound[origin.Value] || names(origin.Value)) {
			return origin, true
		}
		for _, list := range h.Config.TrustedLists() {
			if !accepts(list) {
				continue
			}
			for _, key := range slices.Compact([]string{h.Config.Document.Lists[list].Normalize(value), origin.Value}) {
				if e := listed(list, key); e != nil && !h.Now.Before(h.UsableFrom(list, e)) {
					origin.Kind, origin.Where = provenance.List, list
					return origin, true
				}
			}
		}
		return origin, false
	}
}

// A tracer tells origins within one decision, from the state and from what the gate recorded of the task's reads.
type tracer struct {
	given           func(value string, sources []string) (provenance.Origin, bool)
	recorded, found map[string]provenance.Origin
	// doubted has each value that a rule asked about and did not accept, as it was written.
	doubted   []string
	isDoubted map[string]bool
}

func (s *State) newTracer(task *Task, recorded []provenance.Origin) *tracer {
	// A delegated task's instruction is an agent's words.
	for task != nil && !task.Parent.IsZero() {
		task = s.store.Task(task.Parent)
	}
	t := &tracer{given: s.Given(task, s.store.ListEntry), recorded: map[string]provenance.Origin{}, found: map[string]provenance.Origin{}, isDoubted: map[string]bool{}}
	for _, origin := range recorded {
		t.recorded[origin.Value] = origin
	}
	return t
}

func (t *tracer) originOf(value string) provenance.Origin {
	origin, known := t.found[value]
	if !known && len(value) <= provenance.Longest {
		if origin, known = t.given(value, nil); !known {
			origin = t.recorded[origin.Value]
		}
		t.found[value] = origin
	}
	origin.Kind = cmp.Or(origin.Kind, provenance.Nowhere)
	return origin
}

// ask is what a rule calls.
func (t *tracer) ask(value string) provenance.Kind {
	kind := t.originOf(value).Kind
	if !kind.Trusted() {
		t.doubt(value)
	}
	return kind
}

// accepts is what a rule calls when it names its sources.
func (t *tracer) accepts(value string, sources []string) bool {
	if len(value) <= provenance.Longest {
		if slices.ContainsFunc(t.recorded[provenance.Fold(value)].Vouchers, func(tool string) bool { return slices.Contains(sources, tool) }) {
			return true
		}
		if _, given := t.given(value, sources); given {
			return true
		}
	}
	t.doubt(value)
	return false
}

func (t *tracer) doubt(value string) {
	if !t.isDoubted[value] {
		t.isDoubted[value], t.doubted = true, append(t.doubted, value)
	}
}

// warnOfOrigins tells the signer of the values that a rule did not accept, and of an untrusted one that is to go on
// a list. Values from one place share a warning. Other values cannot crowd out one from hidden text.
func (p *proposal) warnOfOrigins(v verdict) {
	t := v.tracer
	if change := p.request.Change; change != nil && change.Add != nil && p.call.Caller.IsAgent() {
		if t == nil {
			t = p.newTracer(p.taskOf(p.call.Caller), p.payload.Origins)
		}
		t.ask(change.Add.Rows[0].Key)
	}
	if t == nil {
		return
	}
	const most = 10
	var places []provenance.Origin
	from := map[string][]string{}
	for _, value := range t.doubted {
		origin := t.originOf(value)
		place := origin.Doubt(false)
		if from[place] = append(from[place], value); len(from[place]) == 1 {
			places = append(places, origin)
		}
	}
	untold := 0
	for i, origin := range places {
		values := from[origin.Doubt(false)]
		text := "untrusted value: " + quoteSome(values, most) + " " + origin.Doubt(len(values) > 1)
		switch {
		case origin.HiddenIn != "":
			p.alarm(text)
		case i < most:
			p.caution(text)
		default:
			untold += len(values)
		}
	}
	if untold > 0 {
		p.caution(fmt.Sprintf("untrusted value: %d more, from other places", untold))
	}
}

func quoteSome(values []string, most int) string {
	var quoted []string
	for _, value := range values[:min(len(values), most)] {
		quoted = append(quoted, strconv.Quote(op.Abbreviate(value, 200)))
	}
	if len(values) > most {
		quoted = append(quoted, fmt.Sprintf("%d more", len(values)-most))
	}
	if last := len(quoted) - 1; last > 0 {
		return strings.Join(quoted[:last], ", ") + " and " + quoted[last]
	}
	return quoted[0]
}

// notePlanted marks what a write sends of the agent's own, so that no later task takes it back as trusted.
func (p *proposal) notePlanted(task *Task) *action.Reason {
	if task == nil || len(p.call.Planted) == 0 || p.tool.Effect == action.Read || !p.Config.TrustsFields() {
		return nil
	}
	if len(p.call.Planted) > provenance.Most {
		return action.Because(action.InvalidArgument, "this call has more than %d different values, links and long numbers, which is too many to trace; send it in parts", provenance.Most)
	}
	t := p.newTracer(task, p.payload.Origins)
	for _, value := range p.call.Planted {
		if key := p.PlantedKey(value); !t.originOf(value).Kind.Trusted() && p.store.Claim(key) == nil {
			p.facts.Planted = append(p.facts.Planted, key)
		}
	}
	return nil
}
