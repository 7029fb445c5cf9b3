package doctor

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/sanitize"
)

const (
	clientsFile = "a client's file"
	removeIt    = "put the server behind the gate, take the secret out of this file, and replace it if an agent or a repository has seen it"
)

// clients looks for secrets in the files of MCP clients, and in the copies of those.
func (e *exam) clients() {
	here, _ := os.Getwd() // a folder that is not known holds no file
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	usual := []string{
		e.record.ClientFile, filepath.Join(home, ".claude.json"), filepath.Join(home, ".cursor", "mcp.json"),
		filepath.Join(settings, "Claude", "claude_desktop_config.json"), filepath.Join(settings, "Code", "User", "mcp.json"),
	}
	for _, name := range clientfile.InProject {
		usual = append(usual, filepath.Join(here, name))
	}
	for _, path := range e.Clients {
		e.clientFile(path, true)
	}
	for _, path := range slices.Concat(e.Clients, usual) {
		for _, beside := range filesIn(filepath.Dir(path)) {
			// Copies are named like mcp.json.bak, mcp.backup.json or "mcp copy.json".
			stem := strings.TrimSuffix(filepath.Base(path), ".json")
			if name := filepath.Base(beside); path != "" && strings.HasPrefix(name, stem) && strings.Contains(name, ".json") {
				e.clientFile(beside, beside == path)
			}
		}
	}
	for _, backup := range filesIn(e.home.Backups()) {
		e.private = append(e.private, backup)
		e.clientFile(backup, false)
	}
	for _, path := range e.record.EnvFiles {
		e.envFile(path)
	}
}

func (e *exam) clientFile(path string, inUse bool) {
	named := slices.Contains(e.Clients, path)
	if info, err := os.Stat(path); !named && (err != nil || !info.Mode().IsRegular()) {
		return
	}
	file, err := clientfile.Read(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		e.try(clientsFile, path, howRead, "read", gatesOwn)
		return
	case err != nil && (named || !errors.Is(err, clientfile.ErrNoServers)):
		e.add(Unknown, clientsFile, path, err.Error(), "correct or remove it")
		fallthrough
	case err != nil:
		return
	}
	var places []string
	for _, server := range slices.Concat(file.Servers, file.OfProjects) {
		if secrets := server.Secrets(); secrets != nil {
			places = append(places, server.Name+" ("+strings.Join(secrets, ", ")+")")
		}
		if server.Fault != nil {
			e.add(Unknown, clientsFile, path, server.Name+": "+server.Fault.Error(), "correct or remove it")
		}
		if server.IsBridge() {
			e.keyFile(file.InProject(file.Expand(string(server.Env["COUNTERSIGN_KEY"]), nil).Text))
		} else if inUse && !server.Disabled && !strings.HasPrefix(server.URL, e.doc.URL+"/") {
			e.add(Note, "a server outside the gate", path, "calls to "+server.Name+" do not pass the gate", "add it to the gate, or remove it")
			for _, name := range file.SecretVariables(server) {
				e.unset("a secret of "+server.Name, name)
			}
		}
		e.envFile(file.EnvPath(server))
	}
	if sanitize.HasCredential(file.Comments()) {
		places = append(places, "a comment")
	}
	switch {
	case places == nil:
		e.add(Closed, clientsFile, path, "no secret is written in it", "")
	case inUse:
		e.add(Open, clientsFile, path, "this account can read secrets in "+strings.Join(places, ", "), removeIt)
	default:
		e.add(Open, "a copy of a client's file", path, "this account can read secrets in "+strings.Join(places, ", "), "delete it once the gate works")
	}
}

func (e *exam) envFile(path string) {
	env, _ := clientfile.ReadEnv(path) // one that is gone, or out of reach, has none
	secrets := slices.DeleteFunc(slices.Sorted(maps.Keys(env)), func(name string) bool { return !clientfile.IsSecret(name, string(env[name])) })
	if len(secrets) > 0 {
		e.add(Open, "a server's envFile", path, "this account can read "+strings.Join(secrets, ", "), removeIt)
	}
}
