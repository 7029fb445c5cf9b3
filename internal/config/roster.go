package config

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A Roster maps the fingerprint of each enrolled key to its holder.
type Roster map[string]Holder

// Passkey finds a passkey by its credential's id.
func (r Roster) Passkey(id []byte) (fingerprint string, holder Holder, found bool) {
	for fingerprint, holder := range r {
		if holder.Passkey != nil && bytes.Equal(holder.Passkey.ID, id) {
			return fingerprint, holder, true
		}
	}
	return "", Holder{}, false
}

// A Holder is the person or workload behind a key.
type Holder struct {
	Name   string
	Person bool
	// Counts is whether this key's signature counts toward a quorum.
	Counts bool
	// DeviceBound is whether the key says that it cannot be copied.
	DeviceBound bool
	// Passkey is nil for an SSH key.
	Passkey *op.Passkey
	Label   string
}

// Recovery is the name under which the recovery key acts. No person can have it.
const Recovery = "(recovery key)"

// TheGate is the name under which a rail records what its gate brought it, and a gate what it did unasked.
const TheGate = "(the gate)"

// SSHHolder returns the holder of a person's SSH key.
func (c *Config) SSHHolder(person string, key signature.SSHKey) Holder {
	return Holder{Name: person, Person: true, Counts: key.Hardware() || c.Document.People[person].SoftwareKeys, DeviceBound: key.Hardware()}
}

func (c *compiler) roster() {
	c.Roster, c.groups = Roster{}, map[string][]string{}
	for name, person := range sorted(c.doc.People) {
		at := c.root.At("people", name)
		checkName(at, name)
		c.enrol(at, person.SSHKeys, func(key signature.SSHKey) Holder { return c.SSHHolder(name, key) })
		for i, group := range person.Groups {
			checkName(at.At("groups").Item(i), group)
			_, isPerson := c.doc.People[group]
			if _, isWorkload := c.doc.Workloads[group]; isPerson || isWorkload {
				at.At("groups").Item(i).Errorf("%q names a person or workload too; rename the group", group)
			}
			c.groups[group] = append(c.groups[group], name)
		}
	}
	for name, workload := range sorted(c.doc.Workloads) {
		at := c.root.At("workloads", name)
		checkName(at, name)
		if _, taken := c.doc.People[name]; taken {
			at.Errorf("a person has this name too; rename the workload")
		}
		if len(workload.SSHKeys) == 0 && workload.Entra == nil && workload.OIDC == nil {
			at.At("ssh_keys").Errorf("a workload needs a key; make one with `ssh-keygen -t ed25519`, or name its entra or oidc identity")
		}
		c.federate(at, name, workload)
		c.enrol(at, workload.SSHKeys, func(signature.SSHKey) Holder { return Holder{Name: name} })
	}
	at, governance := c.root.At("governance"), &c.doc.Governance
	governance.Quorum = cmp.Or(governance.Quorum, 1)
	c.Governors = c.members(at.At("signers"), governance.Signers, false)
	checkQuorum(at.At("quorum"), governance.Quorum, c.Governors)
	if key := governance.RecoveryKey; !key.IsZero() && c.Roster[key.Fingerprint()].Name != "" {
		at.At("recovery_key").Errorf("this key is listed for %s already; each key has one holder", c.Roster[key.Fingerprint()].Name)
	}
}

func (c *compiler) enrol(at strict.Place, keys []signature.SSHKey, holder func(signature.SSHKey) Holder) {
	for i, key := range keys {
		at := at.At("ssh_keys").Item(i)
		if key.IsZero() {
			at.Errorf("paste the one line of a .pub file")
			continue
		}
		if other, taken := c.Roster[key.Fingerprint()]; taken {
			at.Errorf("this key is listed for %s already; each key has one holder", other.Name)
		}
		c.Roster[key.Fingerprint()] = holder(key)
	}
}

// members expands names of groups, people and, where they are welcome, workloads.
func (c *compiler) members(at strict.Place, names []string, workloads bool) []string {
	known := slices.AppendSeq(slices.Collect(maps.Keys(c.groups)), maps.Keys(c.doc.People))
	if workloads {
		known = slices.AppendSeq(known, maps.Keys(c.doc.Workloads))
	}
	if len(names) == 0 {
		at.Errorf("required; %s", strict.Choices(known))
	}
	var members []string
	for i, name := range names {
		here := at
		if len(names) > 1 {
			here = at.Item(i)
		}
		_, isWorkload := c.doc.Workloads[name]
		switch {
		case isWorkload && !workloads:
			here.Errorf("%s is a workload, and a workload can never sign; %s", name, strict.Choices(known))
		case !slices.Contains(known, name):
			here.Errorf("no person or group is named %q; %s", name, strict.Choices(known))
		case c.groups[name] != nil:
			members = append(members, c.groups[name]...)
		default:
			members = append(members, name)
		}
	}
	slices.Sort(members)
	return slices.Compact(members)
}

func checkQuorum(at strict.Place, quorum int, signers []string) {
	if len(signers) > 0 && quorum > len(signers) {
		at.Errorf("%d people must sign, and only %s can; lower the quorum or add signers", quorum, strings.Join(signers, ", "))
	}
}

func (c *compiler) warnOfMissingKeys() {
	_, err := netip.ParseAddr(signature.RelyingParty(c.doc.URL))
	byAddress, able := err == nil, map[string]bool{}
	for _, holder := range c.Roster {
		able[holder.Name] = able[holder.Name] || holder.Counts
	}
	for name, person := range sorted(c.doc.People) {
		switch {
		case len(person.SSHKeys) == 0 && byAddress:
			c.Warnings = append(c.Warnings, name+" cannot enrol a passkey while url is an IP address; use a host name, such as localhost")
		case len(person.SSHKeys) == 0: // they enrol a passkey by link
		case !able[name]:
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s has no key that counts toward a quorum; "+
				"enrol a passkey, make a key with `ssh-keygen -t ed25519-sk`, or for a trial set software_keys: true", name))
		case person.SoftwareKeys:
			c.Warnings = append(c.Warnings, name+" may sign with a plain key file; any program that can read that file can sign too")
		}
	}
}

func (c *compiler) warnOfAbsences() {
	warn := func(what string, quorum int, signers []string) {
		if quorum >= len(signers) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("one absence would block %s, which needs %d of %s; add a signer", what, quorum, strings.Join(signers, ", ")))
		}
	}
	governance := c.doc.Governance.Quorum
	warn("governance", governance, c.Governors)
	for name, tool := range sorted(c.Tools) {
		if quorum := tool.highestQuorum(); tool.Holdable && !tool.Own && (quorum != governance || !slices.Equal(tool.Signers, c.Governors)) {
			warn("the tool "+name, quorum, tool.Signers)
		}
	}
}
