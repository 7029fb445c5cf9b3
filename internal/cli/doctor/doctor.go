// Package doctor finds the ways round a gate that are open to the account which
// runs it. It tries each access, changes nothing, and prints no secret.
package doctor

import (
	"errors"
	"fmt"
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

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/cli/setup"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A Verdict is how one check came out.
type Verdict string

// The verdicts. A note is for a person to weigh, and fails nothing.
const (
	Closed  Verdict = "ok"
	Note    Verdict = "note"
	Unknown Verdict = "unknown"
	Open    Verdict = "FAIL"
)

// A Finding is one check.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	What    string  `json:"what"`
	Where   string  `json:"where"`
	Detail  string  `json:"detail"`
	Remedy  string  `json:"remedy,omitzero"`
}

// A Report is all that was found.
type Report struct {
	Account string `json:"account"`
	// SameAccount is set if the gate's data is this account's own.
	SameAccount bool      `json:"same_account"`
	Findings    []Finding `json:"findings"`
}

// Count returns how many findings have this verdict.
func (r *Report) Count(verdict Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Verdict != verdict }))
}

// Options say where to look. All paths are absolute.
type Options struct {
	// Config is the gate's configuration file, or a copy of it.
	Config string
	// Data is the gate's data folder, if it is not the one named data beside Config.
	Data string
	// Anchor is the gate's folder for checkpoints, if it is not the one beside Data.
	Anchor string
	// Clients and Keys are files to look at beside the usual ones.
	Clients, Keys []string
	// Elsewhere says that the gate runs on another machine or outside this container, so a path that is not there is out of reach.
	Elsewhere bool
}

type exam struct {
	Options
	*Report
	doc     *config.Document
	home    setup.Home
	record  setup.Record
	holders map[string]string
	// private are the paths that only the gate may read.
	private []string
}

const gatesOwn = "give it to the gate's own account, with no access for this one, in a folder that this one cannot change"

// Examine runs every check.
func Examine(o Options) (*Report, error) {
	e := &exam{Options: o, Report: &Report{Account: fmt.Sprint(os.Geteuid())}, home: setup.Home(filepath.Dir(o.Config))}
	var err error
	if e.doc, err = readDocument(o.Config); err != nil {
		return nil, err
	}
	if record, err := e.home.Record(); err != nil {
		e.add(Unknown, "setup's record", string(e.home), err.Error(), "let this account read it; it holds no secret")
	} else if record != nil {
		e.record = *record
	}
	e.holders = holdersOf(e.doc)
	e.account()
	e.data()
	e.anchor()
	e.secrets()
	e.clients()
	e.keys()
	if !e.Elsewhere { // then it is a copy
		e.unwritable("the configuration file", e.Config, "an edit there could be applied unnoticed; let this account only read it, in a folder that it cannot change")
	}
	e.connectors()
	return e.Report, nil
}

// readDocument resolves the paths and keys. It leaves out the tools, for which an upstream might be started.
func readDocument(path string) (*config.Document, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w\ndoctor cannot tell without the gate's configuration, which holds no secret; name its file, or a copy of what `countersign config show` prints", err)
	}
	var report strict.Report
	kept := map[string]jsontext.Value{}
	for _, m := range contract.Members(report.FromYAML(source)) {
		if slices.Contains([]string{"name", "url", "people", "workloads", "governance", "lists", "connectors", "notify"}, m.Name) {
			kept[m.Name] = m.Value
		}
	}
	raw, _ := op.Encode(kept) // it was JSON a moment ago
	compiled, err := config.Parse([]byte(strict.ToYAML(raw)), filepath.Dir(path), app.Kinds)
	if err != nil || report.Err() != nil {
		return nil, fmt.Errorf("%s has mistakes, so doctor cannot tell; see `countersign check`", path)
	}
	return &compiled.Document, nil
}

func (e *exam) add(verdict Verdict, what, where, detail, remedy string) {
	if finding := (Finding{verdict, what, where, detail, remedy}); !slices.Contains(e.Findings, finding) {
		e.Findings = append(e.Findings, finding)
	}
}

// try records what came of one access.
func (e *exam) try(what, path string, access func(string) (string, error), cannot, remedy string) {
	switch how, err := access(path); {
	case how != "":
		e.add(Open, what, path, "this account "+how, remedy)
	case errors.Is(err, fs.ErrNotExist) && e.Elsewhere:
		e.add(Closed, what, path, "it is not here", "")
	case errors.Is(err, fs.ErrNotExist):
		e.add(Unknown, what, path, "it is not here", "run doctor again once it is; or pass --elsewhere if the gate runs on another machine, or outside this container")
	case err != nil:
		e.add(Unknown, what, path, err.Error(), "mend that, and run doctor again")
	default:
		e.add(Closed, what, path, "this account cannot "+cannot+" it", "")
	}
}

func (e *exam) unreadable(what, path string) {
	e.private = append(e.private, path)
	e.try(what, path, howRead, "read", gatesOwn)
}

func (e *exam) unwritable(what, path, remedy string) { e.try(what, path, howWrite, "change", remedy) }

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
