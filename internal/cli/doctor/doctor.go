// Package doctor finds the ways round a gate that are open to the account which
// runs it. It tries each access, changes nothing, and prints no secret.
package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/cli/setup"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/contract"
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
