package op

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// An Erasure destroys payloads. It is never erased itself, so it names them only by id and index.
type Erasure struct {
	// IDs are finished actions and ended tasks, and Entries those of theirs that have a payload.
	IDs     []action.ID `json:"ids,omitempty"`
	Entries []int64     `json:"entries,omitempty"`
	// Before stands for everything that had finished by then.
	Before  time.Time `json:"before,omitzero"`
	Because string    `json:"because"`
}

func (e *Erasure) title() string {
	if e.IDs == nil {
		return "Erase the payloads of all that had finished by " + e.Before.Format(time.DateOnly)
	}
	return "Erase the payloads of " + Count(len(e.IDs), "action or task", "actions or tasks")
}

func (e *Erasure) lines() []Line {
	lines := []Line{{"because", e.Because}}
	if !e.Before.IsZero() {
		lines = append(lines, Line{"finished before", e.Before.Format(time.RFC3339)})
	}
	for _, id := range e.IDs {
		lines = append(lines, Line{"erase", id.String()})
	}
	if e.Entries != nil {
		indexes := make([]string, len(e.Entries))
		for i, index := range e.Entries {
			indexes[i] = strconv.FormatInt(index, 10)
		}
		lines = append(lines, Line{"entries of the log", strings.Join(indexes, " ")})
	}
	return lines
}

// GateKeys are the public halves of a gate's own keys. The log's key begins with the name that its checkpoints have.
type GateKeys struct {
	Log   string `json:"log_key"`
	Token []byte `json:"token_key"`
}

// Origin is the name that the log's checkpoints have.
func (k GateKeys) Origin() string {
	origin, _, _ := strings.Cut(k.Log, "+")
	return origin
}

func (k *GateKeys) lines() []Line {
	return []Line{{"new log key", k.Log}, {"new token key", fmt.Sprintf("%x", k.Token)}, {"what follows", "every token and session ends, and witnesses need the new log key"}}
}
