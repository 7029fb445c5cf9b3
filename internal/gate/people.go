package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/visible"
)

// Change calls one of the gate's own tools, such as builtin.Freeze, with the JSON of args.
// For a list the operation ends in its name, like builtin.ListAdd + ".payees".
func (g *Gate) Change(caller entry.Caller, operation string, args any) (*state.Action, error) {
	body, err := op.Encode(args)
	if err != nil {
		return nil, action.Because(action.MalformedRequest, "the text is not valid UTF-8")
	}
	return g.Call(state.Call{Caller: caller, Tool: builtin.Name + "." + operation, Body: body})
}

// Invite returns a link by which a person can propose one passkey. The secret is
// in the fragment, which no server sees or logs.
func (g *Gate) Invite(caller entry.Caller, person string) (link string, err error) {
	invited, err := g.Change(caller, builtin.Invite, op.Invitation{Person: person})
	if err != nil {
		return "", err
	}
	if invited.State != action.Succeeded {
		return "", invited.Reason()
	}
	token, err := g.issuer().Invitation(person, invited.ID, g.Now())
	return EnrolLink(g.View().Config.Document.URL, token), g.unavailable(err)
}

// EnrolLink is the address of the console's enrolment page.
func EnrolLink(url, token string) string { return url + "/enrol#" + token }

// An Invitation is what an enrolment link stands for.
type Invitation struct {
	// Gate and URL are the configuration's name and url.
	Gate, URL string
	Person    string
	// Recovery is set when the new passkey is to replace all of the person's keys.
	Recovery bool
	// Fingerprint is set once the link has been used, and State then says what became of that key: held, succeeded, refused…
	Fingerprint string
	State       action.State
	// Action is the enrolment, once there is one.
	Action action.ID
}

// Challenge is what the new passkey is made for. A link is secret and works once, so it serves as the nonce.
func (Invitation) Challenge(token string) []byte {
	return signature.Challenge([]byte("enrol " + token))
}

// Accept returns the passkey that was made for a link that is still unused.
func (i Invitation) Accept(token string, registration *signature.Registration) (*op.Passkey, error) {
	if i.State != "" {
		return nil, state.ErrInvitationUsed
	}
	passkey, err := registration.Verify(i.URL, i.Challenge(token))
	if err != nil {
		return nil, action.Because(action.BadSignature, "%.200s", err)
	}
	return passkey, nil
}

// Invitation says what a link stands for, and what has come of it.
func (g *Gate) Invitation(ctx context.Context, token string) (Invitation, error) {
	_, invitation, err := g.invitation(ctx, token)
	return invitation, err
}

func (g *Gate) invitation(ctx context.Context, token string) (guest entry.Caller, _ Invitation, err error) {
	if err := g.refresh(); err != nil {
		return guest, Invitation{}, err
	}
	if guest, err = g.issuer().VerifyInvitation(token, g.Now()); err != nil {
		return guest, Invitation{}, err
	}
	view := g.View()
	invited, err := g.ledger.Action(ctx, guest.Invitation)
	if invited == nil {
		return guest, Invitation{}, cmp.Or(g.unavailable(err), error(state.ErrInvitationUsed))
	}
	found := Invitation{Gate: view.Config.Document.Name, URL: view.Config.Document.URL, Person: guest.Name, Recovery: invited.Proposed.By.Name == config.Recovery}
	used, err := g.ledger.Claim(ctx, view.InvitationKey(guest.Invitation))
	if used == nil {
		return guest, found, g.unavailable(err)
	}
	enrolment, err := g.ledger.Action(ctx, used.Action)
	return guest, found.after(enrolment), g.unavailable(err)
}

func (i Invitation) after(enrolment *state.Action) Invitation {
	if enrolment != nil {
		i.Action, i.State = enrolment.ID, enrolment.State
		if change := enrolment.Change(); change != nil {
			i.Fingerprint = cmp.Or(change.Enrol, change.Recover).Passkey.Fingerprint()
		}
	}
	return i
}

// Enrol spends a link on a new passkey. The key is only proposed: it counts once it has been signed for.
func (g *Gate) Enrol(ctx context.Context, token, label string, registration *signature.Registration) (Invitation, error) {
	guest, invitation, err := g.invitation(ctx, token)
	if err != nil {
		return invitation, err
	}
	passkey, err := invitation.Accept(token, registration)
	if err != nil {
		return invitation, err
	}
	operation := builtin.Enrol
	if invitation.Recovery {
		operation = builtin.Recover
	}
	key := op.Key{Person: guest.Name, Label: op.Abbreviate(visible.Text(label), 60), Passkey: passkey}
	enrolment, err := g.Change(guest, operation, builtin.KeyArgs{Key: key, Attestation: registration.Attestation})
	if err == nil && enrolment.State == action.Denied {
		err = enrolment.Reason()
	}
	return invitation.after(enrolment), err
}

// A Member is a person, a workload or the recovery key.
type Member struct {
	Name string
	// Kind is "person", "workload" or "recovery".
	Kind    string
	Groups  []string
	Governs bool
	Keys    []MemberKey
}

// A MemberKey is a key that is good now.
type MemberKey struct {
	Fingerprint string
	config.Holder
}

// Members returns to a person everyone who can hold a key: people first.
func (g *Gate) Members(who state.Principal) (members []Member, err error) {
	if !who.Person {
		return nil, errPeopleOnly
	}
	view := g.View()
	doc, keys := view.Config.Document, map[string][]MemberKey{}
	for _, fingerprint := range slices.Sorted(maps.Keys(view.Roster)) {
		holder := view.Roster[fingerprint]
		keys[holder.Name] = append(keys[holder.Name], MemberKey{fingerprint, holder})
	}
	for _, name := range slices.Sorted(maps.Keys(doc.People)) {
		members = append(members, Member{name, "person", doc.People[name].Groups, slices.Contains(view.Config.Governors, name), keys[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Workloads)) {
		members = append(members, Member{Name: name, Kind: "workload", Keys: keys[name]})
	}
	return append(members, Member{Name: config.Recovery, Kind: "recovery", Keys: keys[config.Recovery]}), nil
}
