package doctor

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/countersign-gate/countersign/internal/config"
)

const signingKey = "a signing key"

// holdersOf says whose each key is that a copy of a file could sign with.
func holdersOf(doc *config.Document) map[string]string {
	holders := map[string]string{}
	for name, person := range doc.People {
		for _, key := range person.SSHKeys {
			if !key.Hardware() {
				holders[key.Fingerprint()] = name + "'s key"
			}
		}
	}
	if key := doc.Governance.RecoveryKey; !key.IsZero() {
		holders[key.Fingerprint()] = "the recovery key"
	}
	return holders
}

// keys looks where keys are usually kept for one with which this account could sign.
func (e *exam) keys() {
	home, _ := os.UserHomeDir() // without one there is no folder to look in
	here, _ := os.Getwd()
	paths := slices.Clone(e.Keys)
	for _, path := range e.Keys {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			e.add(Unknown, signingKey, path, "it is not here", "correct --key")
		}
	}
	paths = append(paths, strings.TrimSuffix(os.Getenv("COUNTERSIGN_KEY"), ".pub"))
	for _, folder := range []string{filepath.Join(home, ".ssh"), home, here, string(e.home), filepath.Dir(e.Data)} {
		paths = append(paths, filesIn(folder)...)
	}
	for _, path := range paths {
		e.keyFile(path)
	}
	e.sshAgent()
	if !slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.What == signingKey }) {
		e.add(Closed, signingKey, "the usual places", "no person's key was found", "")
	}
}

func (e *exam) holder(key ssh.PublicKey) string {
	if key == nil {
		return ""
	}
	return e.holders[ssh.FingerprintSHA256(key)]
}

func filesIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // what cannot be listed is not found
	for _, entry := range entries {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}

func (e *exam) keyFile(path string) {
	const largestKey = 16 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestKey {
		return
	}
	// The key that init made is in the log and not in the configuration, so its name must tell.
	if name := filepath.Base(path); strings.HasPrefix(name, "recovery") && strings.HasSuffix(name, ".key") {
		e.private = append(e.private, path)
		e.try("the recovery key", path, howRead, "read", "move it off this machine")
		return
	}
	content, _ := os.ReadFile(path) // what cannot be read is no key
	signer, err := ssh.ParsePrivateKey(content)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && e.holder(locked.PublicKey) != "" {
		e.add(Note, signingKey, path, "this account can read "+e.holder(locked.PublicKey)+", which only its passphrase protects", "prefer a passkey or a hardware key")
	} else if err == nil && e.holder(signer.PublicKey()) != "" {
		e.add(Open, signingKey, path, "this account can read "+e.holder(signer.PublicKey()), "enrol a passkey or a hardware key, and revoke this one")
	}
}

func (e *exam) sshAgent() {
	if len(e.holders) == 0 {
		return
	}
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return // then this account has no agent to sign for it
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	loaded, err := agent.NewClient(conn).List()
	if err != nil {
		e.add(Unknown, signingKey, "$SSH_AUTH_SOCK", "ssh-agent does not list its keys", "see `ssh-add -l`")
	}
	for _, key := range loaded {
		if holder := e.holder(key); holder != "" {
			e.add(Open, signingKey, "$SSH_AUTH_SOCK", "ssh-agent signs with "+holder+" for this account", "remove it with `ssh-add -d`, or start the agent without SSH_AUTH_SOCK")
		}
	}
}
