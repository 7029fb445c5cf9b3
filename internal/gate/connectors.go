package gate

import (
	"errors"
	"fmt"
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

func (g *Gate) connector(key string, settings op.Settings) (connector.Connector, error) {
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
	c, err := opener.Open(connector.Env{Now: g.Now, PaymentState: g.paymentState})
	if err == nil {
		g.connectors.open.Store(key, c)
	}
	return c, err
}

// named returns a connector of the configuration in force.
func (g *Gate) named(name string) (connector.Connector, error) {
	inForce := g.View().Config
	settings := inForce.Connectors[name]
	if settings == nil {
		return nil, fmt.Errorf("the configuration no longer has the connector %q", name)
	}
	c, err := g.connector(inForce.SettingsKey(name), settings)
	if err != nil {
		return nil, fmt.Errorf("connector %s: %w", name, err)
	}
	return c, nil
}

// tryOutside opens every connector and reads every channel's secrets.
func (g *Gate) tryOutside(c *config.Config) error {
	err := notify.Check(c.Document.Notify, connector.Reveal)
	for _, name := range slices.Sorted(maps.Keys(c.Connectors)) {
		_, failure := g.named(name)
		err = errors.Join(err, failure)
	}
	return err
}

// stage hands permits, all for one connector, to that connector.
func (g *Gate) stage(permits ...*state.Permit) (*connector.Envelope, error) {
	tool := permits[0].Tool()
	c, err := g.connector(tool.SettingsKey, tool.Settings)
	if err != nil {
		return nil, fmt.Errorf("connector %s: %w", tool.Connector, err)
	}
	return c.Stage(permits)
}
