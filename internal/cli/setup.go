package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/cli/draft"
	"github.com/countersign-gate/countersign/internal/cli/setup"
	"github.com/countersign-gate/countersign/internal/config"
)

// A setupRun is one run of setup. Each step is passed over if an earlier run has done it.
type setupRun struct {
	*invocation
	home      setup.Home
	bridgeKey string
	port      uint16
	file      *clientfile.File
}

func setupCommand() *cobra.Command {
	var s setupRun
	cmd := command("setup [CLIENT_FILE]", "Put the servers of a .mcp.json behind a new gate, step by step", 0, 1, func(c *invocation, args []string) error {
		if s.invocation = c; c.json {
			return usagef("setup asks questions and prints no data, so it takes no --json")
		}
		if s.port == 0 {
			return usagef("--port: the client must know it beforehand, so it cannot be 0")
		}
		if err := cmp.Or(s.place(), s.readClientFile(args)); err != nil {
			return err
		}
		return s.run()
	})
	cmd.Flags().StringVar((*string)(&s.home), "dir", "", "the `folder` for the gate's configuration, data and secrets (default: countersign/gate among your settings)")
	cmd.Flags().StringVar(&s.bridgeKey, "bridge-key", "", "the `file` for the key with which the client starts tasks (default: countersign/bridge.key among your settings)")
	cmd.Flags().Uint16Var(&s.port, "port", 8470, "the gate's port, on loopback")
	return cmd
}

func (s *setupRun) place() error {
	home, bridgeKey, err := setup.Defaults()
	if err != nil && (s.home == "" || s.bridgeKey == "") {
		return usagef("%w; give --dir and --bridge-key", err)
	}
	dir, err := filepath.Abs(string(cmp.Or(s.home, home)))
	bridgeKey, keyErr := filepath.Abs(cmp.Or(s.bridgeKey, bridgeKey))
	s.home, s.bridgeKey = setup.Home(dir), bridgeKey
	return errors.Join(err, keyErr)
}

func (s *setupRun) readClientFile(args []string) (err error) {
	if len(args) == 0 {
		args = slices.DeleteFunc(slices.Clone(clientfile.InProject), func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}
	if len(args) == 0 {
		return usagef("this folder has no %s; run setup in your project, or name your client's file", strings.Join(clientfile.InProject, " or "))
	}
	if len(args) > 1 {
		return usagef("this folder has %s; name the one that your client reads", strings.Join(args, " and "))
	}
	if s.file, err = clientfile.Read(args[0]); errors.Is(err, clientfile.ErrNoServers) {
		return fmt.Errorf("%w; for an OpenAPI file use `countersign config draft`", err)
	}
	return err
}

func (s *setupRun) run() error {
	record, err := s.home.Record()
	switch {
	case err != nil:
	case record == nil:
		if err = s.home.CheckUnused(); err == nil {
			record, err = s.interview()
		}
	case record.ClientFile != s.file.Path:
		err = fmt.Errorf("%s is the gate for %s; for another file choose another --dir and --port", s.home, record.ClientFile)
	default:
		s.note("Going on with %s.", s.home.Config())
	}
	if err != nil {
		return err
	}
	compiled, err := app.ReadConfig(s.home.Config())
	if err != nil {
		return fmt.Errorf("%s: %w\ncorrect it, and run setup again", s.home.Config(), err)
	}
	if app.CheckNew(s.home.Data()) == nil {
		made, err := s.makeGate(s.home.Config(), compiled, app.Options{Data: s.home.Data()}, endpoint{}, "")
		if err != nil {
			return fmt.Errorf("%w\nyour answers are kept; run setup again to go on", err)
		}
		s.sayMade(made)
	}
	if err := s.pointClient(record, compiled.Document.URL); err != nil {
		return err
	}
	s.sayUngated(record)
	s.sayNext(record, &compiled.Document)
	return nil
}

func (s *setupRun) pointClient(record *setup.Record, gateURL string) error {
	direct := slices.DeleteFunc(slices.Clone(record.Servers), func(name string) bool { return s.file.Find(name) == nil || s.file.Find(name).IsBridge() })
	if len(direct) == 0 {
		s.note("%s no longer starts the gated servers itself.", s.file.Path)
		return nil
	}
	program, err := os.Executable() // a client that is started from a desktop has a short PATH
	if err != nil {
		return err
	}
	bridge := clientfile.Bridge{
		Type: "stdio", Command: program, Args: []string{"connect", draft.Role}, Env: map[string]string{"COUNTERSIGN_URL": gateURL, "COUNTERSIGN_KEY": s.bridgeKey},
	}
	if yes, _ := s.promptYes(fmt.Sprintf("Back up %s, and put the gate there in place of %s?", s.file.Path, strings.Join(direct, ", "))); !yes { // no answer is a no
		s.say("%s is as it was, so its servers are not behind the gate. Run setup again, or replace them with this one yourself:", s.file.Path)
		return s.printJSON(map[string]clientfile.Bridge{"countersign": bridge})
	}
	backup, err := s.home.Point(s.file, direct, bridge)
	if err == nil {
		s.say("%s now leads to the gate. The old file, with its secrets, is %s.", s.file.Path, backup)
	}
	return err
}

func (s *setupRun) sayUngated(record *setup.Record) {
	var ungated []string
	for _, server := range s.file.Servers {
		if !server.IsBridge() && !server.Disabled && !slices.Contains(record.Servers, server.Name) {
			ungated = append(ungated, server.Name)
		}
	}
	if ungated != nil {
		s.say("Not behind the gate: %s. To add a server later, see \"Adding a server\" in docs/gating-tools.md.", strings.Join(ungated, ", "))
	}
}

func (s *setupRun) sayNext(record *setup.Record, doc *config.Document) {
	serve, sign := "countersign serve --data "+shellWord(s.home.Data())+listenFlag(doc.URL), "Sign held calls at "+doc.URL+"."
	if slices.ContainsFunc(slices.Collect(maps.Values(doc.People)), func(p config.PersonSpec) bool { return len(p.SSHKeys) > 0 }) {
		sign = "See what there is to sign: COUNTERSIGN_URL=" + doc.URL + " COUNTERSIGN_KEY=YOUR_KEY_FILE countersign pending"
	}
	steps := []string{"Start the gate, and leave it running: " + serve, "Restart your MCP client. " + sign}
	if places := slices.Concat(record.Variables, record.EnvFiles); len(places) > 0 {
		steps = append(steps, "The gate has its own copy of each secret. Clear these, where the agent can read them: "+strings.Join(places, ", "))
	}
	s.say("Next:")
	for i, step := range append(steps, "See what an agent with a shell could still reach: countersign doctor "+shellWord(s.home.Config())) {
		s.say("  %d. %s", i+1, step)
	}
}
