package main

import (
	"fmt"
	"strings"

	"github.com/countersign-gate/countersign/internal/connector/azure/azuretest" //nolint:depguard // this program is the stand-in
	"github.com/countersign-gate/countersign/internal/identity/issuertest"       //nolint:depguard // as above
)

const (
	podAudience = "https://gate.acme.example"
	podSubject  = "system:serviceaccount:soc:responder"
	zeros       = "00000000-0000-0000-0000-00000000000"
)

// pointAt fills in the example. Every edit must apply, or the trial would dial a real address.
func pointAt(example, key string, cloud *azuretest.Cloud, issuer *issuertest.Issuer) (string, error) {
	for _, edit := range [][2]string{
		{"url: https://gate.acme.example", "url: http://localhost:8470"},
		{"lead: { ", fmt.Sprintf("lead: { software_keys: true, ssh_keys: [%q], ", key)},
		{"tenant: " + zeros + "1", "authority: " + issuer.URL + "\n      tenant: " + issuertest.Tenant},
		{zeros + "2", issuertest.GateApp},
		{zeros + "3", issuertest.ClientID},
		{zeros + "4", issuertest.ObjectID},
		{"https://oidc.cluster.example", issuer.URL},
		{"workspace: " + zeros + "5", "endpoints: " + cloud.Endpoints() + "\n    workspace: " + azuretest.Workspace},
		{zeros + "6", azuretest.Subscription},
	} {
		if strings.Count(example, edit[0]) != 1 {
			return "", fmt.Errorf("%q must stand in it once; start from the example, and leave its ids and addresses as they are", edit[0])
		}
		example = strings.Replace(example, edit[0], edit[1], 1)
	}
	return example, nil
}
