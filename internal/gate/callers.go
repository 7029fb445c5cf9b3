package gate

import (
	"context"
	"time"

	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/identity"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Token is a credential and when it stops working.
type Token struct {
	Value   string
	Expires time.Time
}

// Challenge returns text that a person or workload signs to get a token.
func (g *Gate) Challenge() string { return g.issuer().Challenge(g.Now()) }

// SignIn trades a signed challenge for a token.
func (g *Gate) SignIn(host, challenge string, sshSignature []byte, admit identity.Admission) (entry.Caller, Token, error) {
	if err := g.refresh(); err != nil {
		return entry.Caller{}, Token{}, err
	}
	caller, err := g.issuer().SignIn(g.View().Roster, host, challenge, sshSignature, admit, g.Now())
	if err != nil {
		return caller, Token{}, err
	}
	token, err := g.issue(caller, g.Now().Add(identity.TokenLifetime))
	return caller, token, err
}

func (g *Gate) issue(caller entry.Caller, until time.Time) (token Token, err error) {
	token.Value, token.Expires, err = g.issuer().Issue(caller, g.Now(), until)
	return token, g.unavailable(err)
}

// Authenticate returns who a token speaks for. It writes nothing, so a stranger costs no disk.
func (g *Gate) Authenticate(token string) (entry.Caller, error) {
	issuer, err := g.verifier()
	if err != nil {
		return entry.Caller{}, err
	}
	return issuer.Verify(token, g.Now())
}

// Admit checks that a caller's task or key is still good, before anything is read to them.
// Commands need no Admit: they check again, and record a refusal.
func (g *Gate) Admit(ctx context.Context, caller entry.Caller) (state.Principal, error) {
	if err := g.refresh(); err != nil {
		return state.Principal{}, err
	}
	task, err := g.TaskOf(ctx, caller)
	if err != nil {
		return state.Principal{}, err
	}
	who, reason := g.View().Admit(caller, task, g.Now())
	if reason != nil {
		return who, reason
	}
	return who, nil
}

// StarterOf names who started an agent's task, or the one that it was delegated from.
func (g *Gate) StarterOf(ctx context.Context, agent entry.Caller) (string, error) {
	task, err := g.TaskOf(context.WithoutCancel(ctx), agent)
	if task == nil {
		return "", err
	}
	return task.By.Name, nil
}

// refresh makes sure that this replica knows whatever any other has answered.
func (g *Gate) refresh() error { return g.unavailable(g.ledger.Refresh()) }

// memory is the identity.Memory that all replicas share.
type memory struct{ *Gate }

func (m memory) Once(name string, keep time.Duration) (first bool, err error) {
	first, err = m.ledger.Once(name, keep)
	return first, m.unavailable(err)
}

func (m memory) Has(name string) (bool, error) {
	found, err := m.ledger.Note(context.Background(), name, new(struct{}))
	return found, m.unavailable(err)
}
