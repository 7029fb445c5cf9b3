package state

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/notice"
	"github.com/countersign-gate/countersign/internal/op"
)

// NoticeAtRail returns what a rail says of an entry that has just moved an action, if anything.
// People must be able to act on it without the gate, and it quotes nothing that only the gate has said.
func (h *Head) NoticeAtRail(e *entry.Entry, a *Action) notice.Notice {
	event, change := eventOf(e, a), a.Change()
	if event == "" || event == notice.Held || event == notice.Expiring || inherited(a.Proposed) {
		return notice.Notice{}
	}
	text := headline(a)
	switch {
	case a.Proposed.Code == action.Withdrawn:
		text = "A payment that never arrived"
	case change != nil && (event == notice.Denied || event == notice.Expired):
		text = "A call to " + a.Proposed.Tool
	case change != nil:
		if text = h.describeAtRail(a, change, event); event == notice.Succeeded && a.Proposed.Hold != nil {
			event = notice.Rail // which no flood of what needs no signature can crowd out
		}
	}
	if event == notice.Denied {
		text += " was refused (" + string(a.Reason().Code) + "); see " + h.atRail("show "+a.ID.String())
	}
	return notice.Notice{Event: event, Action: a.SignedAs().String(), Tool: a.Proposed.Tool, Text: "At the rail: " + text}
}

func (h *Head) atRail(command string) string {
	return "`COUNTERSIGN_URL=" + h.Founded.Follows.URL + " countersign " + command + "`"
}

func (h *Head) describeAtRail(a *Action, change *op.Change, event notice.Event) string {
	text := a.Title()
	switch key := cmp.Or(change.Enrol, change.Recover); {
	case change.Freeze != nil:
		return fmt.Sprintf("%s has frozen it; nothing is paid until people sign `countersign unfreeze --rail %s` at the gate", a.Proposed.By.Name, a.ID)
	case event == notice.Recovery:
		return fmt.Sprintf("%s; it takes effect at %s unless another governance signer runs %s", text, a.Matures().Format(time.RFC3339), h.atRail("people revoke "+h.fingerprintOf(*key)))
	case key != nil:
		text += ", with the fingerprint " + h.fingerprintOf(*key)
	case change.Revoke != nil:
		text += ", with the fingerprint " + op.Abbreviate(change.Revoke.Key, 60)
	case change.Config != nil && change.Config.Tightens:
		text = "Tighten the configuration"
	case change.Config != nil:
		text = "Change the configuration: " + op.Abbreviate(strings.Join(op.Differences(change.Config.Before, change.Config.After), "; "), 180)
	}
	by := "on the word of " + a.Proposed.By.Name
	if signers := h.SignedBy(a); signers != nil {
		by = "signed by " + strings.Join(signers, " and ")
	}
	return fmt.Sprintf("%s; %s. Read it with %s, and if it was not meant, run %s", text, by, h.atRail("show "+a.ID.String()), h.atRail("freeze"))
}
