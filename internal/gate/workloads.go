package gate

import (
	"slices"

	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/state"
)

// EasyAuth reports whether the operator has said that App Service authenticates every request.
func (g *Gate) EasyAuth() bool { return g.options.EasyAuth }

// Federate returns the workload that an outside issuer's token speaks for.
func (g *Gate) Federate(token string) (entry.Caller, error) {
	// Another issuer's times are compared with the clock, not with the log's time.
	return g.enrolled(g.federation.Verify(g.View().Config, token, g.options.Now()))
}

// Principal returns the workload that EasyAuth's header names, if that header is to be believed.
func (g *Gate) Principal(header string) (entry.Caller, error) {
	if !g.options.EasyAuth {
		return entry.Caller{}, federation.ErrNoPrincipal
	}
	return g.enrolled(federation.FromEasyAuth(g.View().Config, header))
}

// enrolled makes a stranger of a revoked identity. Its platform would give it tokens for ever, and each attempt would cost disk.
func (g *Gate) enrolled(caller entry.Caller, err error) (entry.Caller, error) {
	if err != nil {
		return entry.Caller{}, err
	}
	if _, reason := g.View().Admit(caller, nil, g.Now()); reason != nil {
		return entry.Caller{}, reason
	}
	return caller, nil
}

// RoleOf returns the role that a workload asked for, or else its only one, or else "".
func (g *Gate) RoleOf(caller entry.Caller, asked string) string {
	if roles := g.View().RolesOf(caller.Name); asked == "" && len(roles) == 1 {
		return roles[0]
	}
	return asked
}

type standingKey struct {
	caller entry.Caller
	role   string
}

// AsAgent returns the task under which a federated workload calls tools with its own
// token, as a Logic App does, and starts one if need be. Any other caller is returned as it is.
func (g *Gate) AsAgent(caller entry.Caller, role string) (entry.Caller, error) {
	if !config.IsFederated(caller.Key) {
		return caller, nil
	}
	role = g.RoleOf(caller, role)
	key, view := standingKey{caller, role}, g.View()
	if known, ok := g.standing.Load(key); ok && view.HasTimeLeft(known.(*state.Task), g.Now()) && slices.Contains(view.RolesOf(caller.Name), role) {
		return entry.Caller{Task: known.(*state.Task).Task}, nil
	}
	start := state.Start{Caller: caller, Role: role, Entropy: entropy()}
	task, err := do(g, func(s *state.State) (*state.Task, error) { return s.StandingTask(start) })
	if err != nil {
		return caller, err
	}
	g.standing.Store(key, task)
	return entry.Caller{Task: task.Task}, nil
}
