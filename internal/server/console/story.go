package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A panel says who must sign a held action, and who has.
type panel struct {
	Needs      string
	Deadline   time.Time
	Signers    []signer
	Conditions []string
}

type signer struct {
	Name  string
	You   bool
	Badge badge
}

func panelOf(b gate.Briefing, viewer string) *panel {
	if b.State != action.Held || recoveryOf(b.Action) != nil {
		return nil
	}
	needs := b.Panel
	p := &panel{Needs: "Needs " + op.Count(needs.Quorum, "signature", "signatures"), Deadline: b.Proposed.Hold.Deadline}
	for _, name := range needs.Signers {
		s := signer{name, name == viewer, badge{Text: "Can sign"}}
		if slices.Contains(b.SignedBy, name) {
			s.Badge = badge{"Signed", good}
		} else if !slices.Contains(b.Approvers, name) {
			s.Badge = badge{Text: "Can only refuse"}
		}
		p.Signers = append(p.Signers, s)
	}
	if because := b.Proposal().Payload.Because; because != nil {
		p.Conditions = append(p.Conditions, "Why: "+strings.Join(because, "; ")+".")
	}
	if needs.Among != nil && needs.Among[0].Of < needs.Quorum {
		p.Conditions = append(p.Conditions, fmt.Sprintf("Governance must give at least %d of them.", needs.Among[0].Of))
	}
	if needs.DeviceBound {
		p.Conditions = append(p.Conditions, "Only a key that is bound to one device counts, not a synced passkey.")
	}
	return p
}

// An event is one entry of an action's timeline.
type event struct {
	What string
	// Words are the upstream's, and Link leads to the run or the signed action behind the event.
	Words, Link string
	// Key is the fingerprint of the key that signed.
	Key   string
	At    time.Time
	Index int64
}

func timeline(b gate.Briefing) (events []event) {
	for _, e := range b.Entries {
		var what, words, link, key string
		switch f := e.Facts; {
		case f.Proposed != nil && f.Proposed.State == action.Running:
			what = "Called by " + proposer(b)
		case f.Proposed != nil:
			what = fmt.Sprintf("Proposed by %s, and %s", proposer(b), f.Proposed.State)
		case f.Signed != nil:
			what, key = signedEvent(f.Signed), f.Signed.Key
		case f.Dispatched != nil && f.Dispatched.Run != "":
			what, link = "Written into a bank file", runPath(f.Dispatched.Run)
		case f.Dispatched != nil:
			what = "Started"
		case f.Reminded != nil && b.Dispatch() != nil && b.Dispatch().Index < e.Index:
			what = "People were reminded that the bank has said nothing"
		case f.Reminded != nil:
			what = "Signers were reminded"
		case f.Moved == nil:
			continue
		case !f.Moved.SettledBy.IsZero():
			what, link = "Settled by people as "+string(f.Moved.State), "/actions/"+f.Moved.SettledBy.String()
		case f.Moved.Code == action.Reported && !b.Proposed.Amount.IsZero():
			if what = "The bank reported it as " + bankWords[f.Moved.State]; stateTones[f.Moved.State] != good {
				words = e.Payload.Message
			}
		case f.Moved.Code == action.Reported:
			what = "The service reported it as " + string(f.Moved.State)
		case f.Moved.By.Name != "":
			what = capitalised(string(f.Moved.State)) + " by " + f.Moved.By.Name
		default:
			what = capitalised(string(f.Moved.State))
		}
		events = append(events, event{what, words, link, key, e.Time, e.Index})
	}
	return events
}

// bankWords say what a bank has done with a payment, by the state that its news leads to.
var bankWords = map[action.State]string{action.Submitted: "accepted", action.Succeeded: "paid", action.Failed: "rejected", action.Returned: "returned"}

func rejects(e *entry.Entry) bool {
	moved := e.Facts.Moved
	return moved != nil && moved.Code == action.Reported && moved.State == action.Failed
}

func signedEvent(signed *entry.Signed) string {
	what, key := "Signed by ", " with an SSH key"
	if statement, err := signature.ParseStatement(signed.Statement); err == nil && statement.Decision == signature.Refuse {
		what = "Refusal signed by "
	}
	if signed.Passkey != nil {
		key = " with a passkey"
	}
	if len(signed.Lines) > 1 {
		key += fmt.Sprintf(", in a run of %d", len(signed.Lines))
	}
	return what + signed.Person + key
}
