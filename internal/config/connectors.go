package config

import (
	"slices"
	"strings"

	"github.com/countersign-gate/countersign/internal/builtin"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/origin"
	"github.com/countersign-gate/countersign/internal/strict"
)

// SettingsKey identifies a connector as it is set up, across changes of configuration.
func (c *Config) SettingsKey(connector string) string {
	spec := c.Document.Connectors[connector]
	return connector + " " + spec.Type + " " + spec.Rail + " " + string(spec.Settings)
}

func (c *compiler) connectors() {
	c.Connectors[builtin.Name] = &builtin.Settings{Lists: c.doc.Lists}
	for name, spec := range sorted(c.doc.Connectors) {
		at := c.root.At("connectors", name)
		checkName(at, name)
		if name == builtin.Name {
			at.Errorf("this name is taken by the built-in connector; choose another")
			continue
		}
		newSettings, known := c.kinds[spec.Type]
		if !known {
			at.At("type").Errorf("%q is not a type of connector; %s", spec.Type, choices(c.kinds))
			continue
		}
		settings := newSettings()
		at.Decode(spec.Settings, settings)
		settings.Resolve(at, c.dir)
		funded, movesMoney := settings.(op.Funded)
		c.checkLists(at, spec.OnList)
		checkLimits(at, spec.Limits, settings)
		if movesMoney {
			c.checkPaymentGuards(at, spec, funded.PayeeArgument())
		}
		if _, railed := settings.(op.Railed); spec.Rail != "" {
			spec.Rail = railURL(at.At("rail"), spec.Rail, movesMoney || railed)
		} else if railed {
			at.At("rail").Errorf("only countersign-rail speaks to a chain; add its URL, like rail: http://localhost:8471")
		}
		if !at.Failed() {
			var err error
			if spec.Settings, err = op.Encode(settings); err != nil {
				at.Errorf("%v", err)
			}
		}
		c.Connectors[name], c.doc.Connectors[name] = settings, spec
	}
}

func railURL(at strict.Place, text string, movesMoney bool) string {
	u, err := origin.Parse(strings.TrimSuffix(text, "/"))
	switch {
	case !movesMoney:
		at.Errorf("only a payment connector, or one for a chain, can stand behind a rail")
	case err != nil:
		at.Errorf("%v", err)
	case u.Path != "":
		at.Errorf("the rail needs a host or port of its own; remove the path")
	default:
		return strings.ToLower(u.String())
	}
	return text
}

func (c *compiler) checkPaymentGuards(at strict.Place, spec ConnectorSpec, payee string) {
	if list, listed := spec.OnList[payee]; !listed {
		at.At("on_list").Errorf("a payment connector needs a list of payees; add on_list: { %s: payees }", payee)
	} else if c.doc.Lists[list].Key != payee {
		at.At("on_list", payee).Errorf("the list %s must have key: %s", list, payee)
	}
	overall := func(l op.Limit) bool { return !l.Total.IsZero() && l.By == "" }
	if !slices.ContainsFunc(spec.Limits, overall) && !at.At("limits").Failed() {
		at.At("limits").Errorf("a payment connector needs a total limit over all payees, like { total: 50000.00 EUR, per: 24h }")
	}
}

func (c *compiler) checkLists(at strict.Place, onList map[string]string) {
	for argument, list := range sorted(onList) {
		if _, known := c.doc.Lists[list]; !known {
			at.At("on_list", argument).Errorf("no list is named %q; %s", list, choices(c.doc.Lists))
		}
	}
}

// checkGuardsApply refuses a connector's on_list that names an argument which
// none of its tools has, since a misspelt name would guard nothing.
func (c *compiler) checkGuardsApply() {
	for name, spec := range sorted(c.doc.Connectors) {
		for argument := range sorted(spec.OnList) {
			used, guarded := false, false
			for _, tool := range c.Tools {
				if tool.Connector == name {
					used, guarded = true, guarded || tool.Contract.Declares(argument)
				}
			}
			if used && !guarded && !c.root.At("tools").Failed() {
				c.root.At("connectors", name, "on_list", argument).Errorf("no tool of this connector has an argument of this name")
			}
		}
	}
}
