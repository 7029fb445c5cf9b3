package gate

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/notify"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// connectors opens each set-up of a connector once. A request goes through the
// settings that it was decided under, even if the configuration has changed since.
type connectors struct {
	opening sync.Mutex
	open    sync.Map
}

var errElsewhere = errors.New("it is not this rail's to open")

func (g *Gate) connector(name, key string, settings op.Settings) (connector.Connector, error) {
	opener, outside := settings.(connector.Opener)
	if !outside {
		return connector.Func(g.findOnList), nil // the only one of the gate's own operations that is sent
	}
	if c, ok := g.connectors.open.Load(key); ok {
		return c.(connector.Connector), nil
	}
	g.connectors.opening.Lock()
	defer g.connectors.opening.Unlock()
	if c, ok := g.connectors.open.Load(key); ok {
		return c.(connector.Connector), nil
	}
	view := g.View()
	env := connector.Env{Now: g.Now, Standing: g.standingOf, Documents: g.options.Documents, MakeFolder: g.folders.make, Change: g.change}
	_, pays := settings.(op.Funded)
	switch rail := view.Config.Document.Connectors[name].Rail; {
	case pays && view.Config.SettingsKey(name) != key: // so it is not known who should open it
		return nil, fmt.Errorf("its settings have just changed: %w", connector.ErrLater)
	case view.IsRail() && rail != view.Founded.Follows.URL:
		return nil, errElsewhere
	case !view.IsRail() && rail != "":
		opener, env.Vouch = g.options.Rail(rail), g.vouch
	}
	c, err := opener.Open(env)
	if err == nil {
		g.connectors.open.Store(key, c)
	}
	return c, err
}

// closeConnectors closes those that the configuration no longer has; with none, all.
func (g *Gate) closeConnectors(inForce *config.Config) {
	kept := map[string]bool{}
	if inForce != nil {
		for name := range inForce.Connectors {
			kept[inForce.SettingsKey(name)] = true
		}
	}
	for key, c := range g.connectors.open.Range {
		if closer, ok := c.(io.Closer); !kept[key.(string)] && ok {
			g.connectors.open.Delete(key)
			if err := closer.Close(); err != nil {
				g.options.Log.Warn("a connector did not close cleanly", "error", err)
			}
		}
	}
}

// named returns a connector of the configuration in force.
func (g *Gate) named(name string) (connector.Connector, error) {
	inForce := g.View().Config
	settings := inForce.Connectors[name]
	if settings == nil {
		return nil, fmt.Errorf("the configuration no longer has the connector %q", name)
	}
	c, err := g.connector(name, inForce.SettingsKey(name), settings)
	if err != nil {
		return nil, fmt.Errorf("connector %s: %w", name, err)
	}
	return c, nil
}

// tryOutside opens every connector and reads every channel's secrets.
func (g *Gate) tryOutside(c *config.Config) error {
	err := notify.Check(c.Document.Notify, connector.Reveal)
	for _, name := range slices.Sorted(maps.Keys(c.Connectors)) {
		if _, failure := g.named(name); !errors.Is(failure, errElsewhere) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// stage hands permits, all for one connector, to that connector.
func (g *Gate) stage(permits ...*state.Permit) (*connector.Envelope, error) {
	tool := permits[0].Tool()
	c, err := g.connector(tool.Connector, tool.SettingsKey, tool.Settings)
	if err != nil {
		return nil, fmt.Errorf("connector %s: %w", tool.Connector, err)
	}
	return c.Stage(permits)
}
