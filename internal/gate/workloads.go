package gate

import (
	"maps"
	"slices"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/config"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/identity/federation"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
)

// EasyAuth reports whether the operator has said that App Service authenticates every request.
func (g *Gate) EasyAuth() bool { return g.options.EasyAuth }

// Federate returns the workload that an outside issuer's token speaks for.
func (g *Gate) Federate(token string) (entry.Caller, error) {
	// Another issuer's times are compared with the clock, not with the log's time.
	return g.federation.Verify(g.View().Config, token, g.options.Now())
}

// Principal returns the workload that EasyAuth's header names, if that header is to be believed.
func (g *Gate) Principal(header string) (entry.Caller, error) {
	if !g.options.EasyAuth {
		return entry.Caller{}, federation.ErrNoPrincipal
	}
	return federation.FromEasyAuth(g.View().Config, header)
}

// RolesOf returns the roles whose tasks a person or workload may start.
func (g *Gate) RolesOf(name string) []string {
	roles := g.View().Config.Roles
	return slices.DeleteFunc(slices.Sorted(maps.Keys(roles)), func(role string) bool { return !slices.Contains(roles[role].Starters, name) })
}

// RoleOf returns the role that a workload asked for, or its only one.
func (g *Gate) RoleOf(caller entry.Caller, asked string) (string, error) {
	switch roles := g.RolesOf(caller.Name); {
	case asked != "":
		return asked, nil
	case len(roles) == 1:
		return roles[0], nil
	default:
		return "", action.Because(action.NotPermitted, "name the role that %s acts in; %s", caller.Name, strict.Choices(roles))
	}
}

type standingKey struct {
	caller entry.Caller
	role   string
}

// AsAgent returns the task under which a federated workload calls tools with its own
// token, as a Logic App does, and starts one if need be. Any other caller is returned as it is.
func (g *Gate) AsAgent(caller entry.Caller, role string) (_ entry.Caller, err error) {
	if !config.IsFederated(caller.Key) {
		return caller, nil
	}
	if role, err = g.RoleOf(caller, role); err != nil {
		return caller, err
	}
	key := standingKey{caller, role}
	if known, ok := g.standing.Load(key); ok && g.View().HasTimeLeft(known.(*state.Task), g.now()) {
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
