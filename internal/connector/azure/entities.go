package azure

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/strict"
)

// A host is a machine that an incident names. Machine is empty unless Defender for Endpoint knows it.
type host struct {
	Machine  string `json:"machine,omitzero"`
	HostName string `json:"host_name"`
	Domain   string `json:"domain,omitzero"`
}

type entityList struct {
	Entities []struct {
		Kind       string `json:"kind"`
		Properties struct {
			HostName       string `json:"hostName"`
			DNSDomain      string `json:"dnsDomain"`
			AdditionalData struct {
				DeviceID string `json:"MdatpDeviceId"`
			} `json:"additionalData"`
		} `json:"properties"`
	} `json:"entities"`
	Counts []struct {
		Kind  string `json:"entityKind"`
		Count int    `json:"count"`
	} `json:"metaData"`
}

func (s *Settings) bindMachines(at strict.Place, tool op.Tool) *op.Operation {
	at.At("with").Decode(tool.With, &struct{}{})
	return &op.Operation{
		Description: "List the machines that a Sentinel incident names." + untrusted,
		Effect:      action.Read,
		Input:       jsontext.Value(`{"type":"object","required":["incident"],"properties":{` + incidentProperty + `}}`),
		Prepare:     preparing(func(args *incidentArgs, _ op.Inputs) (incidentRef, error) { return s.incidentRef(args.Incident), nil }),
	}
}

func (s *session) reportMachines(ctx context.Context, ref incidentRef) op.Outcome {
	hosts, all, err := s.hostsOf(ctx, ref)
	if err != nil {
		return failed(err)
	}
	r := newReport(extent{Rows: mostRows}, "A host without a machine id is not known to Defender for Endpoint, and cannot be isolated.")
	if !all {
		r.lacks("Sentinel gave only some of the incident's hosts")
	}
	for _, h := range hosts {
		if !r.addStruct(h) {
			break
		}
	}
	return r.outcome()
}

// hostsOf reads an incident's own entities, and reports whether Sentinel gave all of its hosts.
func (s *session) hostsOf(ctx context.Context, ref incidentRef) (hosts []host, all bool, err error) {
	incident, err := s.locate(ctx, ref)
	if err != nil {
		return nil, false, err
	}
	r, err := s.read(ctx, call{to: s.arm(), method: http.MethodPost, url: incident + "/entities" + sentinelVersion})
	if err != nil {
		return nil, false, err
	}
	var list entityList
	if r.decode(&list) != nil || list.Entities == nil {
		return nil, false, r.unreadable()
	}
	for _, entity := range list.Entities {
		if p := entity.Properties; entity.Kind == "Host" {
			hosts = append(hosts, host{strings.ToLower(p.AdditionalData.DeviceID), p.HostName, p.DNSDomain})
		}
	}
	all = r.status == http.StatusOK
	for _, counted := range list.Counts {
		all = all && (counted.Kind != "Host" || counted.Count <= len(hosts))
	}
	return hosts, all, nil
}
