//go:build e2e

package deploy_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

// These types have as much of NetworkPolicy as the example uses. Any other field fails the test.
type (
	policy struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   struct{ Name, Namespace string }
		Spec       struct {
			Pods            selector `yaml:"podSelector"`
			Types           []string `yaml:"policyTypes"`
			Ingress, Egress []rule
		}
	}
	rule struct {
		From, To []peer
		Ports    []port
	}
	port struct {
		Port     int
		Protocol string
	}
	peer struct {
		Namespaces *selector `yaml:"namespaceSelector"`
		Pods       *selector `yaml:"podSelector"`
		Block      *struct {
			CIDR   string
			Except []string
		} `yaml:"ipBlock"`
	}
	selector struct {
		Labels      map[string]string `yaml:"matchLabels"`
		Expressions []struct {
			Key, Operator string
			Values        []string
		} `yaml:"matchExpressions"`
	}
)

// A host is a pod, or else an address outside the cluster.
type host struct {
	namespace, address string
	labels             map[string]string
}

func pod(namespace, app string) host {
	return host{namespace: namespace, labels: map[string]string{"app": app, "k8s-app": app}}
}

func (s *selector) picks(labels map[string]string) bool {
	if s == nil {
		return true
	}
	for key, value := range s.Labels {
		if labels[key] != value {
			return false
		}
	}
	for _, e := range s.Expressions {
		if slices.Contains(e.Values, labels[e.Key]) != (e.Operator == "In") {
			return false
		}
	}
	return true
}

func (p peer) picks(own string, h host) bool {
	if within := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(h.address)) }; h.address != "" || p.Block != nil {
		return h.address != "" && p.Block != nil && within(p.Block.CIDR) && !slices.ContainsFunc(p.Block.Except, within)
	}
	return (p.Namespaces != nil || h.namespace == own) && p.Namespaces.picks(map[string]string{"kubernetes.io/metadata.name": h.namespace}) && p.Pods.picks(h.labels)
}

// lets reports whether one end allows a connection. A pod that no policy picks allows all, and so does an empty list in a rule.
func lets(policies []policy, direction string, own, other host, number int) bool {
	isolated := false
	for _, p := range policies {
		if p.Metadata.Namespace != own.namespace || !p.Spec.Pods.picks(own.labels) || !slices.Contains(p.Spec.Types, direction) {
			continue
		}
		isolated = true
		for _, r := range map[string][]rule{"Ingress": p.Spec.Ingress, "Egress": p.Spec.Egress}[direction] {
			peers := slices.Concat(r.From, r.To)
			if (len(peers) == 0 || slices.ContainsFunc(peers, func(p peer) bool { return p.picks(own.namespace, other) })) &&
				(len(r.Ports) == 0 || slices.ContainsFunc(r.Ports, func(p port) bool { return p.Port == number })) {
				return true
			}
		}
	}
	return !isolated
}

func TestAnAgentHasNoWayRoundTheGate(t *testing.T) {
	var policies []policy
	for document := range strings.SplitSeq(read(t, "kubernetes/network.yaml"), "\n---\n") {
		var p policy
		if err := yaml.UnmarshalWithOptions([]byte(document), &p, yaml.Strict()); err != nil {
			t.Fatal(err)
		}
		policies = append(policies, p)
	}
	hosts := map[string]host{
		"agent": pod("agents", "support"), "an agent labelled as the gate": pod("agents", "countersign"), "gate": pod("countersign", "countersign"),
		"init": pod("countersign", "countersign-init"), "model": pod("model", "model"), "dns": pod("kube-system", "kube-dns"),
		"ingress": pod("ingress", "proxy"), "prometheus": pod("monitoring", "prometheus"), "another pod": pod("default", "model"),
		"database": {address: "192.0.2.10"}, "upstream": {address: "198.51.100.1"}, "link-local": {address: "169.254.0.1"},
	}
	reached := func(from string) (all []string) {
		for to := range hosts {
			for _, number := range []int{53, 80, 443, 5432, 8443, 8470, 8471} {
				if lets(policies, "Egress", hosts[from], hosts[to], number) && lets(policies, "Ingress", hosts[to], hosts[from], number) {
					all = append(all, fmt.Sprint(to, ":", number))
				}
			}
		}
		slices.Sort(all)
		return all
	}
	for from, want := range map[string]string{
		"agent": "gate:8470 model:8443", "an agent labelled as the gate": "gate:8470 model:8443",
		"gate": "database:443 database:5432 dns:53 upstream:443", "init": "database:443 database:5432 dns:53 upstream:443",
	} {
		if got := strings.Join(reached(from), " "); got != want {
			t.Errorf("%s reaches %s; want %s", from, got, want)
		}
	}
	for from, want := range map[string]string{"ingress": "gate:8470", "prometheus": "gate:8471", "another pod": "", "upstream": ""} {
		ours := slices.DeleteFunc(reached(from), func(to string) bool { return !strings.Contains(to, "gate") && !strings.HasPrefix(to, "agent") })
		if got := strings.Join(ours, " "); got != want {
			t.Errorf("%s reaches %s; want %s", from, got, want)
		}
	}
}
