// Package app wires a gate together. It is the only place that knows every connector.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/clock"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/connector/rail"
	"github.com/countersign-gate/countersign/internal/datadir"
	"github.com/countersign-gate/countersign/internal/document"
	"github.com/countersign-gate/countersign/internal/failpoint"
	"github.com/countersign-gate/countersign/internal/gate"
	"github.com/countersign-gate/countersign/internal/ledger"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/server"
	"github.com/countersign-gate/countersign/internal/server/door"
	"github.com/countersign-gate/countersign/internal/server/port"
	"github.com/countersign-gate/countersign/internal/strict"
)

// ReadConfig compiles a configuration file. For tools that it does not pin, it asks their MCP servers.
func ReadConfig(path string) (*config.Config, error) {
	return readConfig(path, func(_ string, upstream op.Catalog) (map[string]jsontext.Value, error) {
		return upstream.Definitions(context.Background())
	})
}

func readConfig(path string, pins config.Pins) (*config.Config, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return config.ParseWith(source, dir, Kinds, pins)
}

// An App is a gate that is ready to be served.
type App struct {
	Gate       *gate.Gate
	Handler    http.Handler
	configFile string
	documents  *document.Reader
	unlock     func() error
}

// Open opens a gate that Init made.
func Open(ctx context.Context, o Options) (_ *App, err error) {
	if o.EasyAuth && !strings.EqualFold(os.Getenv("WEBSITE_AUTH_ENABLED"), "true") {
		return nil, errors.New("EasyAuth's header is unsigned, and the platform does not say that EasyAuth is on (WEBSITE_AUTH_ENABLED); turn it on, or drop --easyauth")
	}
	k, err := o.readKeys()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(manifestPath(o.Data)); err == nil && o.Data != "" {
		return nil, fmt.Errorf("%s is a backup, and serving it could pay twice; run `countersign restore %[1]s --data NEW_DIR`", o.Data)
	}
	a := &App{configFile: k.ConfigFile, documents: document.NewReader(document.UserCache())}
	if a.unlock, err = o.lock(); err != nil {
		return nil, err
	}
	// Read again under the lock, since whoever held it may have rotated them.
	if k, err = o.readKeys(); err != nil {
		return nil, errors.Join(err, a.unlock())
	}
	makeHeadroom()
	var guarded *clock.Clock
	if o.Now == nil {
		if o.Wall == nil {
			o.Wall = failpoint.Now
		}
		guarded = clock.New(o.Wall)
		o.Now = guarded.Now
	}
	ring := k.Ring(o.Data)
	l, err := ledger.Open(ctx, o.database(), o.ledger(ring))
	if errors.Is(err, ledger.ErrNoLog) {
		err = fmt.Errorf("%s has a gate's keys, but its log is missing. If the gate was made with --database, give the same URL; "+
			"otherwise restore the log from a backup. A missing log is never replaced by a new one: %w", cmp.Or(o.Data, "the environment"), err)
	} else if err != nil && o.Seed != "" {
		err = fmt.Errorf("with the keys from COUNTERSIGN_SEED: %w", err)
	}
	if err != nil {
		return nil, errors.Join(err, a.unlock())
	}
	options := gate.Options{Now: o.Now, Clock: guarded, AcceptDate: o.AcceptDate, Log: cmp.Or(o.Log, slog.Default()), EasyAuth: o.EasyAuth, Keys: ring, MovedAt: k.MovedAt, Anchor: datadir.Anchor(o.Data, o.Anchor), Documents: a.documents, Rail: rail.At, AroundSend: door.AroundSend}
	if a.Gate, err = gate.New(l, options); err != nil {
		return nil, errors.Join(err, l.Close(), a.unlock())
	}
	a.Handler = server.Handler(a.Gate, port.Plain(options.Log))
	return a, nil
}

// Unapplied says how the file that the gate was made from differs from the configuration in force.
func (a *App) Unapplied() (warnings []string) {
	edited, err := readConfig(a.configFile, a.Gate.View().Config.Pins)
	if problems, mistaken := errors.AsType[strict.Problems](err); mistaken {
		if config.OnlyUnpinned(problems) {
			return []string{a.configFile + " has tools that were never applied; see `countersign apply`"}
		}
		return []string{a.configFile + " has edits that were never applied, and mistakes; see `countersign check`"}
	}
	if err != nil {
		return nil // the gate needs no file, so one that has gone is no news
	}
	if changes := op.Differences(a.Gate.View().Config.Stored, edited.Stored); changes != nil {
		warnings = append(warnings, a.configFile+" differs from the configuration in force, which is the one in the log. These edits are not applied until `countersign apply`:")
		for _, change := range changes {
			warnings = append(warnings, "  "+op.Abbreviate(change, 200))
		}
	}
	return warnings
}

// Close stops the gate. Stop serving its Handler first.
func (a *App) Close() error { return errors.Join(a.Gate.Close(), a.documents.Close(), a.unlock()) }
