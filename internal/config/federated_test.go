package config_test

import (
	"strings"
	"testing"
)

func TestFederationMistakes(t *testing.T) {
	const (
		entra = `entra: { tenant: t1, audience: "api://gate", client_id: c1, object_id: o1 }`
		oidc  = `oidc: { issuer: "https://id.example", audience: gate, subject: job }`
		pep   = `pep: { agentName: a, toolName: t, operation: o, workspace: w, queryId: q }`
	)
	workload := func(spec, from, to, at, says string) mistake {
		return mistake{"workloads:", "workloads:\n  app: { " + strings.Replace(spec, from, to, 1) + " }", at, says}
	}
	for name, m := range map[string]mistake{
		"any tenant":           workload(entra, "t1", "Common", "tenant:", "as a GUID"),
		"a tenant's domain":    workload(entra, "t1", "acme.example", "tenant:", "as a GUID"),
		"a path in an id":      workload(entra, "t1", "t1/x", "tenant:", "as a GUID"),
		"no object":            workload(entra, ", object_id: o1", "", "entra:", "object_id"),
		"an empty audience":    workload(entra, "api://gate", "api://", "audience:", "app registration"),
		"a plain authority":    workload(entra, "o1", `o1, authority: "http://id.example"`, "authority:", "use https"),
		"a client secret":      workload(entra, "o1", "o1, client_secret: x", "client_secret:", "unknown key"),
		"one identity twice":   workload(entra, "o1 }", "O1 } }\n  app2: { "+strings.Replace(entra, "t1", "t2", 1), "entra: { tenant: t2", "listed for app already"),
		"a plain issuer":       workload(oidc, "https", "http", "issuer:", "use https"),
		"plain keys":           workload(oidc, "job", `job, keys: "http://id.example/keys"`, "keys: \"http", "use https"),
		"no audience":          workload(oidc, "audience: gate, ", "", "oidc:", "name the audience"),
		"no subject":           workload(oidc, ", subject: job", "", "oidc:", "exact sub"),
		"pep with arguments":   {"inbox.read", "inbox.read, " + pep, "pep:", "carries no arguments"},
		"pep with a signature": {"inbox.list", "inbox.list, effect: irreversible, " + pep, "pep:", "waits for no signature"},
		"pep lacking a name":   {"inbox.list", "inbox.list, " + strings.Replace(pep, ", queryId: q", "", 1), "pep:", "queryId: required"},
		"one pep twice":        {"\ntools:", "\ntools:\n  a: { use: inbox.list, " + pep + " }\n  b: {  " + pep + ", use: inbox.list }", pep + ", use", "the tool a has the same values"},
	} {
		t.Run(name, func(t *testing.T) { wantProblems(t, m) })
	}
}
