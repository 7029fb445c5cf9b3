package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/provenance"
)

// PlantedKey is the claim of a folded value that an agent has sent upstream while it was not trusted.
func (h *Head) PlantedKey(folded string) action.Hash { return h.key("planted", folded) }

// Given returns the origin of a value that people gave: in the instruction or bindings of a task that
// nobody delegated, or on a trusted list. listed returns a list's entry, or nil.
func (h *Head) Given(root *Task, value string, listed func(list, key string) *op.ListEntry) (origin provenance.Origin, given bool) {
	origin = provenance.Origin{Value: provenance.Fold(value), Kind: provenance.Instruction}
	isValue := func(bound string) bool { return provenance.Fold(bound) == origin.Value }
	if root != nil && (provenance.Names(root.Instruction, origin.Value) || slices.ContainsFunc(slices.Collect(maps.Values(root.Bindings)), isValue)) {
		return origin, true
	}
	for _, list := range h.Config.TrustedLists() {
		for _, key := range []string{h.Config.Document.Lists[list].Normalize(value), origin.Value} {
			if e := listed(list, key); e != nil && !h.Now.Before(h.UsableFrom(list, e)) {
				origin.Kind, origin.Where = provenance.List, list
				return origin, true
			}
		}
	}
	return origin, false
}

// A tracer tells origins within one decision, from the state and from what the gate recorded of the task's reads.
type tracer struct {
	*State
	root  *Task
	found map[string]provenance.Origin
	// doubted has each value that was asked about and is not trusted, as it was written.
	doubted []string
	asked   map[string]bool
}

func (s *State) newTracer(task *Task, recorded []provenance.Origin) *tracer {
	// A delegated task's instruction is an agent's words.
	for task != nil && !task.Parent.IsZero() {
		task = s.store.Task(task.Parent)
	}
	t := &tracer{State: s, root: task, found: map[string]provenance.Origin{}, asked: map[string]bool{}}
	for _, origin := range recorded {
		t.found[origin.Value] = origin
	}
	return t
}

func (t *tracer) originOf(value string) provenance.Origin {
	if len(value) > provenance.Longest {
		return provenance.Origin{Kind: provenance.Nowhere}
	}
	folded := provenance.Fold(value)
	if !t.asked[folded] {
		if given, ok := t.Given(t.root, value, t.store.ListEntry); ok {
			t.found[folded] = given
		} else if t.found[folded].Kind == "" {
			t.found[folded] = provenance.Origin{Value: folded, Kind: provenance.Nowhere}
		}
		t.asked[folded] = true
	}
	return t.found[folded]
}

// ask is what a rule calls.
func (t *tracer) ask(value string) provenance.Kind {
	const most = 10
	kind := t.originOf(value).Kind
	if !kind.Trusted() && len(t.doubted) < most && !slices.Contains(t.doubted, value) {
		t.doubted = append(t.doubted, value)
	}
	return kind
}

// warnOfOrigins tells the signer of each untrusted value that a rule asked about, and of one that is to go on a list.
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
	for _, value := range t.doubted {
		origin := t.originOf(value)
		text := fmt.Sprintf("untrusted value: %q %s", op.Abbreviate(value, 200), origin.Says())
		if origin.HiddenIn != "" {
			p.alarm(text)
		} else {
			p.caution(text)
		}
	}
}

// notePlanted marks what a write sends of the agent's own, so that no later task takes it back as trusted.
func (p *proposal) notePlanted(task *Task) {
	if task == nil || p.tool.Effect == action.Read || !p.Config.TrustsFields() {
		return
	}
	t := p.newTracer(task, p.payload.Origins)
	for _, value := range p.call.Planted {
		if key := p.PlantedKey(value); !t.originOf(value).Kind.Trusted() && p.store.Claim(key) == nil {
			p.facts.Planted = append(p.facts.Planted, key)
		}
	}
}
