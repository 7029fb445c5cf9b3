package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/cli/clientfile"
	"github.com/countersign-gate/countersign/internal/cli/draft"
	"github.com/countersign-gate/countersign/internal/cli/setup"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
)

// interview asks everything before it writes anything.
func (s *setupRun) interview() (*setup.Record, error) {
	d := draft.New()
	d.URL = fmt.Sprint("http://localhost:", s.port)
	s.note("This puts the servers of %s behind a gate in %s.", s.file.Path, s.home)
	if err := s.askWhoSigns(d); err != nil {
		return nil, err
	}
	record := &setup.Record{ClientFile: s.file.Path}
	for _, server := range s.file.Servers {
		gated, err := s.askAbout(d, server)
		if err != nil {
			return nil, err
		}
		if gated {
			record.Servers = append(record.Servers, server.Name)
		}
		if path := s.file.EnvPath(server); gated && path != "" {
			record.EnvFiles = append(record.EnvFiles, path)
		}
	}
	if record.Servers == nil {
		return nil, errors.New("no server is to be gated, so nothing was written")
	}
	var err error
	if d.WorkloadKey, err = setup.BridgeKey(s.bridgeKey); err != nil {
		return nil, err
	}
	if _, err := d.Compile(); err != nil {
		return nil, fmt.Errorf("no gate would load this configuration: %w", err)
	}
	if err := s.home.Save(d, record); err != nil {
		return nil, err
	}
	s.say("Wrote %s, with %s. Their secrets are in %s.", s.home.Config(), op.Count(len(d.Tools()), "tool", "tools"), s.home.Secrets())
	return record, nil
}

var personName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

func (s *setupRun) askWhoSigns(d *draft.Draft) error {
	err := s.prompt("Who signs? Give a short name ["+d.Person+"]:", func(name string) error {
		if name = cmp.Or(name, d.Person); !personName.MatchString(name) || name == draft.Workload {
			return fmt.Errorf("write one word of letters and digits, like jane; %s is taken", draft.Workload)
		}
		d.Person = name
		return nil
	})
	if err != nil {
		return err
	}
	return s.prompt("With which key? Press Enter for a passkey, or name the .pub file of a hardware SSH key:", func(path string) error {
		if path == "" {
			return nil
		}
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			home, _ := os.UserHomeDir() // without one the file is not found
			path = home + "/" + rest
		}
		var key signature.SSHKey
		if _, line, err := clientfile.ReadText(path); err != nil || key.UnmarshalText(line) != nil {
			return errors.New("that is not the .pub file of an SSH key; `ssh-keygen -t ed25519-sk` makes one")
		}
		if !key.Hardware() {
			if yes, err := s.promptYes("That key is a file, and an agent that reads it can sign for you. Use it all the same?"); !yes {
				return cmp.Or(err, errors.New("then choose another"))
			}
		}
		d.Keys = config.PersonSpec{SSHKeys: []signature.SSHKey{key}, SoftwareKeys: !key.Hardware()}
		return nil
	})
}

func (s *setupRun) askAbout(d *draft.Draft, server *clientfile.Server) (gated bool, err error) {
	s.note("")
	stays := func(why error) (bool, error) {
		s.note("%s stays as it is: %v", server.Name, why)
		d.LeaveOut(server.Name, why)
		return false, nil
	}
	if err := draft.Unfit(server); err != nil {
		return stays(err)
	}
	if yes, err := s.promptYes(fmt.Sprintf("Gate %s? To list its tools, setup will now %s.", server.Name, server.Launch())); !yes {
		return false, err
	}
	for _, name := range s.file.Missing(server) {
		if s.file.Supplied[name], err = s.promptHidden(fmt.Sprintf("The value of %s:", name)); err != nil {
			return false, err
		}
	}
	if missing := s.file.Missing(server); missing != nil {
		return stays(fmt.Errorf("it needs %s", strings.Join(missing, ", ")))
	}
	// It would run with the gate's access, and its tools would hand the agent the gate's keys.
	for _, argument := range server.Args {
		folder := setup.PathOf(s.file.InProject(s.file.Expand(server.Dir, nil).Text), s.file.Expand(string(argument), nil).Text)
		if argument != "" && setup.Holds(folder, string(s.home)) {
			return stays(fmt.Errorf("it is given %s, which holds the gate's folder; give it less, or run setup with a --dir outside that", folder))
		}
	}
	connector, err := d.AddServer(s, s.file, server)
	if err != nil {
		return stays(err)
	}
	known := len(d.LeftOut)
	d.Finish()
	for _, why := range d.LeftOut[known:] {
		s.note("Left out %s", why)
	}
	s.note("Say what each of its %s does. Enter: a person signs each call. r: it only reads. v: what it does can be undone. o: omit it.", op.Count(len(connector.Tools), "tool", "tools"))
	for _, tool := range slices.Clone(connector.Tools) {
		if err := s.askEffect(d, connector, tool); err != nil {
			return false, err
		}
	}
	if d.Finish(); len(connector.Tools) == 0 {
		return stays(errors.New("none of its tools is left"))
	}
	return true, nil
}

func (s *setupRun) askEffect(d *draft.Draft, connector *draft.Connector, tool *draft.Tool) error {
	s.note("  %s: %q", tool.Name, draft.OneLine(tool.Summary, 110))
	suggested := map[action.Effect]string{action.Read: "r", action.Irreversible: "Enter"}[tool.Suggested]
	return s.prompt(fmt.Sprintf("    Suggested: %s, since %s. [Enter/r/v/o]", suggested, tool.Because), func(answer string) error {
		switch strings.ToLower(answer) {
		case "":
		case "r", "read":
			tool.Effect = action.Read
		case "v", "reversible":
			tool.Effect = action.Reversible
		case "o", "omit":
			connector.Tools = slices.DeleteFunc(connector.Tools, func(t *draft.Tool) bool { return t == tool })
			d.LeaveOut(tool.Name, errors.New("it was omitted in setup"))
		default:
			return errors.New("press Enter, or answer r, v or o")
		}
		return nil
	})
}
