package gate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/state"
)

// comparePinsEvery is for the upstreams that do not say when their tools change.
const comparePinsEvery = time.Minute

// A pinWatch is the comparing of one connector's pins with its upstream.
type pinWatch struct {
	under *config.Config
	due   time.Time
	// result has room for that of the comparison under way, and is nil if there is none.
	result  chan error
	failure string
}

// keepComparingPins connects to each upstream that defines its own tools, and tells the operator of each quarantine.
func (g *Gate) keepComparingPins() {
	watches, quarantined := map[string]*pinWatch{}, map[string]bool{}
	for ok := true; ok; ok = g.pause() {
		inForce := g.View().Config
		pinned := map[string][]*config.Tool{}
		for _, name := range slices.Sorted(maps.Keys(inForce.Tools)) {
			if tool := inForce.Tools[name]; tool.Operation.Pinned != nil {
				pinned[tool.Connector] = append(pinned[tool.Connector], tool)
			}
		}
		for name, tools := range pinned {
			upstream := g.watcher(tools[0])
			if upstream == nil {
				continue
			}
			if watches[name] == nil {
				watches[name] = new(pinWatch)
			}
			g.compareIfDue(watches[name], upstream, inForce, tools)
			for _, tool := range tools {
				reason := upstream.Quarantine(tool)
				if reason != nil && !quarantined[tool.Name] {
					g.options.Log.Warn(reason.Message)
				}
				quarantined[tool.Name] = reason != nil
			}
		}
	}
}

func (g *Gate) compareIfDue(w *pinWatch, upstream connector.Watcher, inForce *config.Config, tools []*config.Tool) {
	select {
	case err := <-w.result:
		if w.result = nil; err == nil {
			w.failure = ""
		} else if err.Error() != w.failure {
			w.failure = err.Error()
			g.options.Log.Error("an MCP server is not available; its calls fail until it is", "connector", tools[0].Connector, "error", err)
		}
	default:
	}
	if w.result == nil && (w.under != inForce || !g.Now().Before(w.due)) {
		result := make(chan error, 1)
		w.under, w.due, w.result = inForce, g.Now().Add(comparePinsEvery), result
		g.background.Go(func() { result <- upstream.Compare(g.stopping, tools...) })
	}
}

// watcher returns nil for a connector that cannot be opened, which the sweep reports.
func (g *Gate) watcher(tool *config.Tool) connector.Watcher {
	c, err := g.connector(tool.Connector, tool.SettingsKey, tool.Settings)
	if upstream, watches := c.(connector.Watcher); err == nil && watches {
		return upstream
	}
	return nil
}

// quarantine says why a call should be denied before anyone is asked to sign it. The connector checks again when it sends.
func (g *Gate) quarantine(ctx context.Context, call *state.Call) *action.Reason {
	view := g.View()
	tool := view.Config.Tools[call.Tool]
	if tool == nil || tool.Operation.Pinned == nil {
		return nil
	}
	upstream := g.watcher(tool)
	if upstream == nil || upstream.Quarantine(tool) == nil {
		return nil
	}
	who, err := g.Admit(context.WithoutCancel(ctx), call.Caller)
	if err != nil || !view.Permits(who, tool) {
		return nil //nolint:nilerr // it is denied in the usual words, which do not say that the tool exists
	}
	// The retry of a call must get that one's answer.
	if used, err := g.ledger.Claim(context.WithoutCancel(ctx), view.RetryKey(who, call.IdempotencyKey)); used != nil || err != nil {
		return nil //nolint:nilerr // the connector refuses it all the same
	}
	_ = upstream.Compare(ctx, tool) // without an answer in time, what was last heard stands
	return upstream.Quarantine(tool)
}
