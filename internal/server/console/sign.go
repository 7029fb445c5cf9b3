package console

import (
	"fmt"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

var decisions = map[string]signature.Decision{"approve": signature.Approve, "refuse": signature.Refuse}

// A refusal is the dialog that asks for a reason. Without an ID it is for the ticked lines of a run.
type refusal struct {
	ID   string
	Veto bool
}

func (c console) draft(x *exchange) error {
	var in struct {
		Decision string      `json:"decision"`
		Actions  []action.ID `json:"actions"`
	}
	if err := x.decode(&in); err != nil {
		return err
	}
	decision, known := decisions[in.Decision]
	if !known {
		return action.Because(action.InvalidArgument, "decision: use approve or refuse")
	}
	draft, err := c.gate.Draft(x.Context(), x.who, decision, in.Actions)
	if err != nil {
		return err
	}
	return x.reply(prompt{draft.Challenge, signature.RelyingParty(c.url()), draft.Credentials, draft.Statement, draft.Ticket})
}

func (c console) sign(x *exchange) error {
	var in struct {
		Statement []byte              `json:"statement"`
		Ticket    string              `json:"ticket"`
		Actions   []action.ID         `json:"actions"`
		Because   string              `json:"because"`
		Assertion signature.Assertion `json:"assertion"`
	}
	if err := x.decode(&in); err != nil {
		return err
	}
	actions, err := c.gate.SignWithPasskey(x.Context(), in.Ticket, state.Signing{
		Caller: x.who.Caller, Statement: in.Statement, Passkey: &in.Assertion, Actions: in.Actions, Because: strings.TrimSpace(in.Because),
	})
	if err != nil {
		return err
	}
	return x.reply(outcomeOf(actions))
}

// An outcome says what a signature led to. A signed action can still be denied, and that must not pass for success.
type outcome struct {
	Summary string `json:"summary"`
	Tone    string `json:"tone"`
}

func outcomeOf(actions []*state.Action) outcome {
	counts := map[action.State]int{}
	for _, a := range actions {
		counts[a.State]++
	}
	if counts[action.Refused] == len(actions) {
		return outcome{Summary: "Refused " + count(int64(len(actions)), "action", "actions") + ". Nothing has run."}
	}
	var parts []string
	tone := good
	for _, s := range action.States {
		if counts[s] == 0 {
			continue
		}
		words := string(s)
		if s == action.Held {
			words = "waiting for another signature"
		} else if stateTones[s] != good {
			tone = caution
		}
		if len(actions) == 1 {
			parts = append(parts, "The action is now "+words)
			if s == action.Succeeded || s == action.Failed {
				parts[0] = "The action " + words
			}
		} else {
			parts = append(parts, fmt.Sprintf("%d %s", counts[s], words))
		}
	}
	return outcome{"Your signature is on record. " + strings.Join(parts, ", ") + ".", tone}
}
