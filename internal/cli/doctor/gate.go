package doctor

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/cli/setup"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/op"
)

func (e *exam) account() {
	current, err := user.Current()
	if err != nil {
		return // a container's account may have only its number
	}
	e.Account = current.Username
	groups, _ := current.GroupIds() // then there are none to name
	for _, id := range groups {
		if group, err := user.LookupGroupId(id); err == nil && slices.Contains([]string{"sudo", "wheel", "admin", "docker", "lxd", "Administrators"}, group.Name) {
			e.add(Note, "a powerful group", group.Name, "if it lets this account act as root with no password, every other check is void", "run the agent under an account outside it")
		}
	}
}

func (e *exam) data() {
	if e.Data == "" {
		e.Data = e.home.Data()
		if _, err := os.Stat(e.Data); errors.Is(err, fs.ErrNotExist) && !e.Elsewhere {
			e.add(Unknown, "the gate's data", e.Data, "it is not beside the configuration", "name it with --data; or pass --elsewhere if it is not on this machine")
			return
		}
	}
	e.SameAccount = mayChangeMode(e.Data)
	e.unreadable("the gate's keys", filepath.Join(e.Data, "keys.json"))
	for _, name := range []string{"ledger.db", "ledger.db-wal"} {
		if _, err := os.Stat(filepath.Join(e.Data, name)); err == nil { // a log on PostgreSQL has neither
			e.unreadable("the gate's log", filepath.Join(e.Data, name))
		}
	}
	e.unwritable("the gate's data", e.Data, gatesOwn)
}

// anchor fails too for a folder that the gate has yet to make, if this account could make it first.
func (e *exam) anchor() {
	const what, remedy = "the gate's anchor", "with its checkpoints gone, a log that was rolled back would pass; let only the gate's account change it"
	path := datadir.Anchor(e.Data, e.Anchor)
	switch _, err := os.Stat(path); {
	case !errors.Is(err, fs.ErrNotExist) || e.Elsewhere:
		e.private = append(e.private, path)
		e.unwritable(what, path, remedy)
	case mayWrite(setup.Nearest(path)) || mayChangeMode(setup.Nearest(path)):
		e.add(Open, what, path, "it is not there yet, and this account can make it", remedy)
	case e.Anchor != "": // it may be misspelt
		e.unwritable(what, path, remedy)
	default:
		e.add(Closed, what, path, "it is not there yet, and this account cannot make it", "")
	}
}

func (e *exam) unset(what, name string) {
	if os.Getenv(name) != "" {
		e.add(Open, what, "$"+name, "it is in this account's environment", "set it only where the gate runs, and take it out of shell profiles and the client's settings")
	} else {
		e.add(Closed, what, "$"+name, "it is not in this environment", "")
	}
}

func (e *exam) secrets() {
	for name, spec := range e.sortedConnectors {
		e.secretsIn("a secret of "+name, "", spec.Settings)
	}
	channels, _ := op.Encode(e.doc.Notify) // it has been stored as JSON
	e.secretsIn("a secret of notify", "", channels)
	for _, name := range e.record.Variables {
		e.unset("a secret that setup copied", name)
	}
	for _, name := range []string{"COUNTERSIGN_SEED", "COUNTERSIGN_DATABASE", "COUNTERSIGN_SESSION"} {
		if os.Getenv(name) != "" {
			e.unset("a secret of the gate or a person", name)
		}
	}
}

// secretsIn finds references by their form, so that a new kind of connector is covered too.
func (e *exam) secretsIn(what, key string, raw jsontext.Value) {
	var secret op.Secret
	if json.Unmarshal(raw, &secret, json.RejectUnknownMembers(true)) != nil || secret == (op.Secret{}) {
		for _, m := range contract.Members(raw) {
			e.secretsIn(what, m.Name, m.Value)
		}
		return
	}
	if secret.File != "" {
		e.unreadable(what, secret.File)
	} else {
		e.unset(what, secret.Env)
	}
	if key != secret.Env && key == strings.ToUpper(key) && os.Getenv(key) != "" { // the variable that an MCP server knows it by
		e.unset(what, key)
	}
}

func (e *exam) sortedConnectors(yield func(string, config.ConnectorSpec) bool) {
	for _, name := range slices.Sorted(maps.Keys(e.doc.Connectors)) {
		if !yield(name, e.doc.Connectors[name]) {
			return
		}
	}
}

// launchers take code or settings from the folder in which they start.
var launchers = strings.Fields("npx npm pnpm pnpx yarn bun bunx deno uv uvx pipx poetry python python3 go cargo dotnet")

func (e *exam) connectors() {
	const runsAsGate = "the gate runs it, with the gate's access; install it where only root or the gate's account can write, and name it by its full path"
	for name, spec := range e.sortedConnectors {
		var s struct {
			Outbox     string   `json:"outbox"`
			Staging    string   `json:"staging"`
			Statements string   `json:"statements"`
			Command    []string `json:"command"`
			Dir        string   `json:"dir"`
		}
		_ = json.Unmarshal(spec.Settings, &s) // a connector that means something else by these keys has none of them
		for _, folder := range [][2]string{{"outbox", s.Outbox}, {"staging folder", s.Staging}, {"statements folder", s.Statements}} {
			if folder[1] != "" {
				e.unwritable("the "+folder[0]+" of "+name, folder[1], "a file there is believed; let only the gate's account and the bank's uploader change it")
			}
		}
		if len(s.Command) == 0 || e.Elsewhere && setup.Nearest(s.Dir) != s.Dir {
			continue
		}
		if program := s.Command[0]; filepath.Base(program) != program {
			e.unwritable("the command of "+name, setup.PathOf(s.Dir, program), runsAsGate)
		} else if found, err := exec.LookPath(program); err == nil {
			e.unwritable("the command of "+name+", on this account's PATH", found, runsAsGate)
		} else {
			e.add(Unknown, "the command of "+name, program, "it is not on this account's PATH", "name it by its full path")
		}
		if slices.Contains(launchers, strings.TrimSuffix(filepath.Base(s.Command[0]), filepath.Ext(s.Command[0]))) {
			e.unwritable("the folder in which "+name+" starts", s.Dir, filepath.Base(s.Command[0])+" takes code and settings from there; give the connector a dir that this account cannot change")
		}
		for _, argument := range s.Command[1:] {
			e.argument(name, setup.PathOf(s.Dir, argument), runsAsGate)
		}
	}
}

var scripts = strings.Fields(".js .mjs .cjs .ts .py .rb .sh .ps1 .jar .dll .php")

func (e *exam) argument(connector, path, remedy string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.IsDir() && (slices.Contains(scripts, filepath.Ext(path)) || info.Mode()&0o111 != 0):
		e.unwritable("the script of "+connector, path, remedy)
	case info.IsDir():
		if i := slices.IndexFunc(e.private, func(private string) bool { return setup.Holds(path, private) }); i >= 0 {
			e.add(Open, "a folder given to "+connector, path, "the server has the gate's access, and its tools can reach "+e.private[i], "give it a folder that holds none of the gate's files")
		}
	}
}
