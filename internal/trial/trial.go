// Package trial asks what a configuration would decide, with no upstream and no record:
// on the calls of its own tests, and on those that a gate has recorded.
package trial

import (
	"math"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
)

func verdictOf(p *entry.Proposed) op.Verdict {
	switch p.State {
	case action.Denied:
		return op.Verdict{State: action.Denied, Code: p.Code}
	case action.Held:
		return op.Verdict{State: action.Held, Quorum: p.Hold.Quorum}
	}
	return op.Verdict{State: action.Allowed}
}

// strictness orders verdicts. One denial is as strict as another.
func strictness(v op.Verdict) int {
	if v.State == action.Denied {
		return math.MaxInt
	}
	return v.Quorum
}
