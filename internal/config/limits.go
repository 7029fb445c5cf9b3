package config

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// What a limit can be counted by, beside an argument.
const (
	BySupplier = "supplier"
	ByTask     = "task"
)

// A Limit is an op.Limit together with whose spending it measures.
type Limit struct {
	op.Limit
	// Scope is a funding account, a connector or a tool.
	Scope string
}

// AccountScope is the Scope of everything that is paid from one account.
func AccountScope(account string) string { return "account " + account }

func checkLimits(at strict.Place, limits []op.Limit, settings op.Settings) {
	funded, movesMoney := settings.(op.Funded)
	for i, l := range limits {
		at := at.At("limits").Item(i)
		each, total, count := !l.Each.IsZero(), !l.Total.IsZero(), l.Count > 0
		switch {
		case at.Failed():
		case each == (total || count) || total && count:
			at.Errorf("a limit has exactly one of each, total and count")
		case !count && !movesMoney:
			at.Errorf("each and total are for what moves money; use count")
		case !count && !slices.Contains(funded.Currencies(), l.Each.Currency()+l.Total.Currency()):
			at.Errorf("nothing is paid in this currency here, so the limit would cap nothing; %s", strict.Choices(funded.Currencies()))
		case l.Each.HasDust() || l.Total.HasDust():
			at.Errorf("a limit counts in millionths of a token; write at most 6 decimals")
		case each && (l.Per != 0 || l.By != ""):
			at.Errorf("each caps a single payment, and takes no per or by; use total for a sum")
		case !each && l.Per == 0:
			at.Errorf("name the rolling window, like per: 24h")
		}
	}
}

// limitsOf gathers every limit that binds a tool. All connectors on one funding
// account share their limits, so that a second connector is no way round the first.
func (c *compiler) limitsOf(tool *Tool, own []op.Limit) (limits []Limit) {
	add := func(at strict.Place, scope string, specs []op.Limit) {
		for i, spec := range specs {
			if !countable(tool, spec.By) {
				at.At("limits").Item(i).At("by").Errorf("the tool %s cannot be counted by %q; use task, a required argument, or supplier for payments", tool.Name, spec.By)
			}
			limits = append(limits, Limit{spec, scope})
		}
	}
	for name, spec := range sorted(c.doc.Connectors) {
		at := c.root.At("connectors", name)
		if funded, ok := c.Connectors[name].(op.Funded); ok && funded.Account() == tool.Account && tool.Account != "" {
			add(at, AccountScope(tool.Account), spec.Limits)
		} else if name == tool.Connector && !ok {
			add(at, "connector "+name, spec.Limits)
		}
	}
	add(c.root.At("tools", tool.Name), "tool "+tool.Name, own)
	return limits
}

func countable(tool *Tool, by string) bool {
	return by == "" || by == ByTask || by == BySupplier && tool.Account != "" || tool.Contract.Requires(by)
}
