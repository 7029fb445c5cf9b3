package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
)

func peopleCommand() *cobra.Command {
	return group("people", "List, invite, revoke and recover people's keys",
		command("list", "List people, workloads and their keys", 0, 0, withKey(listPeople)),
		command("invite NAME", "Print a link by which a person proposes a passkey", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
			session, err := gate.Session(c)
			if err != nil {
				return err
			}
			if session.Name == config.Recovery {
				return usagef("a link from the recovery key replaces all of a person's keys; if you mean that, use `countersign people recover`")
			}
			return c.invite(gate, args[0], "It counts once governance has compared its fingerprint with theirs, and signed it: see `countersign pending`.")
		})),
		command("revoke FINGERPRINT", "Revoke a key at once, for good", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
			return c.propose(gate, builtin.RevokeKey, builtin.RevokeArgs{Key: args[0]})
		})),
		recoverCommand(),
	)
}

func (c *invocation) invite(gate *client.Client, person, then string) error {
	invitation, err := gate.Invite(c, person)
	if err != nil {
		return err
	}
	return c.print(invitation, func() {
		c.say("%s", invitation.URL)
		c.note("With this link %s can propose one passkey, within 72 hours. %s", person, then)
	})
}

func listPeople(c *invocation, gate *client.Client, _ []string) error {
	members, err := gate.People(c)
	if err != nil {
		return err
	}
	return c.print(members, func() {
		rows := [][]string{{"NAME", "GROUPS", "KEY", "KIND"}}
		for _, m := range members {
			groups := cmp.Or(strings.Join(m.Groups, ","), "-")
			if len(m.Keys) == 0 {
				rows = append(rows, []string{m.Name, groups, "-", "no key"})
			}
			for _, key := range m.Keys {
				rows = append(rows, []string{m.Name, groups, key.Fingerprint, kindOf(m, key)})
			}
		}
		c.table("", rows)
	})
}

func kindOf(m client.Member, key client.MemberKey) string {
	switch {
	case m.Kind != "person":
		return m.Kind
	case key.Passkey && key.DeviceBound:
		return "passkey, bound to one device"
	case key.Passkey:
		return "passkey, synced"
	case key.DeviceBound:
		return "security key"
	case key.Counts:
		return "key file, allowed to sign"
	}
	return "key file, cannot sign"
}

func recoverCommand() *cobra.Command {
	var publicKeyFile string
	cmd := command("recover NAME", "With the recovery key: replace a person's keys, after 72 announced hours", 1, 1, withKey(func(c *invocation, gate *client.Client, args []string) error {
		session, err := gate.Session(c)
		if err != nil {
			return err
		}
		if session.Name != config.Recovery {
			return usagef("set COUNTERSIGN_KEY to the recovery key that init made; this key is %s's", session.Name)
		}
		if publicKeyFile == "" {
			return c.invite(gate, args[0], "Then compare its fingerprint with theirs, and sign it with the recovery key: see `countersign pending`.")
		}
		public, err := os.ReadFile(publicKeyFile)
		if err != nil {
			return err
		}
		if strings.Contains(string(public), "PRIVATE KEY") {
			return usagef("--ssh-key takes the .pub file; this is a private key, and it was not sent")
		}
		// Whatever is sent stays in the log, and a mistaken file may hold a secret.
		key, _, _, _, err := ssh.ParseAuthorizedKey(public)
		if err != nil {
			return usagef("--ssh-key takes the .pub file; %s is not an SSH public key, and it was not sent", publicKeyFile)
		}
		line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
		return c.propose(gate, builtin.Recover, builtin.KeyArgs{Key: op.Key{Person: args[0], SSH: line}})
	}))
	cmd.Flags().StringVar(&publicKeyFile, "ssh-key", "", "the new key's .pub `file` (default: print a link for a passkey)")
	return cmd
}
