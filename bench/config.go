package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/template"

	"golang.org/x/crypto/ssh"
)

const configFile, keyFile = "gate.yaml", "controller.key"

//go:embed gate.yaml.tmpl
var configTemplate string

func (r *rig) writeKey() (ssh.Signer, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, err
	}
	key, err := ssh.NewSignerFromKey(private)
	return key, errors.Join(err, os.WriteFile(r.path(keyFile), pem.EncodeToMemory(block), 0o600))
}

// A variant is what one gate has and the others lack.
type variant struct {
	// Desk adds an inbox, and Traced adds to that a trusted field and a rule that asks.
	Desk, Traced bool
	// MCPServer is a program, and Rail a URL.
	MCPServer, Rail string
	// Remote adds as many tools again, of the upstream's MCP endpoint.
	Remote bool
	// OneWindow adds a limit that counts the calls of all tools together.
	OneWindow bool
	// replicas, if above zero, puts the log on PostgreSQL and serves it with that many processes.
	replicas int
	env      []string
}

func noteTool(i int) string { return fmt.Sprintf("add_note_%d", i) }

func (r *rig) writeConfig() error {
	r.tools = nil
	for i := range r.size.tools {
		r.tools = append(r.tools, noteTool(i))
	}
	var config bytes.Buffer
	err := template.Must(template.New(configFile).Parse(configTemplate)).Execute(&config, struct {
		variant
		URL, Key, Upstream string
		Tools              []string
	}{r.variant, consoleOrigin, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(r.key.PublicKey()))), r.upstream.address, r.tools})
	return errors.Join(err, os.WriteFile(r.path(configFile), config.Bytes(), 0o600), os.WriteFile(r.path("upstream.token"), []byte(rand.Text()), 0o600))
}
