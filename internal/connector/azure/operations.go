package azure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/azureid"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/wire"
)

// An operation has a pure half, which makes a request's details, and a half that acts on them.
type operation struct {
	// needs lists the optional settings that it cannot do without.
	needs []string
	bind  func(*Settings, strict.Place, op.Tool) *op.Operation
	run   runner
}

type runner func(s *session, ctx context.Context, details jsontext.Value) op.Outcome

var (
	needsLogs      = []string{"endpoints.logs"}
	needsIncidents = []string{"subscription", "resource_group", "workspace_name", "endpoints.arm"}
	needsMachines  = slices.Concat(needsIncidents, []string{"endpoints.defender"})
)

var operations = map[string]operation{
	"sentinel_health":    {needsLogs, (*Settings).bindHealth, typed((*session).reportLogs)},
	"sentinel_audit":     {needsLogs, (*Settings).bindAudit, typed((*session).reportLogs)},
	"sentinel_incidents": {needsLogs, (*Settings).bindIncidents, typed((*session).reportLogs)},
	"query":              {needsLogs, (*Settings).bindQuery, typed((*session).reportLogs)},
	"defender_incidents": {[]string{"endpoints.graph", "endpoints.logs"}, (*Settings).bindDefenderIncidents, typed((*session).reportDefenderIncidents)},
	"health_advisories":  {[]string{"subscription", "endpoints.arm"}, (*Settings).bindAdvisories, typed((*session).reportAdvisories)},
	"incident_machines":  {needsIncidents, (*Settings).bindMachines, typed((*session).reportMachines)},
	"comment_incident":   {needsIncidents, (*Settings).bindComment, typed((*session).comment)},
	"close_incident":     {needsIncidents, (*Settings).bindClose, typed((*session).closeIncident)},
	"isolate_machine":    {needsMachines, (*Settings).bindIsolate, typed((*session).actOnMachine)},
	"release_machine":    {needsMachines, (*Settings).bindRelease, typed((*session).actOnMachine)},
}

func typed[Details any](run func(*session, context.Context, Details) op.Outcome) runner {
	return func(s *session, ctx context.Context, raw jsontext.Value) op.Outcome {
		var details Details
		if err := json.Unmarshal(raw, &details, json.RejectUnknownMembers(true)); err != nil {
			return connector.NotSent("%v", err)
		}
		return run(s, ctx, details)
	}
}

// preparing returns a Prepare whose details come from build, which may put the arguments into their normal spelling.
func preparing[Args, Details any](build func(*Args, op.Inputs) (Details, error)) func(jsontext.Value, op.Inputs) (*op.Request, error) {
	return func(raw jsontext.Value, in op.Inputs) (*op.Request, error) {
		var args Args
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		details, err := build(&args, in)
		if err != nil {
			return nil, err
		}
		return op.NewRequest(args, details)
	}
}

// Operations implements op.Settings.
func (*Settings) Operations() []string { return slices.Sorted(maps.Keys(operations)) }

// Bind implements op.Settings.
func (s *Settings) Bind(at strict.Place, tool op.Tool) *op.Operation {
	given := map[string]string{
		"subscription": s.Subscription, "resource_group": s.ResourceGroup, "workspace_name": s.WorkspaceName,
		"endpoints.logs": s.Endpoints.Logs, "endpoints.graph": s.Endpoints.Graph,
		"endpoints.arm": s.Endpoints.ARM, "endpoints.defender": s.Endpoints.Defender,
	}
	o := operations[tool.Operation]
	if missing := slices.DeleteFunc(slices.Clone(o.needs), func(key string) bool { return given[key] != "" }); len(missing) > 0 {
		at.At("use").Errorf("%s needs more settings; add %s to the connector", tool.Operation, strings.Join(missing, ", "))
	}
	bound := o.bind(s, at, tool)
	bound.BoundBy = "incident" // whatever takes no incident reads the whole workspace or subscription
	return bound
}

// Open implements connector.Opener.
func (s *Settings) Open(connector.Env) (connector.Connector, error) {
	identity, err := azureid.FromEnvironment(s.ClientID)
	if err != nil {
		return nil, fmt.Errorf("%w\nto try this without Azure, follow docs/soc.md, which has a stand-in", err)
	}
	shared, timeout := wire.New(maxHeaderBytes), time.Duration(s.Timeout)
	return connector.Func(func(ctx context.Context, order *state.Order) op.Outcome {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		one := &session{Endpoints: s.Endpoints, identity: identity, wire: shared, timeout: timeout, action: order.ID}
		return operations[order.Operation].run(one, ctx, order.Request.Details)
	}), nil
}
