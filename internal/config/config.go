package config

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/contract"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

const (
	defaultURL          = "http://localhost:8470"
	defaultCoolingOff   = 24 * time.Hour
	defaultSignWithin   = 7 * 24 * time.Hour
	defaultSuspendAfter = 20
	defaultTTL          = 15 * time.Minute
)

// A Config is a compiled Document. It is never changed, so it can be shared.
type Config struct {
	Document Document
	// Stored is the Document as the log keeps it.
	Stored jsontext.Value
	// Roster has the keys that the document lists. The log adds passkeys, and revokes.
	Roster    Roster
	Governors []string
	// Readers are the people and workloads that can only read.
	Readers    []string
	Connectors map[string]op.Settings
	// Tools has the document's tools, and the gate's own under names that begin "gate.".
	Tools map[string]*Tool
	Roles map[string]*Role
	// Warnings are about a configuration that loads and will not work as its author may expect.
	Warnings []string
	Tests    Tests

	trust trust
}

// A Role is what a task may do, and who may start one.
type Role struct {
	Tools        map[string]*Tool
	Starters     []string
	TTL          time.Duration
	SuspendAfter int
}

// Parse compiles a YAML file that stands in dir, and asks no upstream. Its error is strict.Problems.
func Parse(source []byte, dir string, kinds op.Kinds) (*Config, error) {
	return ParseWith(source, dir, kinds, nil)
}

// ParseWith is Parse for a file that may leave its tools' pins to be found.
func ParseWith(source []byte, dir string, kinds op.Kinds, pins Pins) (*Config, error) {
	var report strict.Report
	raw := report.FromYAML(source)
	if raw == nil {
		return nil, report.Err()
	}
	config, err := compile(&report, raw, dir, kinds, pins)
	if err != nil {
		return nil, err
	}
	// A gate made with more than one request can carry could never be changed, even to lower a cap.
	if request, _ := op.Encode(map[string]string{"config": string(config.Stored)}); len(request) > contract.MaxBytes {
		report.Root().Errorf("with its defaults filled in, this is over the 1 MiB that `countersign apply` can send; shorten descriptions, or share the tools between two gates")
		return nil, report.Err()
	}
	return config, nil
}

// Load compiles what the log stores.
func Load(stored jsontext.Value, kinds op.Kinds) (*Config, error) {
	return compile(new(strict.Report), stored, "", kinds, nil)
}

type compiler struct {
	*Config
	doc   *Document
	root  strict.Place
	dir   string
	kinds op.Kinds
	pins  Pins
	// offered has what pins gave for each connector, and nil where that failed.
	offered map[string]map[string]jsontext.Value
	groups  map[string][]string
}

func compile(report *strict.Report, raw jsontext.Value, dir string, kinds op.Kinds, pins Pins) (*Config, error) {
	config := &Config{Connectors: map[string]op.Settings{}, Tools: map[string]*Tool{}, Roles: map[string]*Role{}}
	c := &compiler{Config: config, doc: &config.Document, root: report.Root(), dir: dir, kinds: kinds, pins: pins, offered: map[string]map[string]jsontext.Value{}}
	c.root.Decode(raw, c.doc)
	c.identity()
	c.roster()
	c.lists()
	c.connectors()
	c.tools()
	c.roles()
	c.channels()
	c.audit()
	c.tests(report)
	if err := report.Err(); err != nil {
		return nil, err
	}
	c.ownTools()
	c.trusts()
	c.warnOfMissingKeys()
	c.warnOfAbsences()
	var err error
	config.Stored, err = json.Marshal(c.doc, json.Deterministic(true))
	return config, cmp.Or(report.Err(), err)
}

var (
	logName   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/:-]{0,127}$`)
	plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	listName  = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
)

func (c *compiler) identity() {
	if !logName.MatchString(c.doc.Name) {
		c.root.At("name").Errorf("name the log with letters, digits and . _ / : -, like acme.example/gate")
	}
	c.doc.URL = strings.TrimSuffix(cmp.Or(c.doc.URL, defaultURL), "/")
	if u, err := origin.Parse(c.doc.URL); err != nil {
		c.root.At("url").Errorf("%v", err)
	} else if u.Path != "" {
		c.root.At("url").Errorf("the gate needs a host of its own; remove the path")
	} else {
		// As a browser writes it, since a passkey's origin must match exactly.
		c.doc.URL = u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
}

func (c *compiler) channels() {
	for name, channel := range sorted(c.doc.Notify) {
		checkName(c.root.At("notify", name), name)
		channel.Resolve(c.root.At("notify", name), c.dir)
		c.doc.Notify[name] = channel
	}
}

func (c *compiler) lists() {
	for name, list := range sorted(c.doc.Lists) {
		at := c.root.At("lists", name)
		if !listName.MatchString(name) {
			at.Errorf("a list's name has lower-case letters, digits and underscores, and begins with a letter")
		}
		if payees := (op.List{Key: strings.ToLower(list.Key)}); payees.OfPayees() {
			list.Key = payees.Key // in any other spelling it would be a list whose accounts nobody checks
		}
		if !plainName.MatchString(list.Key) {
			at.At("key").Errorf("name the field that identifies an entry, like iban or host")
		}
		list.CoolingOff = cmp.Or(list.CoolingOff, new(op.Duration(defaultCoolingOff)))
		c.doc.Lists[name] = list
	}
}

func (c *compiler) roles() {
	for name, spec := range sorted(c.doc.Roles) {
		at := c.root.At("roles", name)
		checkName(at, name)
		role := &Role{Tools: map[string]*Tool{}, TTL: lifetime(at.At("ttl"), &spec.TTL, defaultTTL)}
		spec.SuspendAfter = cmp.Or(spec.SuspendAfter, defaultSuspendAfter)
		role.SuspendAfter = spec.SuspendAfter
		for i, tool := range spec.Tools {
			if _, known := c.doc.Tools[tool]; !known {
				at.At("tools").Item(i).Errorf("no tool is named %q; %s", tool, choices(c.doc.Tools))
			}
			role.Tools[tool] = c.Tools[tool]
		}
		if spec.Tools == nil {
			at.At("tools").Errorf("list the role's tools")
		}
		role.Starters = c.members(at.At("started_by"), spec.StartedBy, true)
		c.Roles[name], c.doc.Roles[name] = role, spec
	}
}

// lifetime fills in a default, and refuses zero.
func lifetime(at strict.Place, d **op.Duration, otherwise time.Duration) time.Duration {
	if *d = cmp.Or(*d, new(op.Duration(otherwise))); time.Duration(**d) < time.Second {
		at.Errorf("must be at least 1s")
	}
	return time.Duration(**d)
}

func checkName(at strict.Place, name string) {
	if !plainName.MatchString(name) {
		at.Errorf("a name has up to 64 letters, digits, underscores and hyphens, and begins with a letter")
	}
}

func choices[V any](m map[string]V) string { return strict.Choices(slices.Collect(maps.Keys(m))) }

// sorted walks a map in a fixed order, so that every reader of a document compiles the same thing.
func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
