package relay

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/connector/evm"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Relay is one rail's connectors to chains. Those on one chain share a journal, since they may share a key.
type Relay struct {
	dir      string
	mu       sync.Mutex
	journals map[uint64]*journal
}

// New returns the relay of the rail that has this data folder.
func New(data string) *Relay { return &Relay{dir: data, journals: map[uint64]*journal{}} }

// OpenVault implements evm.Relay.
func (r *Relay) OpenVault(settings *evm.Vault, env connector.Env) (connector.Connector, error) {
	v := &vault{settings: settings}
	var err error
	v.sender, err = r.sender(&settings.Chain, env, v.plan)
	return v, err
}

// OpenRegistry implements evm.Relay.
func (r *Relay) OpenRegistry(settings *evm.Registry, env connector.Env) (connector.Connector, error) {
	g := &registry{settings: settings}
	var err error
	g.sender, err = r.sender(&settings.Chain, env, g.plan)
	return g, err
}

// A planner works out an order's call and its probe, or refuses it.
type planner func(*reading, *state.Order) (*evm.Record, error)

// A sender is what both connectors have in common: it takes each call to a final block, once.
type sender struct {
	*node
	journal *journal
	now     func() time.Time
	planner planner
}

func (r *Relay) sender(chain *evm.Chain, env connector.Env, plan planner) (*sender, error) {
	n, err := dial(chain)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.journals[n.chainID] == nil {
		if r.journals[n.chainID], err = openJournal(filepath.Join(r.dir, fmt.Sprint("chain-", chain.ChainID))); err != nil {
			return nil, err
		}
	}
	return &sender{n, r.journals[n.chainID], env.Now, plan}, nil
}

// Capacity implements connector.Connector.
func (*sender) Capacity() int { return 1 }

// Stage implements connector.Connector. While the node is down or gas cannot be paid for, the action stays
// approved, so a freeze or a removed payee still stops it.
func (s *sender) Stage(permits []*state.Permit) (*connector.Envelope, error) {
	order, err := permits[0].Spend()
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	record, err := s.planner(s.read(ctx), order)
	if err == nil {
		err = s.canPayFor(ctx, record)
	}
	if refused(err) {
		record = &evm.Record{Refusal: err.Error()}
	} else if err != nil {
		return nil, fmt.Errorf("%w; %w", s.hide(err), connector.ErrLater)
	}
	record.Action, record.ChainID, record.Expires = order.Signed.SignedAs(), s.chainID, lastExpiry(order.Signed)
	envelope := s.envelope(record)
	envelope.Record, err = op.Encode(record)
	return envelope, err
}

// canPayFor shows the node only a call that its contract guards. Any other may hold a claim, which works for whoever has it, and is not on record yet.
func (s *sender) canPayFor(ctx context.Context, record *evm.Record) (err error) {
	gas := uint64(usualGas)
	if record.Guarded {
		gas, err = s.gasFor(ctx, record.Call)
	}
	if refused(err) {
		return nil // Send tells a no from what has been done already
	}
	if err == nil {
		_, err = s.afford(ctx, gas)
	}
	return err
}

func lastExpiry(a *state.Action) (expires int64) {
	for _, e := range a.Entries {
		if signed := e.Facts.Signed; signed != nil {
			if statement, err := signature.ParseStatement(signed.Statement); err == nil {
				expires = max(expires, statement.Expires)
			}
		}
	}
	return expires
}

// Lookup implements connector.Connector. The journal has whatever was signed, so sending again signs nothing twice.
func (s *sender) Lookup(stored jsontext.Value) *connector.Envelope {
	var record evm.Record
	if json.Unmarshal(stored, &record) != nil || record.ChainID != s.chainID {
		return nil
	}
	return s.envelope(&record)
}

func (s *sender) envelope(record *evm.Record) *connector.Envelope {
	return &connector.Envelope{Send: func(ctx context.Context) op.Outcome {
		if record.Refusal != "" {
			return connector.NotSent("nothing was sent: %s", record.Refusal)
		}
		s.journal.Lock()
		defer s.journal.Unlock()
		outcome, err := s.pursue(ctx, record)
		if err != nil {
			return op.Outcome{State: action.Submitted, Message: "the rail goes on trying: " + s.hide(err).Error()}
		}
		return outcome
	}}
}
