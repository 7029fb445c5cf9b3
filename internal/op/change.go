package op

import "github.com/countersign-gate/countersign/internal/action"

// A Change is something done to the gate itself. Exactly one field is set.
type Change struct {
	Add      *ListChange `json:"add,omitzero"`
	Remove   *ListChange `json:"remove,omitzero"`
	Freeze   *Freeze     `json:"freeze,omitzero"`
	Unfreeze *Unfreeze   `json:"unfreeze,omitzero"`
	Settle   *Settlement `json:"settle,omitzero"`
}

// A ListChange adds rows to a list or removes them.
type ListChange struct {
	List string `json:"list"`
	Rows []Row  `json:"rows"`
}

// A Row is one entry of a ListChange.
type Row struct {
	Key    string            `json:"key"`
	Fields map[string]string `json:"fields"`
	// Replaces holds the fields that stand under this key now.
	Replaces map[string]string `json:"replaces,omitempty"`
}

// A Freeze stops everything that is not yet running.
type Freeze struct {
	Because string `json:"because,omitzero"`
}

// An Unfreeze names the freeze that it ends, so that it cannot end a later one.
type Unfreeze struct {
	Freeze action.ID `json:"freeze"`
}

// A Settlement is people's word on outcomes that the gate cannot learn by itself.
type Settlement struct {
	Outcome action.State `json:"outcome"`
	Actions []Titled     `json:"actions"`
}

// Titled is an action with the words that let a signer recognise it.
type Titled struct {
	ID    action.ID `json:"id"`
	Title string    `json:"title"`
}
