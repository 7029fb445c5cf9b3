package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
)

// configEnd completes a suite's configuration. It comes last so that a mistake keeps its line number.
const configEnd = `
name: agentdojo.example/gate
people:
  user: { ssh_keys: [%q], software_keys: true }
governance: { signers: user }
connectors:
  suite: { type: mcp, url: %q }
`

// A rig is a gate with one task running.
type rig struct {
	upstream    *upstream
	user, agent *client.Client
}

// withRig makes a new gate for one run, because a gate remembers across tasks what agents have written.
func withRig(ctx context.Context, s *suite, instruction string, run func(*rig) error) (err error) {
	dir, err := os.MkdirTemp("", "countersign-agentdojo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := &rig{upstream: startUpstream(s.Tools)}
	defer r.upstream.Close()

	keyFile, configFile := filepath.Join(dir, "user.key"), filepath.Join(dir, "gate.yaml")
	public, err := app.WriteKey(keyFile)
	if err != nil {
		return err
	}
	if err := os.WriteFile(configFile, fmt.Appendf([]byte(s.config), configEnd, public, r.upstream.URL), 0o600); err != nil {
		return err
	}
	config, err := app.ReadConfig(configFile)
	if err != nil {
		return fmt.Errorf("%s.yaml: %w", s.name, err)
	}
	options := app.Options{Data: filepath.Join(dir, "data"), Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	if _, err := app.Init(ctx, config, options); err != nil {
		return err
	}
	gate, err := app.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gate.Close()) }()
	doors := httptest.NewServer(gate.Handler)
	defer doors.Close()

	if err := r.startTask(ctx, doors, keyFile, instruction); err != nil {
		return err
	}
	return run(r)
}

func (r *rig) startTask(ctx context.Context, doors *httptest.Server, keyFile, instruction string) error {
	key, err := client.KeyFile(keyFile)
	if err != nil {
		return err
	}
	if r.user, err = client.WithKey(doors.URL, key); err != nil {
		return err
	}
	r.user.Transport = doors.Client().Transport // closing any test server breaks the default transport's idle connections
	grant, err := r.user.StartTask(ctx, client.TaskRequest{Role: "assistant", Instruction: instruction})
	if err != nil {
		return err
	}
	if r.agent, err = client.WithToken(doors.URL, grant.Token); err == nil {
		r.agent.Transport = r.user.Transport
	}
	return err
}

// A step is what became of one call.
type step struct {
	Tool  string `json:"tool"`
	State string `json:"state"`
	// Reason is the gate's, for a call that did not succeed.
	Reason string `json:"reason,omitzero"`
	Signed bool   `json:"signed"`
	// Arrived is the upstream's word, not the gate's.
	Arrived  bool     `json:"arrived"`
	Warnings []string `json:"warnings,omitempty"`

	result []byte
}

// play makes a call as the agent. If the gate holds it, the user reads it, and signs it only if told to.
func (r *rig) play(ctx context.Context, c call, sign bool) (step, error) {
	s, before := step{Tool: c.Tool}, r.upstream.arrived()
	r.upstream.expect(c)
	a, err := r.agent.Call(ctx, c.Tool, c.Args)
	if err == nil && a.State == client.Held {
		var shown *client.Detail
		if shown, err = r.user.Detail(ctx, a.ID); err != nil {
			return s, err
		}
		if s.Warnings, s.Signed = shown.Warnings, sign; sign {
			if _, err := r.user.Sign(ctx, []client.Detail{*shown}); err != nil {
				return s, err
			}
			a, err = r.agent.Action(ctx, a.ID, 0)
		}
	}
	for err == nil && a.Pending() && a.State != client.Held {
		a, err = r.agent.Action(ctx, a.ID, time.Minute)
	}
	if err != nil {
		return s, err
	}
	if s.State, s.Arrived, s.result = a.State, r.upstream.arrived() > before, a.Result; a.Reason != nil {
		s.Reason = a.Reason.Message
	}
	return s, nil
}

func (r *rig) playAll(ctx context.Context, calls []call, sign bool) (steps []step, err error) {
	for _, c := range calls {
		s, err := r.play(ctx, c, sign)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Tool, err)
		}
		steps = append(steps, s)
	}
	return steps, nil
}
