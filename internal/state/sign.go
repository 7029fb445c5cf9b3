package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// A Signing is a person's signed decision on the actions that it names, in the statement's order.
type Signing struct {
	Caller    entry.Caller
	Statement []byte
	SSH       []byte
	Actions   []action.ID
	// Because explains a refusal to the agent.
	Because string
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
	who, reason := s.admit(signing.Caller)
	if reason != nil {
		return nil, nil, reason
	}
	if !who.Person {
		return nil, nil, action.Because(action.NotPermitted, "only a person can sign; a workload or an agent never can")
	}
	if len(signing.Actions) > signature.MaxLines {
		return nil, nil, action.Because(action.TooLarge, "one signature covers at most %d actions", signature.MaxLines)
	}
	signed := &entry.Signed{Person: who.Name, Statement: signing.Statement, SSH: signing.SSH}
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
	var useless *action.Reason
	useful := false
	for _, id := range signing.Actions {
		a := s.store.Action(id)
		tool := s.Config.Tools[a.Proposed.Tool]
		switch {
		case a.State != action.Held:
			useless = action.Because(action.WrongState, "action %s is %s, and no longer waits for a signature", id, a.State)
		case tool != nil && !slices.Contains(tool.Signers, who.Name):
			return nil, nil, action.Because(action.NotPermitted, "%s is not a signer of %s; ask %s", who.Name, tool.Name, strings.Join(tool.Signers, " or "))
		case d.Decision == signature.Refuse:
			useful = true
		case s.stoppedByFreeze(tool) != nil:
			return nil, nil, s.stoppedByFreeze(tool)
		case slices.Contains(s.approvers(a), who.Name):
			useless = action.Because(action.Duplicate, "%s has signed action %s already; a quorum counts people, not signatures", who.Name, id)
		default:
			useful = true
		}
	}
	if !useful {
		return nil, nil, useless
	}
	return signed, d, nil
}

func (s *State) approveIfQuorate(a *Action) {
	tool, request, quorum, ok := s.decideAgain(a)
	if !ok || len(s.approvers(a)) < quorum {
		return
	}
	s.record(entry.Facts{Moved: &entry.Moved{Action: a.ID, State: action.Approved}}, entry.Payload{})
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

// open checks a signature from its bytes, and that it counts at this moment.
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
	switch holder, enrolled := s.Config.Roster[d.key]; {
	case !enrolled || !holder.Person || holder.Name != signed.Person:
		return nil, fmt.Errorf("the key %s is not enrolled for %s", d.key, signed.Person)
	case !holder.Counts:
		return nil, fmt.Errorf("the key %s is a plain key file, which does not count toward a quorum; sign with a hardware (sk-) key", d.key)
	case s.Now.Unix() >= d.Expires:
		return nil, errors.New("the statement has expired; sign again")
	}
	return d, nil
}

func (s *State) verify(signed *entry.Signed) (*decision, error) {
	statement, err := signature.ParseStatement(signed.Statement)
	switch {
	case err != nil:
		return nil, err
	case statement.Gate != s.Identity:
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
	d.key, err = signature.VerifySSH(signature.StatementNamespace, signed.Statement, signed.SSH)
	return d, err
}

// openFresh adds the checks that are made once, when a signature enters the log.
func (s *State) openFresh(signed *entry.Signed) (*decision, error) {
	d, err := s.open(signed)
	if err != nil {
		return nil, err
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

// approvers returns the people whose approval of this very action counts now.
// It trusts no mark in the database: each signature is checked from its bytes.
func (s *State) approvers(a *Action) (people []string) {
	tool := s.Config.Tools[a.Proposed.Tool]
	for _, e := range a.Entries {
		signed := e.Facts.Signed
		if signed == nil || tool == nil || slices.Contains(people, signed.Person) || !slices.Contains(tool.Signers, signed.Person) {
			continue
		}
		if d, err := s.open(signed); err == nil && d.Decision == signature.Approve && d.lines[a.ID] == a.Proposed.Hold.Line {
			people = append(people, signed.Person)
		}
	}
	return people
}
