package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/cli/memory"
)

const defaultURL = "http://localhost:8470"

func gateURL() string { return cmp.Or(os.Getenv("COUNTERSIGN_URL"), defaultURL) }

// checkGateURL is for a command that makes its clients later.
func checkGateURL() error {
	if _, err := client.WithToken(gateURL(), ""); err != nil {
		return usagef("COUNTERSIGN_URL: %w", err)
	}
	return nil
}

// withKey adapts a command that a person or workload runs.
func withKey(run func(c *invocation, gate *client.Client, args []string) error) func(*invocation, []string) error {
	return func(c *invocation, args []string) error {
		path := os.Getenv("COUNTERSIGN_KEY")
		if session := strings.TrimSpace(os.Getenv("COUNTERSIGN_SESSION")); path == "" && session != "" {
			gate, err := client.WithToken(gateURL(), session)
			if err != nil {
				return usagef("COUNTERSIGN_URL: %w", err)
			}
			return run(c, c.remembering(gate), args)
		}
		if path == "" {
			return usagef("set COUNTERSIGN_KEY to your SSH key file; this command is for people and workloads\n" +
				"with only a passkey, use the console, or set COUNTERSIGN_SESSION to the token from its People page")
		}
		key, err := client.KeyFile(path)
		if err != nil {
			return usagef("COUNTERSIGN_KEY: %w", err)
		}
		gate, err := client.WithKey(gateURL(), key)
		if err != nil {
			return usagef("COUNTERSIGN_URL: %w", err)
		}
		return run(c, c.remembering(gate), args)
	}
}

func (c *invocation) remembering(gate *client.Client) *client.Client {
	gate.Memory = &memory.Gate{URL: gateURL(), Kinds: app.Kinds, Note: c.note}
	return gate
}

// withToken adapts a command that an agent runs.
func withToken(run func(c *invocation, gate *client.Client, args []string) error) func(*invocation, []string) error {
	return func(c *invocation, args []string) error {
		token := strings.TrimSpace(os.Getenv("COUNTERSIGN_TOKEN"))
		if token == "" {
			return usagef("set COUNTERSIGN_TOKEN to what `countersign task start ROLE` prints; this command is for agents")
		}
		gate, err := client.WithToken(gateURL(), token)
		if err != nil {
			return usagef("COUNTERSIGN_URL: %w", err)
		}
		return run(c, gate, args)
	}
}

// withKeyOrToken adapts a command that an agent may run too. A key or a session comes first.
func withKeyOrToken(asHolder, asAgent func(c *invocation, gate *client.Client, args []string) error) func(*invocation, []string) error {
	return func(c *invocation, args []string) error {
		if os.Getenv("COUNTERSIGN_KEY")+os.Getenv("COUNTERSIGN_SESSION") == "" && os.Getenv("COUNTERSIGN_TOKEN") != "" {
			return withToken(asAgent)(c, args)
		}
		return withKey(asHolder)(c, args)
	}
}
