package azure

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
	"github.com/countersign-gate/countersign/internal/wire"
)

const machineInput = `{"type":"object","required":["incident","machine","host_name"],"properties":{` + incidentProperty + `,
	"machine":{"type":"string","pattern":"^[0-9A-Fa-f]{40}$","description":"The machine's id in Defender for Endpoint. The incident must name it."},
	"host_name":{"type":"string","minLength":1,"maxLength":255,"description":"Its name, for the signer to read. It must be the one that the incident gives."}}}`

var (
	isolationTypes = []string{"Full", "Selective", "UnManagedDevice"}
	// pollWaits is how long a queued machine action is watched.
	pollWaits = []time.Duration{time.Second / 4, time.Second / 2, time.Second, 2 * time.Second}
)

type machineArgs struct {
	Incident incidentNumber `json:"incident"`
	Machine  string         `json:"machine"`
	HostName string         `json:"host_name"`
}

type machineDetails struct {
	Do        string      `json:"do"`
	Isolation string      `json:"isolation,omitzero"`
	HostName  string      `json:"host_name"`
	Machine   string      `json:"machine"`
	In        incidentRef `json:",embed"`
	URL       string      `json:"url"`
}

type machineBody struct {
	Comment   string `json:"Comment"`
	Isolation string `json:"IsolationType,omitzero"`
}

// A machineAction is Defender's record of a request, and the result of ours.
type machineAction struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Status   string `json:"status"`
	Machine  string `json:"machineId"`
	Computer string `json:"computerDnsName,omitzero"`
}

func (s *Settings) bindIsolate(at strict.Place, tool op.Tool) *op.Operation {
	with := struct {
		Isolation string `json:"isolation"`
	}{isolationTypes[0]}
	at.At("with").Decode(tool.With, &with)
	if !slices.Contains(isolationTypes, with.Isolation) {
		at.At("with", "isolation").Errorf("%s", strict.Choices(isolationTypes))
	}
	return s.machineOperation("Cut a machine that an incident names off from the network.", "isolate", with.Isolation)
}

func (s *Settings) bindRelease(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return s.machineOperation("Release a machine that an incident names from isolation.", "unisolate", "")
}

func (s *Settings) machineOperation(description, verb, isolation string) *op.Operation {
	return &op.Operation{
		Description: description + " The state submitted means queued, not done.",
		Effect:      action.Irreversible, Input: jsontext.Value(machineInput),
		Prepare: preparing(func(args *machineArgs, _ op.Inputs) (machineDetails, error) {
			args.Machine, args.HostName = strings.ToLower(args.Machine), strings.ToLower(args.HostName)
			return machineDetails{
				Do: verb, Isolation: isolation, HostName: args.HostName, Machine: args.Machine,
				In: s.incidentRef(args.Incident), URL: s.Endpoints.Defender + "/api/machines/" + args.Machine + "/" + verb,
			}, nil
		}),
	}
}

func (s *session) actOnMachine(ctx context.Context, d machineDetails) op.Outcome {
	if err := s.confirmMachine(ctx, d); err != nil {
		return unchanged(err)
	}
	body := machineBody{fmt.Sprintf("Sentinel incident %d, %s", d.In.Number, s.mark()), d.Isolation}
	return s.write(ctx, call{to: s.defender(), method: http.MethodPost, url: d.URL, body: body}, func(r *reply) op.Outcome {
		var queued machineAction
		if r.decode(&queued) != nil || !guid.MatchString(queued.ID) {
			return unknown(r.unreadable())
		}
		return s.watch(ctx, queued)
	})
}

func (s *session) confirmMachine(ctx context.Context, d machineDetails) error {
	hosts, all, err := s.hostsOf(ctx, d.In)
	if err != nil {
		return err
	}
	hosts = slices.DeleteFunc(hosts, func(h host) bool { return h.Machine != d.Machine })
	named := func(h host) bool { return strings.ToLower(h.HostName) == d.HostName }
	switch {
	case len(hosts) == 0 && !all:
		return fmt.Errorf("only some of the hosts of incident %d could be read, and that machine is not among them; a person must check", d.In.Number)
	case len(hosts) == 0:
		return fmt.Errorf("incident %d does not name that machine; choose one of its own", d.In.Number)
	case !slices.ContainsFunc(hosts, named):
		return fmt.Errorf("that machine is %.64q, not %.64q; ask again with the right pair", hosts[0].HostName, d.HostName)
	}
	return nil
}

// watch follows a machine action for a few seconds. A machine that is offline can take days.
func (s *session) watch(ctx context.Context, m machineAction) op.Outcome {
	var trouble error
	for _, wait := range pollWaits {
		if m.state() != action.Submitted || trouble != nil || !wire.Pause(ctx, wait) {
			break
		}
		m, trouble = s.poll(ctx, m)
	}
	outcome := connector.Succeeded(m)
	switch outcome.State = m.state(); outcome.State {
	case action.Failed:
		outcome.Message = fmt.Sprintf("machine action %s ended as %s; look in Defender's Action center", m.ID, m.Status)
	case action.Submitted:
		outcome.Message = fmt.Sprintf("Defender has queued machine action %s and has not said that it is done; look in its Action center", m.ID)
	}
	if trouble != nil {
		outcome.Warnings = []string{"its status could not be read: " + trouble.Error()}
	}
	return outcome
}

// poll returns the last known state along with any error.
func (s *session) poll(ctx context.Context, last machineAction) (machineAction, error) {
	r, err := s.read(ctx, call{to: s.defender(), method: http.MethodGet, url: s.Defender + "/api/machineactions/" + last.ID})
	if err != nil {
		return last, err
	}
	var now machineAction
	if r.decode(&now) != nil || now.ID != last.ID {
		return last, r.unreadable()
	}
	return now, nil
}

func (m machineAction) state() action.State {
	switch m.Status {
	case "Succeeded":
		return action.Succeeded
	case "Failed", "TimeOut", "Cancelled", "Canceled":
		return action.Failed
	}
	return action.Submitted
}
