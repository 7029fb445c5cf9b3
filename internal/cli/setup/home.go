// Package setup keeps the files of a gate that `countersign setup` makes. Each
// is written whole or not at all, so an interrupted run can be taken up again.
package setup

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/cli/draft"
	"github.com/countersign-gate/countersign/internal/durable"
	"github.com/countersign-gate/countersign/internal/op"
)

// A Home is the folder of everything that belongs to the gate's account. Anyone may read
// its configuration and its record, which hold no secret.
type Home string

// Defaults returns where the gate and the bridge's key go if nobody says.
func Defaults() (home Home, bridgeKey string, err error) {
	dir, err := os.UserConfigDir()
	return Home(filepath.Join(dir, "countersign", "gate")), filepath.Join(dir, "countersign", "bridge.key"), err
}

// Config is the configuration file.
func (h Home) Config() string { return filepath.Join(string(h), "gate.yaml") }

// Data is the gate's data folder.
func (h Home) Data() string { return filepath.Join(string(h), "data") }

// Backups is the folder for copies of the client's file, which hold its secrets.
func (h Home) Backups() string { return filepath.Join(string(h), "backups") }

// Secrets is the folder for the upstreams' secrets.
func (h Home) Secrets() string { return filepath.Join(string(h), "secrets") }

func (h Home) record() string { return filepath.Join(string(h), "setup.json") }

// A Record says what setup took from where.
type Record struct {
	ClientFile string   `json:"client_file"`
	Servers    []string `json:"servers"`
	// Variables and EnvFiles held secrets, and setup cannot clear them.
	Variables []string `json:"variables"`
	EnvFiles  []string `json:"env_files"`
}

// Record returns nil if setup has saved no configuration here.
func (h Home) Record() (*Record, error) {
	content, err := os.ReadFile(h.record())
	_, drafted := os.Stat(h.Config())
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(drafted, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	record := new(Record)
	if json.Unmarshal(content, record) != nil {
		return nil, fmt.Errorf("%s is damaged; restore it, or choose another folder", h.record())
	}
	return record, nil
}

// CheckUnused refuses a folder with a gate or a configuration that setup did not make.
func (h Home) CheckUnused() error {
	if _, err := os.Stat(h.Config()); err == nil {
		return fmt.Errorf("%s was not written by setup, and is left as it is; choose another folder with --dir", h.Config())
	}
	return app.CheckNew(h.Data())
}

// Save writes the secrets, the record and, last, the configuration.
func (h Home) Save(d *draft.Draft, record *Record) error {
	if err := errors.Join(os.MkdirAll(string(h), 0o755), os.MkdirAll(h.Secrets(), 0o700), os.Chmod(h.Secrets(), 0o700)); err != nil {
		return err
	}
	written := map[string]bool{}
	for _, connector := range d.Connectors {
		for _, secret := range connector.Secrets {
			name := strings.ToLower(connector.Name + "." + secret.Name)
			for written[name] { // some file systems ignore case
				name += "_"
			}
			if err := replace(filepath.Join(h.Secrets(), name), []byte(secret.Value), 0o600); err != nil {
				return err
			}
			written[name], secret.Reference = true, op.Secret{File: "secrets/" + name}
			record.Variables = append(record.Variables, secret.Variables...)
		}
	}
	slices.Sort(record.Variables)
	record.Variables = slices.DeleteFunc(slices.Compact(record.Variables), func(name string) bool {
		return os.Getenv(name) == "" || !clientfile.IsPrivate(name, os.Getenv(name))
	})
	content, err := json.Marshal(record, jsontext.WithIndent("  "))
	if err == nil {
		err = replace(h.record(), content, 0o644)
	}
	if err == nil {
		err = replace(h.Config(), []byte(d.YAML()), 0o644)
	}
	return err
}

// Point puts the bridge in place of the named servers, after a backup whose path it returns.
func (h Home) Point(file *clientfile.File, servers []string, bridge clientfile.Bridge) (backup string, err error) {
	edited, err := file.Replaced(servers, bridge)
	if err != nil {
		return "", err
	}
	path, err := filepath.EvalSymlinks(file.Path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if now, err := os.ReadFile(path); err != nil || !bytes.Equal(now, file.Saved) {
		return "", fmt.Errorf("%s has changed meanwhile, and is left as it is; run setup again", file.Path)
	}
	backup = filepath.Join(h.Backups(), unique()+"-"+strings.TrimPrefix(filepath.Base(path), "."))
	if err := errors.Join(os.MkdirAll(h.Backups(), 0o700), durable.Create(backup, file.Saved, 0o600)); err != nil {
		return "", err
	}
	return backup, replace(path, edited, info.Mode().Perm())
}

// BridgeKey returns the public line of the key at path, which it makes if there is none.
func BridgeKey(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		return app.WriteKey(path)
	} else if err != nil {
		return "", err
	}
	signer, err := ssh.ParsePrivateKey(content)
	if err != nil {
		return "", fmt.Errorf("%s is not a key that a bridge can use; remove it, or name another with --bridge-key", path)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))), nil
}

func unique() string { return strings.ToLower(rand.Text()[:6]) }

func replace(path string, content []byte, perm fs.FileMode) error {
	temporary := path + "." + unique() + ".tmp"
	defer os.Remove(temporary)
	if err := durable.Create(temporary, content, perm); err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(temporary, perm), os.Rename(temporary, path)); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}
