// Package mcp calls the tools of an MCP server, over stdio or streamable HTTP. It speaks the protocol itself,
// since the gate must keep every digit, know whether a call can have arrived, and never repeat one unasked.
package mcp

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// Settings configures an upstream: a Command to run, or a URL.
type Settings struct {
	Command []string `json:"command,omitempty"`
	// Env gives each of the child's variables as text, or as an op.Secret.
	Env map[string]jsontext.Value `json:"env,omitempty"`
	// PassEnv names the gate's own variables that the child gets too.
	PassEnv []string `json:"pass_env,omitzero"`
	Dir     string   `json:"dir,omitzero"`

	URL     string                `json:"url,omitzero"`
	Bearer  *op.Secret            `json:"bearer,omitzero"`
	Headers map[string]*op.Secret `json:"headers,omitempty"`
	OAuth   *credentials.OAuth    `json:"oauth,omitzero"`

	Timeout op.Duration `json:"timeout"`
}

// New returns the default settings.
func New() op.Settings { return &Settings{Timeout: op.Duration(time.Minute)} }

// Operations implements op.Settings. The upstream names them; see op.Catalog.
func (*Settings) Operations() []string { return nil }

func (s *Settings) credentials() credentials.Settings {
	return credentials.Settings{Bearer: s.Bearer, Headers: s.Headers, OAuth: s.OAuth}
}

// Resolve implements op.Settings.
func (s *Settings) Resolve(at strict.Place, dir string) {
	misplaced := func(owner string, given map[string]bool) {
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if given[key] {
				at.At(key).Errorf("this goes with %s; remove it", owner)
			}
		}
	}
	switch {
	case (len(s.Command) == 0) == (s.URL == ""):
		at.Errorf("give either a command, like [npx, -y, some-server], or a url")
	case s.URL == "":
		misplaced("url", map[string]bool{"bearer": s.Bearer != nil, "headers": s.Headers != nil, "oauth": s.OAuth != nil})
		s.resolveChild(at, dir)
	default:
		misplaced("command", map[string]bool{"env": s.Env != nil, "pass_env": s.PassEnv != nil, "dir": s.Dir != ""})
		if _, err := origin.Parse(s.URL); err != nil {
			at.At("url").Errorf("%v", err)
		}
		s.credentials().Resolve(at, dir)
	}
	if s.Timeout <= 0 || time.Duration(s.Timeout) > 10*time.Minute {
		at.At("timeout").Errorf("must be above zero and at most 10m")
	}
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	secretName   = regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|PASSWD|APIKEY|_KEY|_PAT)$`)
	// A URL with a password in it, such as a database's.
	secretValue = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
)

// LooksSecret reports whether a variable must be given by reference, to keep its value out of the log.
func LooksSecret(name, value string) bool {
	return secretName.MatchString(name) || secretValue.MatchString(value)
}

func (s *Settings) resolveChild(at strict.Place, dir string) {
	if program := s.Command[0]; program == "" || len(s.Command) == 1 && strings.Contains(program, " ") && !strings.HasPrefix(program, "/") {
		at.At("command").Errorf("no shell reads this; write the program and each argument as an item, like [npx, -y, some-server]")
	}
	for i, argument := range s.Command {
		if secretValue.MatchString(argument) {
			at.At("command").Item(i).Errorf("this has a password in it, which the log would keep; pass it under env, by reference")
		}
	}
	if s.Dir == "" {
		s.Dir = "."
	}
	op.ResolvePath(at.At("dir"), dir, &s.Dir)
	if s.PassEnv == nil {
		s.PassEnv = []string{"PATH", "HOME"} // what npx and uvx need to find their interpreter and their cache
	}
	for i, name := range s.PassEnv {
		if !variableName.MatchString(name) || LooksSecret(name, "") {
			at.At("pass_env").Item(i).Errorf("name a variable that is no secret; a secret goes under env, as NAME: {env: NAME}")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		s.Env[name] = resolveVariable(at.At("env", name), dir, name, s.Env[name])
	}
}

func resolveVariable(at strict.Place, dir, name string, given jsontext.Value) (resolved jsontext.Value) {
	var text string
	switch kind := given.Kind(); {
	case !variableName.MatchString(name):
		at.Errorf("a variable's name has letters, digits and underscores")
	case kind == '{':
		var secret op.Secret
		at.Decode(given, &secret)
		secret.Resolve(at, dir)
		resolved, _ = op.Encode(secret) // it is two strings
		return resolved
	case kind == '0' || kind == 't' || kind == 'f':
		text = string(given)
	case json.Unmarshal(given, &text) != nil:
		at.Errorf("write text, or a reference such as {env: NAME}")
	}
	if LooksSecret(name, text) || strings.HasPrefix(text, "${") {
		at.Errorf("%s", new(op.Secret).Expected())
	}
	resolved, _ = op.Encode(text) // it was valid JSON a moment ago
	return resolved
}
