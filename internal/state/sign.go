package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A Signing is a person's signed decision on the actions that it names, in the statement's order.
type Signing struct {
	Caller    entry.Caller
	Statement []byte
	// One of SSH and Passkey is set.
	SSH     []byte
	Passkey *signature.Assertion
	Actions []action.ID
	// Because explains a refusal to the agent.
	Because string
	// Fault is set by a door that has already found the signature wanting.
	Fault *action.Reason
}

// Sign records a decision, and moves on each action that it refuses or brings to its quorum.
func (s *State) Sign(signing Signing) ([]*Action, error) {
	signed, d, reason := s.acceptSigning(signing)
	if reason != nil {
		return nil, s.reject("sign", signing.Caller, reason)
	}
	s.record(entry.Facts{Signed: signed}, entry.Payload{})
	actions := make([]*Action, len(signing.Actions))
	for i, id := range signing.Actions {
		switch a := s.store.Action(id); {
		case a.State != action.Held:
		case d.Decision == signature.Refuse:
			message := strings.TrimSuffix(signed.Person+" refused: "+op.Abbreviate(signing.Because, 1000), ": ")
			s.end(id, action.Refused, signing.Caller, &action.Reason{Code: action.SignerRefused, Message: message})
		default:
			s.approveIfQuorate(a)
		}
		actions[i] = s.store.Action(id)
	}
	return actions, nil
}

func (s *State) acceptSigning(signing Signing) (*entry.Signed, *decision, *action.Reason) {
	if s.IsRail() {
		return nil, nil, action.Because(action.NotPermitted, "this is a rail; sign at the gate")
	}
	who, reason := s.admit(signing.Caller)
	if reason = cmp.Or(reason, signing.Fault); reason != nil {
		return nil, nil, reason
	}
	if !who.Person && who.Name != config.Recovery {
		return nil, nil, action.Because(action.NotPermitted, "only a person can sign; a workload or an agent never can")
	}
	if len(signing.Actions) > signature.MaxLines {
		return nil, nil, action.Because(action.TooLarge, "one signature covers at most %d actions", signature.MaxLines)
	}
	signed := &entry.Signed{Person: who.Name, Statement: signing.Statement, SSH: signing.SSH, Passkey: signing.Passkey}
	for _, id := range signing.Actions {
		a := s.store.Action(id)
		if a == nil || a.Proposed.Hold == nil {
			return nil, nil, action.Because(action.NotFound, "no action %s was ever held; see `countersign pending`", id)
		}
		signed.Lines = append(signed.Lines, a.Proposed.Hold.Line)
	}
	d, err := s.openFresh(signed)
	if err != nil {
		return nil, nil, action.ReasonFor(err, action.BadSignature)
	}
	signed.Key = d.key
	var useless *action.Reason
	useful := false
	for _, id := range signing.Actions {
		reason := s.mayDecide(s.store.Action(id), who.Name, d)
		switch {
		case reason == nil:
			useful = true
		case reason.Code == action.WrongState || reason.Code == action.Duplicate:
			useless = reason // a line that has moved on does not spoil the rest of the run
		default:
			return nil, nil, reason
		}
	}
	if !useful {
		return nil, nil, useless
	}
	return signed, d, nil
}

func (s *State) mayDecide(a *Action, name string, d *decision) *action.Reason {
	tool, panel := s.Config.Tools[a.Proposed.Tool], s.PanelOf(a)
	// A rule added since may ask for a key bound to its device, so such a key can follow one that is not.
	asStrong := Panel{Signers: panel.Signers, DeviceBound: panel.DeviceBound || s.Roster[d.key].DeviceBound}
	switch {
	case a.State != action.Held:
		return action.Because(action.WrongState, "action %s is %s, and no longer waits for a signature", a.ID, a.State)
	case d.Decision == signature.Refuse && s.MayRefuse(a, name):
		return nil
	case a.Proposed.Hold.Delay > 0 && name != config.Recovery:
		return action.Because(action.NotPermitted, "only the recovery key signs a recovery, and only someone whose keys it does not replace can veto it")
	case tool == nil && name == config.Recovery:
		return action.Because(action.NotPermitted, "the recovery key signs only a recovery")
	case tool != nil && !slices.Contains(panel.Signers, name):
		return action.Because(action.NotPermitted, "%s is not a signer of %s; ask %s", name, tool.Name, strings.Join(panel.Signers, " or "))
	case s.StoppedByFreeze(tool) != nil:
		return s.StoppedByFreeze(tool)
	case slices.Contains(s.approvers(a, asStrong), name):
		return action.Because(action.Duplicate, "%s has signed action %s already; a quorum counts people, not signatures", name, a.ID)
	case !a.Proposed.Hold.Takes(d.key):
		return action.Because(action.NotPermitted, "a vault checks the signatures of action %s itself, and takes only the passkeys that it has; sign with one of those, at %s/actions/%[1]s", a.ID, s.Config.Document.URL)
	case panel.DeviceBound && !s.Roster[d.key].DeviceBound:
		return action.Because(action.NotPermitted, "action %s needs a key that is bound to one device, such as a security key; this one can be copied or synced", a.ID)
	case !s.Now.Add(time.Duration(a.Proposed.Hold.Delay)).Before(a.Proposed.Hold.Deadline) && a.Proposed.Hold.Delay > 0:
		return action.Because(action.WrongState, "action %s would expire before the time to veto it is over; refuse it, and propose it again", a.ID)
	case d.Count > 1:
		return ByItself(a, s.taskOf(a.Proposed.By))
	}
	return nil
}

