package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Sign approves these actions with one signature, and returns them as they stand afterwards.
// What is signed is computed from the details given, which should be the ones that the person read.
func (c *Client) Sign(ctx context.Context, details []Detail) ([]Action, error) {
	return c.decide(ctx, signature.Approve, details, "")
}

// Refuse ends these actions with one signature. The agent is told because.
func (c *Client) Refuse(ctx context.Context, details []Detail, because string) ([]Action, error) {
	return c.decide(ctx, signature.Refuse, details, because)
}

func (c *Client) decide(ctx context.Context, decision signature.Decision, details []Detail, because string) ([]Action, error) {
	switch {
	case c.key == nil:
		return nil, errors.New("signing needs a person's key, not a token; with a passkey, sign in the console")
	case len(details) == 0 || len(details) > signature.MaxLines:
		return nil, fmt.Errorf("one signature covers 1 to %d actions", signature.MaxLines)
	}
	statement, err := c.statement(ctx, decision)
	if err != nil {
		return nil, err
	}
	signed := Signature{Because: because}
	lines := make([]signature.Line, len(details))
	for i, d := range details {
		if lines[i], err = d.line(); err != nil {
			return nil, err
		}
		statement.LastUntil(d.Hold.Deadline)
		signed.Actions = append(signed.Actions, d.ID)
	}
	statement.Cover(lines)
	signed.Statement = statement.Bytes()
	if signed.SSH, err = c.key.Sign(ctx, signature.StatementNamespace, signed.Statement); err != nil {
		return nil, err
	}
	actions, err := c.Submit(ctx, signed)
	if err == nil && c.Memory != nil {
		// So that the signature itself is remembered. It stands whatever comes of this, and the next command asks again.
		_, _ = c.Log(ctx)
	}
	return actions, err
}

// Submit hands in a statement that has been signed already.
func (c *Client) Submit(ctx context.Context, signed Signature) ([]Action, error) {
	var page struct {
		Actions []Action `json:"actions"`
	}
	err := c.do(ctx, request{method: http.MethodPost, path: "/v1/signatures", value: signed}, &page)
	return page.Actions, err
}

// statement returns one that is made out to this gate, at the head of its log, and covers nothing yet.
func (c *Client) statement(ctx context.Context, decision signature.Decision) (*signature.Statement, error) {
	session, err := c.Session(ctx)
	if err != nil {
		return nil, err
	}
	log, err := c.head(ctx, true)
	if err != nil {
		return nil, err
	}
	head, err := audit.Open([]byte(log.Checkpoint), log.Key)
	if err != nil {
		return nil, fmt.Errorf("the gate's checkpoint: %w", err)
	}
	s := &signature.Statement{Decision: decision, Signer: action.Sum([]byte(session.Name)), LogSize: head.Size, LogRoot: head.Root}
	rand.Read(s.Nonce[:])
	return s, s.Gate.UnmarshalText([]byte(log.Identity))
}

func (d *Detail) line() (signature.Line, error) {
	if d.Hold == nil {
		return signature.Line{}, fmt.Errorf("action %s is %s, and was never held for a signature", d.ID, d.State)
	}
	if d.Request == "" {
		return signature.Line{}, fmt.Errorf("the stored request of action %s has been altered, so it cannot be signed; export the log and verify it", d.ID)
	}
	var salt action.Salt
	id, err := action.ParseID(d.ID)
	if err := errors.Join(err, salt.UnmarshalText([]byte(d.Hold.Salt))); err != nil {
		return signature.Line{}, err
	}
	return signature.LineFor(id, []byte(d.Hold.Definition), salt, []byte(d.Request))
}
