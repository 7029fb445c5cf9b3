package http

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

type idempotency struct {
	Header string `json:"header"`
	// RememberedFor is the operator's word that the upstream does a request with one key only once, within this time.
	RememberedFor op.Duration `json:"remembered_for,omitzero"`
}

func (i *idempotency) check(at strict.Place, s *Settings, r *route) {
	taken := slices.AppendSeq(slices.AppendSeq([]string{"Authorization", "Content-Type"}, maps.Keys(s.Headers)), maps.Keys(r.Headers))
	switch {
	case i.Header == "":
		at.At("header").Errorf("name the header that carries the key, such as Idempotency-Key")
	case slices.ContainsFunc(taken, func(name string) bool { return strings.EqualFold(name, i.Header) }):
		at.At("header").Errorf("this header has another value already")
	default:
		credentials.CheckHeaderName(at.At("header"), i.Header)
	}
}

// keyFor prefers the business key, so that the upstream knows a repeat even if people have wrongly released that key.
func keyFor(tool *config.Tool, order *state.Order, d *details) string {
	// An unsigned action has no record, so a later look-up can find its key only from its id.
	if len(tool.Unique) == 0 || !order.Effect.NeedsSignature() && d.Lookup != nil && strings.Contains(d.Lookup.URL, keySlot) {
		return actionKey(order.ID)
	}
	parts := []string{tool.Name}
	for _, arg := range contract.Members(order.Request.Args) {
		if slices.Contains(tool.Unique, arg.Name) {
			text, err := scalar(arg.Value)
			if err != nil {
				text = string(arg.Value)
			}
			parts = append(parts, arg.Name+"="+op.FoldText(text))
		}
	}
	slices.Sort(parts)
	return asUUID(fmt.Sprintf("%q", parts))
}

func actionKey(id action.ID) string { return asUUID(id.String()) }

// asUUID gives the one form of key that every API accepts.
func asUUID(text string) string { return connector.UUIDOf(4, text) }
