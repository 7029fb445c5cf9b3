package governance_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

const secondBank = `  bank2:
    type: sepa
    debtor: { name: Acme SAS, iban: FR7630006000011234567890189 }
    outbox: outbox
    on_list: { iban: payees }
    limits: [{ total: 50000.00 EUR, per: 24h }]
tools:
  pay2: { use: bank2.transfer, signers: erin }
`

func TestOneGovernorCannotGetRoundATwoPersonQuorum(t *testing.T) {
	f := start(t)
	for name, change := range map[string][]string{
		"a person":       {"workloads:", "  twin: { groups: [finance], ssh_keys: [{{sk twin}}] }\nworkloads:"},
		"a key":          {"[{{key bob}}]", "[{{key bob}}, {{sk twin}}]"},
		"a key file":     {"[{{key carol}}]", "[{{key carol}}], software_keys: true"},
		"a tool":         {"tools:\n", "tools:\n  pay2: { use: bank.transfer, signers: erin }\n"},
		"a connector":    {"tools:\n", secondBank},
		"a lower quorum": {"quorum: 2", "quorum: 1"},
		"a recovery key": {"signers: admins", "signers: admins, recovery_key: {{key twin}}"},
	} {
		t.Log(name)
		f.Sign("held", "alice", f.propose("held", "alice", change...))
	}
	f.Sign("held", "alice", f.Propose(f.Invite("alice", "carol"), f.passkey()))
	f.Verify("erin")
}

func TestRevokingOthersFirstLowersNoThreshold(t *testing.T) {
	f := start(t)
	f.revoke("succeeded", "alice", "bob")
	f.revoke("succeeded", "alice", "erin")
	f.Restart()
	f.Sign("held", "alice", f.Propose(f.Invite("alice", "bob"), f.passkey()))
	f.Sign("held", "alice", f.propose("held", "alice", "quorum: 2", "quorum: 1"))
	f.Sign("held", "alice", f.pay("held", northwind, "12000.00", "1"))
	f.Verify("alice")
}

func TestAHigherQuorumOfPeopleWithoutKeysHidesNoLowerOne(t *testing.T) {
	f := start(t, "signers: admins", "signers: erin", "workloads:", "  x: {}\n  y: {}\n  z: {}\nworkloads:",
		"{ use: inbox.read }", "{ use: inbox.read, signers: [x, y, z] }")
	f.tighten("signers: [x, y, z]", "signers: [x, y, z], rules: [{ when: 'true', then: sign, quorum: 3 }]")
	f.Sign("held", "erin", f.propose("held", "erin", "quorum: 2", "quorum: 1", "x: {}", "x: { groups: [finance] }"))
}

func TestOneToolsSignersCannotMakeUpAnothersQuorum(t *testing.T) {
	f := start(t, "signers: admins", "signers: erin", "{ use: inbox.read }", "{ use: inbox.read, signers: [dave, erin] }")
	f.tighten("signers: [dave, erin]", "signers: [dave, erin], rules: [{ when: 'false', then: sign, quorum: 2 }]")
	id := f.propose("held", "erin", "workloads:", "  x: { groups: [finance] }\nworkloads:")
	f.Sign("held", "erin", id)
	f.Sign("held", "dave", id)
	f.Sign("succeeded", "bob", id)
	f.Verify("erin")
}

func TestAChangeNeedsTheHighestQuorumThatItAffectsAndAGovernor(t *testing.T) {
	f := start(t, "[{{key carol}}]", "[{{sk carol}}]")
	id := f.propose("held", "bob", "each: 20000.00", "each: 30000.00")
	f.cannotSign("not_permitted", "dave", id)
	f.Sign("held", "bob", id)
	f.Sign("held", "carol", id)
	f.Sign("succeeded", "erin", id)
	f.text = gatetest.Edit(t, f.text, "each: 20000.00", "each: 30000.00")
	f.Sign("succeeded", "erin", f.propose("held", "erin", "dir: inbox", "dir: ."))
	f.Verify("erin")
}
