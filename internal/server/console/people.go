package console

import (
	"cmp"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/identity"
	"github.com/countersign-gate/countersign/internal/op"
)

type peoplePage struct {
	Governance                  string
	People, Workloads, Recovery []member
}

type member struct {
	Name, Groups                       string
	You, Governs, MayInvite, MayRevoke bool
	Keys                               []keyRow
}

type keyRow struct {
	Fingerprint, Kind, Label string
	Badges                   []badge
}

func keyKind(holder config.Holder) string {
	switch {
	case holder.Passkey != nil && holder.DeviceBound:
		return "Passkey, bound to one device"
	case holder.Passkey != nil:
		return "Passkey, synced between devices"
	case holder.DeviceBound:
		return "SSH security key"
	}
	return "SSH key file"
}

func newKeyRow(fingerprint string, holder config.Holder, inUse bool) keyRow {
	row := keyRow{Fingerprint: fingerprint, Kind: keyKind(holder), Label: holder.Label}
	switch {
	case !holder.Person:
	case !holder.Counts:
		row.Badges = append(row.Badges, badge{"Does not count toward a quorum", caution})
	case holder.Passkey == nil && !holder.DeviceBound:
		row.Badges = append(row.Badges, badge{"Counts, though a program could copy it", caution})
	default:
		row.Badges = append(row.Badges, badge{"Counts", good})
	}
	if inUse {
		row.Badges = append(row.Badges, badge{Text: "You signed in with it"})
	}
	return row
}

func (c console) people(x *exchange) error {
	members, err := c.gate.Members(x.who)
	if err != nil {
		return err
	}
	view := c.gate.View()
	p := peoplePage{Governance: op.Count(view.Config.Document.Governance.Quorum, "signature", "signatures")}
	for _, m := range members {
		row := member{Name: m.Name, Groups: strings.Join(m.Groups, ", "), You: m.Name == x.who.Name, Governs: m.Governs}
		row.MayRevoke = row.You || view.Governs(x.who.Caller)
		for _, key := range m.Keys {
			row.Keys = append(row.Keys, newKeyRow(key.Fingerprint, key.Holder, key.Fingerprint == x.who.Key))
		}
		switch m.Kind {
		case "person":
			row.MayInvite = row.MayRevoke
			p.People = append(p.People, row)
		case "workload":
			p.Workloads = append(p.Workloads, row)
		default:
			row.MayRevoke = false // it is replaced by a signed change
			p.Recovery = append(p.Recovery, row)
		}
	}
	return x.page("people", "People", p)
}

func (c console) invite(x *exchange) error {
	form, err := x.form()
	if err != nil {
		return err
	}
	person := form.Get("person")
	link, err := c.gate.Invite(x.who.Caller, person)
	if err != nil {
		return err
	}
	return x.page("secret", "Invitation", secretPage{
		Heading: "Invitation for " + person, Secret: link, Expires: c.gate.Now().Add(identity.InvitationLifetime), Done: "/people",
		Advice: "Open this link on the device that is to hold the passkey. It works once, and only proposes a key: the key counts when governance has signed its fingerprint.",
	})
}

// commandLine lets someone who has only a passkey apply, import and export from a terminal.
func (c console) commandLine(x *exchange) error {
	token, err := c.gate.CommandLineToken(x.who)
	if err != nil {
		return err
	}
	return x.page("secret", "Command line", secretPage{
		Heading: "Your token for the command line", Secret: token.Value, Expires: token.Expires, Done: "/people",
		Advice: "Set it as COUNTERSIGN_SESSION to apply a configuration, import a list or export the log. It acts as you and can sign nothing. Never give it to an agent.",
	})
}

func (c console) confirmRevocation(x *exchange) error {
	fingerprint, roster := x.query("key"), c.gate.View().Roster
	holder, enrolled := roster[fingerprint]
	if !enrolled {
		return action.Because(action.NotFound, "no enrolled key has that fingerprint; it may have been revoked already")
	}
	p := confirmation{
		Question: "Revoke this key?", Verb: "Revoke for good", Action: x.URL.RequestURI(), Back: "/people",
		Facts:       []fact{{Label: "Holder", Value: holder.Name}, {Label: "Kind", Value: keyKind(holder)}, {Label: "Label", Value: cmp.Or(holder.Label, "none")}, {"Fingerprint", fingerprint, true}},
		Consequence: "It stops working at once, and can never be enrolled again. Its signatures on actions that still wait no longer count.",
	}
	others := 0
	for other, h := range roster {
		if other != fingerprint && h.Name == holder.Name && (h.Counts || !h.Person) {
			others++
		}
	}
	if others == 0 {
		p.Warning = "This is the last working key of " + holder.Name + ". No quorum is lowered to make up for it. "
	}
	if fingerprint == x.who.Key {
		p.Warning += "You signed in with it, so you will be signed out."
	}
	return x.page("confirm", "Revoke a key", p)
}

func (c console) revokeKey(x *exchange) error {
	return x.showAction(c.gate.Change(x.who.Caller, builtin.RevokeKey, builtin.RevokeArgs{Key: x.query("key")}))
}
