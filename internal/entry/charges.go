package entry

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
)

// Charges are what an action takes, all as keyed hashes.
type Charges struct {
	// Keys are its business keys.
	Keys []action.Hash `json:"keys,omitempty"`
	// Sums are the meters that its amount counts on, and Counts those that count the action.
	Sums   []action.Hash `json:"sums,omitempty"`
	Counts []action.Hash `json:"counts,omitempty"`
}

// Plus returns both sets of charges, which have nothing in common.
func (c Charges) Plus(more Charges) Charges {
	return Charges{slices.Concat(c.Keys, more.Keys), slices.Concat(c.Sums, more.Sums), slices.Concat(c.Counts, more.Counts)}
}

// Minus returns the charges that taken lacks.
func (c Charges) Minus(taken Charges) Charges {
	without := func(all, some []action.Hash) []action.Hash {
		return slices.DeleteFunc(slices.Clone(all), func(h action.Hash) bool { return slices.Contains(some, h) })
	}
	return Charges{without(c.Keys, taken.Keys), without(c.Sums, taken.Sums), without(c.Counts, taken.Counts)}
}

// Len counts the charges.
func (c Charges) Len() int { return len(c.Keys) + len(c.Sums) + len(c.Counts) }
