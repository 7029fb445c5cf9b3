package app

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/visible"
)

// WriteKey makes a new SSH key file, and returns the line of its public half.
func WriteKey(path string) (string, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return "", err
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public))), durable.Create(path, pem.EncodeToMemory(block), 0o600)
}

// Founders returns the governance signers who have no key that counts, and how many of them must
// enrol a passkey before the gate is made, or nobody could sign for theirs. Those
// who have a key file are asked only if someone is attending.
func Founders(c *config.Config, attended bool) (people []string, needed int) {
	needed = c.Document.Governance.Quorum
	for _, name := range c.Governors {
		keys := c.Document.People[name].SSHKeys
		if slices.ContainsFunc(keys, func(key signature.SSHKey) bool { return c.SSHHolder(name, key).Counts }) {
			needed--
		} else if len(keys) == 0 || attended {
			people = append(people, name)
		}
	}
	return people, max(0, min(needed, len(people)))
}

// A Ceremony takes founders' passkeys before there is a gate. Whoever runs init stands in for governance.
type Ceremony struct {
	doc *config.Document
	// Proposed receives each new passkey. Answer it with Decide.
	Proposed chan op.Key

	mu    sync.Mutex
	links map[string]*gate.Invitation
}

// NewCeremony returns a ceremony with no links yet.
func NewCeremony(c *config.Config) *Ceremony {
	return &Ceremony{doc: &c.Document, Proposed: make(chan op.Key, len(c.Governors)), links: map[string]*gate.Invitation{}}
}

// Invite returns a link for a founder who has none that is still open.
func (c *Ceremony) Invite(person string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	token := rand.Text()
	c.links[token] = &gate.Invitation{Gate: c.doc.Name, URL: c.doc.URL, Person: person}
	return gate.EnrolLink(c.doc.URL, token)
}

// Invitation says what a link stands for.
func (c *Ceremony) Invitation(_ context.Context, token string) (gate.Invitation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if invitation := c.links[token]; invitation != nil {
		return *invitation, nil
	}
	return gate.Invitation{}, action.Because(action.Unauthenticated, "this link is incomplete or out of date; use the one that `countersign init` printed last")
}

// Enrol spends a link on a passkey.
func (c *Ceremony) Enrol(ctx context.Context, token, label string, registration *signature.Registration) (gate.Invitation, error) {
	invitation, err := c.Invitation(ctx, token)
	if err != nil {
		return invitation, err
	}
	passkey, err := invitation.Accept(token, registration)
	if err != nil {
		return invitation, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	link := c.links[token]
	if link.State != "" {
		return *link, state.ErrInvitationUsed
	}
	link.State, link.Fingerprint = action.Held, passkey.Fingerprint()
	c.Proposed <- op.Key{Person: link.Person, Label: op.Abbreviate(visible.Text(label), 60), Passkey: passkey}
	return *link, nil
}

// Decide tells the founder's page what became of their passkey.
func (c *Ceremony) Decide(key op.Key, outcome action.State) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, link := range c.links {
		if link.State == action.Held && link.Person == key.Person {
			link.State = outcome
		}
	}
}
