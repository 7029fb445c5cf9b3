package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/config"
)

// longestName leaves room for the prefix that a client adds, under the 60 or 64 characters that clients allow.
const longestName = 40

var (
	portable  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	word      = regexp.MustCompile(`[A-Za-z0-9]+`)
)

func words(name string) []string {
	return word.FindAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4")), -1)
}

func snake(name string) string { return strings.Join(words(name), "_") }

// fit returns a portable name that is free. One that is cut or taken ends in a hash of what it
// stands for, so that it does not pass to another tool in a later draft.
func fit(name, kind, identity string, taken func(string) bool) string {
	if !portable.MatchString(name) {
		if name = snake(name); !portable.MatchString(name) {
			name = strings.TrimSuffix(kind+"_"+name, "_")
		}
	}
	for stem := name; len(name) > longestName || taken(name); identity += "'" {
		sum := action.Sum([]byte(identity))
		name = fmt.Sprintf("%s_%x", strings.TrimRight(stem[:min(len(stem), longestName-5)], "_-"), sum[:2])
	}
	return name
}

func (d *Draft) newConnector(name string) *Connector {
	return &Connector{Name: fit(snake(name), "server", name, func(name string) bool {
		return name == builtin.Name || slices.ContainsFunc(d.Connectors, func(c *Connector) bool { return c.Name == name })
	})}
}

// add names a connector's tools. They keep their own names where they can, since prompts may use them.
func (d *Draft) add(c *Connector) {
	taken := map[string]bool{config.StatusTool: true}
	for _, t := range d.Tools() {
		taken[strings.ToLower(t.Name)] = true
	}
	isTaken := func(name string) bool { return taken[strings.ToLower(name)] }
	for _, t := range c.Tools {
		if isTaken(t.Name) {
			t.Name = c.Name + "_" + t.Name
		}
		t.Name = fit(t.Name, "tool", c.Name+" "+t.Upstream, isTaken)
		taken[strings.ToLower(t.Name)], t.spec.Use = true, c.Name+"."+t.operation
	}
	d.Connectors = append(d.Connectors, c)
}