func (s *State) approveIfQuorate(a *Action) {
	tool, request, v, ok := s.decideAgain(a)
	if !ok || !s.quorate(a, v.Panel) || s.Now.Before(a.Matures()) {
		return
	}
	s.record(entry.Facts{Moved: &entry.Moved{Action: a.ID, State: action.Approved, Charges: v.Minus(a.Charges)}}, entry.Payload{})
	if request.Change != nil {
		s.record(entry.Facts{Dispatched: &entry.Dispatched{Connector: tool.Connector, Actions: []action.ID{a.ID}}}, entry.Payload{})
		s.carryOut(a.ID, request.Change)
	}
}

// A decision is a statement whose signature has been checked.
type decision struct {
	*signature.Statement
	key   string
	lines map[action.ID]signature.Line
}

// open checks a signature from its bytes, and that its key counts at this moment.
func (s *State) open(signed *entry.Signed) (*decision, error) {
	d := s.opened[signed]
	if d == nil {
		var err error
		if d, err = s.verify(signed); err != nil {
			return nil, err
		}
		if s.opened == nil {
			s.opened = map[*entry.Signed]*decision{}
		}
		s.opened[signed] = d
	}
	switch holder, enrolled := s.Roster[d.key]; {
	case !enrolled || !holder.Person && holder.Name != config.Recovery || holder.Name != signed.Person:
		return nil, fmt.Errorf("the key %s is not enrolled for %s", d.key, signed.Person)
	case !holder.Counts:
		return nil, fmt.Errorf("the key %s is a plain key file, which does not count toward a quorum; sign with a passkey or a hardware (sk-) key", d.key)
	}
	return d, nil
}

func (s *State) verify(signed *entry.Signed) (*decision, error) {
	statement, err := signature.ParseStatement(signed.Statement)
	switch {
	case err != nil:
		return nil, err
	case statement.Gate != s.signedFor():
		return nil, errors.New("the statement was made for another gate")
	case statement.Signer != action.Sum([]byte(signed.Person)):
		return nil, errors.New("the statement names another signer")
	case !statement.Covers(signed.Lines):
		return nil, errors.New("the statement does not cover these actions as they were proposed")
	}
	d := &decision{Statement: statement, lines: map[action.ID]signature.Line{}}
	for _, line := range signed.Lines {
		if line.Action.Index() >= statement.LogSize {
			return nil, fmt.Errorf("the statement pins a log that did not yet hold action %s", line.Action)
		}
		d.lines[line.Action] = line
	}
	if len(d.lines) != len(signed.Lines) {
		return nil, errors.New("the statement names an action twice")
	}
	if signed.Passkey == nil {
		d.key, err = signature.VerifySSH(signature.StatementNamespace, signed.Statement, signed.SSH)
		return d, err
	}
	key, holder, enrolled := s.Roster.Passkey(signed.Passkey.CredentialID)
	if d.key = key; !enrolled || signed.SSH != nil {
		return nil, errors.New("this passkey is not enrolled; a new one counts once governance has signed its fingerprint")
	}
	return d, signed.Passkey.Verify(holder.Passkey, s.Config.Document.URL, signature.Challenge(signed.Statement))
}

// openFresh adds the checks that are made once, when a signature enters the log.
func (s *State) openFresh(signed *entry.Signed) (*decision, error) {
	d, err := s.open(signed)
	if err != nil || s.IsRail() { // a rail has another history, and takes each action once, whichever signatures come with it
		return d, err
	}
	if s.Now.Unix() >= d.Expires {
		return nil, errors.New("the statement has expired; sign again")
	}
	if s.store.Claim(s.nonceKey(d.Statement)) != nil {
		return nil, errors.New("this signature has been used already")
	}
	if root, known := s.store.Root(d.LogSize); !known || root != d.LogRoot {
		return nil, errors.New("the statement pins a history that is not this log's")
	}
	return d, nil
}

func (s *State) nonceKey(statement *signature.Statement) action.Hash {
	return s.keyed("nonce", string(statement.Nonce[:]))
}
