package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/cli/memory"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/server/console"
	"github.com/countersign-gate/countersign/internal/server/port"
)

func initCommand() *cobra.Command {
	var options app.Options
	var at endpoint
	var recoveryFile string
	cmd := command("init CONFIG --data DIR", "Make a gate, with its configuration sealed as the first entry of its log", 1, 1, func(c *invocation, args []string) error {
		if err := at.check(); err != nil && at.address != "" {
			return err
		}
		compiled, err := c.readConfig(args[0])
		if err != nil {
			return err
		}
		made, err := c.makeGate(args[0], compiled, options, at, recoveryFile)
		if err != nil {
			return err
		}
		return c.print(made, func() {
			c.sayMade(made)
			listen := listenFlag(compiled.Document.URL)
			next := "countersign serve --data " + shellWord(options.Data) + listen
			if options.Seed != "" {
				next = "countersign serve" + listen + ", with the same environment"
			} else if options.Database != "" {
				next += " --database URL"
			}
			c.say("Next: %s", next)
		})
	})
	cmd.Flags().StringVar(&recoveryFile, "recovery-key", "", "write the recovery key to this new `file` (default: beside the data folder)")
	at.flags(cmd, "", "the `address` to listen on while founders enrol passkeys (default: the url's port, on loopback)")
	return storageFlags(cmd, &options)
}

type madeGate struct {
	Name         string `json:"name"`
	Key          string `json:"key"`
	RecoveryFile string `json:"recovery_key_file,omitzero"`
}

func (c *invocation) makeGate(configFile string, compiled *config.Config, options app.Options, at endpoint, recoveryFile string) (made madeGate, err error) {
	if err := app.CheckNew(options.Data); err != nil {
		return made, err
	}
	made.Name = compiled.Document.Name
	if made.RecoveryFile, err = placeRecoveryKey(compiled, options.Data, recoveryFile); err != nil {
		return made, err
	}
	founding := &options.Founding
	if founding.ConfigFile, err = filepath.Abs(configFile); err != nil {
		return made, err
	}
	if founding.Passkeys, err = c.enrolFounders(compiled, at); err != nil {
		return made, err
	}
	if made.RecoveryFile != "" {
		if founding.RecoveryKey, err = app.WriteKey(made.RecoveryFile); err != nil {
			return made, fmt.Errorf("the recovery key cannot be written; name a new file with --recovery-key: %w", err)
		}
	}
	if made.Key, err = app.Init(c, compiled, options); err != nil {
		_ = os.Remove(made.RecoveryFile) // it was made just now, and recovers nothing
	} else {
		_ = memory.Expect(made.Key) // without it, `audit accept` is asked for
	}
	return made, err
}

func (c *invocation) sayMade(made madeGate) {
	c.say("Made the gate %s. Give your auditor its log key:", made.Name)
	c.say("  %s", made.Key)
	if made.RecoveryFile != "" {
		c.say("Move %s off this machine, and keep it safe. It can replace a person's lost key, after 72 hours.", made.RecoveryFile)
	}
}

// placeRecoveryKey returns the file for a new recovery key, or "" if the configuration names one.
// It is never in the data folder: neither the gate nor its backups may hold this key.
func placeRecoveryKey(compiled *config.Config, data, asked string) (string, error) {
	if !compiled.Document.Governance.RecoveryKey.IsZero() {
		if asked != "" {
			return "", usagef("--recovery-key: the configuration has governance.recovery_key, so no key would be written; drop one of the two")
		}
		return "", nil
	}
	if data == "" && asked == "" {
		return "", usagef("with COUNTERSIGN_SEED nothing is written to disk; put a recovery key's public half under governance.recovery_key, or pass --recovery-key")
	}
	if asked == "" {
		parent := filepath.Join(data, "..")
		return filepath.Join(parent, "recovery-"+strings.ToLower(rand.Text()[:6])+".key"), os.MkdirAll(parent, 0o700)
	}
	folder, folderErr := filepath.Abs(data)
	file, fileErr := filepath.Abs(asked)
	if err := errors.Join(folderErr, fileErr); err != nil {
		return "", err
	}
	if within, err := filepath.Rel(folder, file); err == nil && data != "" && filepath.IsLocal(within) {
		return "", usagef("--recovery-key: %s is in the data folder, where the gate and its backups would hold it; name a file elsewhere", asked)
	}
	return asked, nil
}

// enrolFounders serves the enrolment page until governance has its quorum of keys. It asks nothing if it has already.
func (c *invocation) enrolFounders(compiled *config.Config, at endpoint) (keys []op.Key, err error) {
	founders, needed := app.Founders(compiled, term.IsTerminal(int(os.Stdin.Fd())))
	if needed == 0 {
		return nil, nil
	}
	if input, err := os.Stdin.Stat(); err == nil && input.Mode()&os.ModeCharDevice != 0 && !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, fmt.Errorf("%s must enrol a passkey, and nobody is here to confirm it; run init in a terminal, or list hardware SSH keys", strings.Join(founders, " or "))
	}
	listener, err := port.Listen(cmp.Or(at.address, addressFor(compiled.Document.URL)), at.certFile, at.keyFile)
	if err != nil {
		return nil, err
	}
	ceremony := app.NewCeremony(compiled)
	ctx, stop := context.WithCancel(c)
	served := make(chan error, 1)
	go func() {
		served <- port.Serve(ctx, listener, server.Founding(console.Founding(ceremony), compiled.Document.URL))
	}()
	defer func() {
		stop()
		err = errors.Join(err, <-served)
	}()

	c.note("Governance needs %s before the gate can be made. Give each person their own link:", op.Count(needed, "passkey", "passkeys"))
	for _, person := range founders {
		c.note("  %s: %s", person, ceremony.Invite(person))
	}
	for len(keys) < needed {
		key := <-ceremony.Proposed
		switch yes, err := c.ask("Does %s see the fingerprint %s?", key.Person, key.Passkey.Fingerprint()); {
		case yes:
			keys = append(keys, key)
			ceremony.Decide(key, action.Succeeded)
		case err != nil:
			return nil, errors.New("the passkey was not confirmed, so no gate was made; run init in a terminal")
		default:
			ceremony.Decide(key, action.Refused)
			c.note("That passkey is dropped. A new link for %s: %s", key.Person, ceremony.Invite(key.Person))
		}
	}
	time.Sleep(3 * time.Second) // the last founder's page asks once more, and learns that they are in
	return keys, nil
}
