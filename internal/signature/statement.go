// Package signature defines what people sign, and checks that they did.
package signature

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
)

// MaxLines is the most actions that one statement can cover.
const MaxLines = 1000

// version opens every statement, so that no other signed bytes can pass for one.
const version = "countersign/v1\n"

// A Decision is what the signer says of every line.
type Decision uint8

// The decisions.
const (
	Approve Decision = 1
	Refuse  Decision = 2
)

// A Statement is one person's decision on one or many actions. Its bytes are
// the version and then these fields, big-endian, in this order.
type Statement struct {
	Decision Decision
	// Gate is the hash of the first entry of the gate's log.
	Gate action.Hash
	// Signer is the SHA-256 of the person's name.
	Signer action.Hash
	// Expires is the Unix time from which the signature no longer counts.
	Expires int64
	Nonce   [32]byte
	// LogSize and LogRoot pin the history that the signer was shown.
	LogSize int64
	LogRoot action.Hash
	// Count and LinesRoot commit to the lines.
	Count     uint32
	LinesRoot action.Hash
}

// Bytes returns what is signed.
func (s *Statement) Bytes() []byte {
	out, _ := binary.Append([]byte(version), binary.BigEndian, s) // every field has a fixed size
	return out
}

// ParseStatement reads the one encoding that Bytes writes.
func ParseStatement(raw []byte) (*Statement, error) {
	var s Statement
	if len(raw) != len(version)+binary.Size(&s) || string(raw[:len(version)]) != version {
		return nil, errors.New("these bytes are not a version 1 statement")
	}
	if _, err := binary.Decode(raw[len(version):], binary.BigEndian, &s); err != nil {
		return nil, err
	}
	if s.Decision != Approve && s.Decision != Refuse {
		return nil, fmt.Errorf("the statement's decision is %d; use 1 to approve or 2 to refuse", s.Decision)
	}
	if s.Count < 1 || s.Count > MaxLines {
		return nil, fmt.Errorf("a statement covers 1 to %d actions, not %d", MaxLines, s.Count)
	}
	return &s, nil
}

// LastUntil makes the signature last as long as an action can wait for the rest of its quorum.
func (s *Statement) LastUntil(deadline time.Time) { s.Expires = max(s.Expires, deadline.Unix()+1) }

// Cover makes the statement commit to lines, of which there is at least one.
func (s *Statement) Cover(lines []Line) {
	s.Count, s.LinesRoot = uint32(len(lines)), action.Hash(root(lines))
}

// Covers reports whether the statement commits to exactly these lines, in this order.
func (s *Statement) Covers(lines []Line) bool {
	return len(lines) > 0 && int(s.Count) == len(lines) && s.LinesRoot == action.Hash(root(lines))
}

// A Line stands for one action. Its bytes are these fields, in this order.
type Line struct {
	Action action.ID `json:"action"`
	// Definition is the SHA-256 of the tool's definition.
	Definition action.Hash `json:"definition"`
	// Request is the salted hash of the request, which outlives the request's erasure.
	Request action.Hash `json:"request"`
	// Payment is set when money moves. With it the amount and the accounts can be checked once the request is erased.
	Payment action.Hash `json:"payment,omitzero"`
	// Binding is for a rail that checks signatures itself.
	Binding action.Hash `json:"binding,omitzero"`
}

// LineFor computes what a person signs for an action from the bytes that they were shown.
func LineFor(id action.ID, definition []byte, salt action.Salt, stored []byte) (Line, error) {
	request, err := op.ParseRequest(stored)
	line := Line{Action: id, Definition: action.Sum(definition), Request: action.SaltedSum(salt, stored), Binding: request.Binding}
	return line.Paying(request.Payment), err
}

// Paying returns the line with its commitment to a payment, which may be nil.
func (l Line) Paying(p *op.Payment) Line {
	if l.Payment = (action.Hash{}); p != nil {
		l.Payment = action.SaltedSum(l.Request, []byte(p.Amount.String()+"\n"+p.From+"\n"+p.To))
	}
	return l
}

// root is the RFC 6962 tree hash of the lines, so each can be proved without the others.
func root(lines []Line) tlog.Hash {
	if len(lines) == 1 {
		leaf, _ := binary.Append(nil, binary.BigEndian, &lines[0]) // every field has a fixed size
		return tlog.RecordHash(leaf)
	}
	split := leftOf(len(lines))
	return tlog.NodeHash(root(lines[:split]), root(lines[split:]))
}

// leftOf returns how many of n leaves the left subtree takes.
func leftOf(n int) int { return 1 << (bits.Len(uint(n-1)) - 1) }
