package invoices

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

type inbox struct {
	connector.Func
	dir     string
	env     connector.Env
	parsed  *lru.Cache[action.Hash, *invoice.Invoice]
	glanced *lru.Cache[version, glance]
	walked  atomic.Pointer[walk]
}

// Open implements connector.Opener.
func (s *Settings) Open(env connector.Env) (connector.Connector, error) {
	in := &inbox{dir: s.Dir, env: env}
	in.Func = in.do
	in.parsed, _ = lru.New[action.Hash, *invoice.Invoice](256) // fails only for a size below one
	in.glanced, _ = lru.New[version, glance](1 << 17)
	if err := env.MakeFolder(s.Dir, 0o750); err != nil {
		return nil, fmt.Errorf("dir: %w", err)
	}
	return in, nil
}

func cannotOpen(err error) error {
	return fmt.Errorf("the inbox cannot be opened: %w; the gate's operator must put back the folder that the connector's dir names", withoutPath(err))
}

func (in *inbox) do(ctx context.Context, order *state.Order) op.Outcome {
	root, err := os.OpenRoot(in.dir)
	if err != nil {
		return connector.NotSent("%v", cannotOpen(err))
	}
	defer root.Close()
	if order.Operation == "list" {
		var args listArgs
		if err := json.Unmarshal(order.Request.Details, &args); err != nil {
			return connector.NotSent("%v", err)
		}
		return in.list(ctx, root.FS(), args)
	}
	var details readDetails
	if err := json.Unmarshal(order.Request.Details, &details); err != nil {
		return connector.NotSent("%v", err)
	}
	return in.read(ctx, root.FS(), details)
}

func (in *inbox) read(ctx context.Context, folder fs.FS, asked readDetails) op.Outcome {
	var f file
	content, err := load(folder, asked.File)
	if err == nil {
		f, err = in.parse(ctx, content)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the inbox has no such file; name it as the list of invoices does, without the inbox's own folder")
	}
	if err != nil {
		return op.Outcome{State: action.Failed, Message: fmt.Sprintf("%q: %v", asked.File, err)}
	}
	result := struct {
		File             string      `json:"file"`
		SHA256           action.Hash `json:"sha256"`
		standing         `json:",embed"`
		*invoice.Invoice `json:",embed"`
		Hidden           []op.Hidden `json:"hidden,omitempty"`
	}{File: asked.File, SHA256: f.sum, Invoice: f.Invoice}
	if result.standing, err = in.standing(ctx, f.bill()); err != nil {
		return connector.NotSent("the invoice's state cannot be looked up; try again")
	}
	if asked.WithHidden {
		result.Hidden = f.hidden()
	}
	outcome := connector.Succeeded(result)
	outcome.Seen, outcome.Hidden = f.sightings(asked.File), f.hidden()
	return outcome
}
