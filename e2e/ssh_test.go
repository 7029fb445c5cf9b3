//go:build e2e

package e2e

import (
	"bytes"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestOpenSSHKeysSignAndOpenSSHVerifies(t *testing.T) {
	for _, keyType := range []string{"ed25519", "ecdsa", "rsa"} {
		t.Run(keyType, func(t *testing.T) {
			s := newSite(t)
			token := s.servePayables(keyType)
			s.addPayee("alice", gatetest.Northwind, "Northwind")
			s.sign("submitted", "alice", s.propose(token, "10.00", "INV-1"))
			wantText(t, s.verify("alice"), "2 signatures")

			statement, signature := s.lastSignature()
			s.write("allowed", "alice "+s.read("alice.pub"))
			s.write("statement.sig", string(pem.EncodeToMemory(&pem.Block{Type: "SSH SIGNATURE", Bytes: signature})))
			check := func(code int) {
				t.Helper()
				cmd := s.command("ssh-keygen", "-Y", "verify", "-f", "allowed", "-I", "alice", "-n", "countersign-statement", "-s", "statement.sig")
				cmd.Stdin = bytes.NewReader(statement)
				s.exits(code, cmd)
			}
			check(0)
			statement[len(statement)-1] ^= 1
			check(255)
		})
	}
}

// lastSignature reads the export as an auditor would, without the gate's own types.
func (s *site) lastSignature() (statement, signature []byte) {
	s.t.Helper()
	type line struct {
		Facts struct {
			Signed *struct {
				Statement []byte `json:"statement"`
				SSH       []byte `json:"ssh"`
			} `json:"signed"`
		} `json:"facts"`
	}
	for text := range strings.Lines(s.read("export/entries.jsonl")) {
		if signed := decode[line](s.t, text).Facts.Signed; signed != nil {
			statement, signature = signed.Statement, signed.SSH
		}
	}
	return statement, signature
}

func TestPublicHalfOfKeyInAgentSigns(t *testing.T) {
	s := newSite(t)
	token := s.servePayables("ed25519")
	short, err := os.MkdirTemp("", "agent") // a socket's path is limited to about 100 bytes
	gatetest.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(short) })
	socket := filepath.Join(short, "socket")
	wantText(t, s.start(s.command("ssh-agent", "-D", "-s", "-a", socket)), socket)
	s.env = []string{"SSH_AUTH_SOCK=" + socket}
	s.run(s.command("ssh-add", "alice"))
	gatetest.Check(t, os.Remove(s.path("alice")))

	s.addPayee("alice.pub", gatetest.Northwind, "Northwind")
	s.sign("submitted", "alice.pub", s.propose(token, "10.00", "INV-1"))
	wantText(t, s.verify("alice.pub"), "2 signatures")

	held := s.propose(token, "20.00", "INV-2")
	s.run(s.command("ssh-add", "-D"))
	_, complaint := s.exits(1, s.as("alice.pub", "sign", "--yes", held))
	wantText(t, complaint, "could not sign", "ssh-agent")
	s.bankFiles(1)
}
