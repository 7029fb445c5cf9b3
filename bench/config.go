package main

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/template"

	"golang.org/x/crypto/ssh"
)

const configFile = "gate.yaml"

//go:embed gate.yaml.tmpl
var configTemplate string

func (r *rig) writeConfig(controller ssh.PublicKey) error {
	for i := range r.size.tools - 1 { // pay is the last
		r.tools = append(r.tools, fmt.Sprintf("add_note_%d", i))
	}
	var config bytes.Buffer
	err := template.Must(template.New(configFile).Parse(configTemplate)).Execute(&config, struct {
		Key, Upstream string
		Tools         []string
	}{strings.TrimSpace(string(ssh.MarshalAuthorizedKey(controller))), r.upstream.address, r.tools})
	return errors.Join(err, os.WriteFile(r.path(configFile), config.Bytes(), 0o600), os.WriteFile(r.path("upstream.token"), []byte(rand.Text()), 0o600))
}
