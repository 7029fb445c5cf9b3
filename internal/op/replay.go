package op

import (
	"fmt"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

// A Verdict is a gate's first answer to a call.
type Verdict struct {
	// State is allowed, held or denied.
	State  action.State `json:"state"`
	Quorum int          `json:"quorum,omitzero"`
	Code   action.Code  `json:"code,omitzero"`
}

func (v Verdict) String() string {
	switch {
	case v.Quorum > 0:
		return "held for " + Count(v.Quorum, "signature", "signatures")
	case v.Code != "":
		return fmt.Sprintf("%s (%s)", v.State, v.Code)
	}
	return string(v.State)
}

// A Replay compares two configurations by the calls that agents made from From until Until.
type Replay struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Calls is how many were decided under both.
	Calls int `json:"calls"`
	// Changes has the widenings first.
	Changes []VerdictChange `json:"changes"`
	// Gaps are what the period holds and was not replayed.
	Gaps []Gap `json:"gaps"`
	// Short says why this covers less than the period that was asked for.
	Short string `json:"short,omitzero"`
}

// A VerdictChange is the calls of one tool whose verdict changes in one way.
type VerdictChange struct {
	Tool   string  `json:"tool"`
	Before Verdict `json:"before"`
	After  Verdict `json:"after"`
	Widens bool    `json:"widens"`
	Calls  int     `json:"calls"`
	// Unread is how many of them name an invoice that the gate never read, and that might deny them.
	Unread   int            `json:"unread,omitzero"`
	Examples []ReplayedCall `json:"examples"`
}

// A ReplayedCall is one recorded call. Title and Reason can hold an agent's words.
type ReplayedCall struct {
	ID       string    `json:"id"`
	Proposed time.Time `json:"proposed"`
	Title    string    `json:"title"`
	// Reason is that of the stricter verdict.
	Reason string `json:"reason"`
}

// A Gap counts the calls, or entries, that were not replayed for one reason.
type Gap struct {
	Count  int    `json:"count"`
	Reason string `json:"reason"`
}

// Summary says in one sentence what the replay found.
func (r *Replay) Summary() string {
	var changed, widened int
	for _, change := range r.Changes {
		if changed += change.Calls; change.Widens {
			widened += change.Calls
		}
	}
	switch calls := Count(r.Calls, "recorded call", "recorded calls"); {
	case r.Calls == 0:
		return "No call was replayed, so this says nothing of the change."
	case changed == 0:
		return fmt.Sprintf("Of %s, none would get another verdict.", calls)
	default:
		return fmt.Sprintf("Of %s, %d would get a laxer verdict and %d a stricter one.", calls, widened, changed-widened)
	}
}

// Caveats says what the replay does not cover.
func (r *Replay) Caveats() (caveats []string) {
	if r.Short != "" {
		caveats = append(caveats, fmt.Sprintf("This covers only part of the period, with %s: %s.", Count(r.Calls, "call", "calls"), r.Short))
	}
	for _, gap := range r.Gaps {
		caveats = append(caveats, fmt.Sprintf("%d not replayed: %s.", gap.Count, gap.Reason))
	}
	return caveats
}

func (c VerdictChange) String() string {
	after := c.After.String()
	if c.After.State == action.Allowed {
		after = "allowed, with no signature"
	}
	text := fmt.Sprintf("%s to %s, now %s, would be %s", Count(c.Calls, "call", "calls"), c.Tool, c.Before, after)
	if c.Unread > 0 {
		text += fmt.Sprintf("; for %d the invoice was never read, and might deny the payment", c.Unread)
	}
	return text
}
