package op

import (
	"fmt"

	"github.com/countersign-gate/countersign/internal/money"
)

// A Limit caps one action (Each), or a sum or count over a rolling window.
type Limit struct {
	Each  money.Amount `json:"each,omitzero"`
	Total money.Amount `json:"total,omitzero"`
	Count int          `json:"count,omitzero"`
	Per   Duration     `json:"per,omitzero"`
	By    string       `json:"by,omitzero"`
}

// Cap returns the most that the limit allows: minor units of a currency, or calls.
func (l Limit) Cap() int64 { return l.Each.Minor() + l.Total.Minor() + int64(l.Count) }

// Measures reports whether two limits cap the same thing, whatever their caps and windows.
func (l Limit) Measures(other Limit) bool {
	return l.Each.Currency() == other.Each.Currency() && l.Total.Currency() == other.Total.Currency() && l.By == other.By
}

// Implies reports whether whatever passes l also passes other.
func (l Limit) Implies(other Limit) bool {
	return l.Measures(other) && l.Cap() <= other.Cap() && l.Per >= other.Per
}

func (l Limit) String() string {
	if !l.Each.IsZero() {
		return l.Each.Grouped() + " each"
	}
	text := Count(l.Count, "call", "calls")
	if l.Count == 0 {
		text = l.Total.Grouped()
	}
	text = fmt.Sprintf("%s per %s", text, l.Per)
	if l.By != "" {
		text += " by " + l.By
	}
	return text
}
