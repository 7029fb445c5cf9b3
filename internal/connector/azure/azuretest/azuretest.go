// Package azuretest is a stand-in for Azure on loopback, for tests and the demo: an identity
// endpoint, Log Analytics and its ingestion, Graph, Resource Manager and Defender for Endpoint. It keeps every request.
package azuretest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Service is one of the APIs, and the first segment of its paths.
type Service string

// The services.
const (
	Identity Service = "identity"
	Logs     Service = "logs"
	Graph    Service = "graph"
	ARM      Service = "arm"
	Defender Service = "defender"
	Ingest   Service = "ingest"
)

// A Cloud is a running stand-in. It is safe for concurrent use.
type Cloud struct {
	URL string

	server *http.Server
	routes *http.ServeMux
	secret string
	tokens map[Service]string

	mu             sync.Mutex
	requests       []Request
	scripts        []script
	incidents      []*Incident
	machineActions []machineAction
	machineStatus  string
}

// A Request is one that the cloud received, with what it answered.
type Request struct {
	Service Service
	Method  string
	// URI leaves out the service's own segment.
	URI    string
	Header http.Header
	Body   string
	Reply  Reply
}

// A Reply is an answer. The zero Reply hangs up without one.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	// Stall keeps the caller waiting until it gives up: for the rest of Body, or without a Status for any answer.
	Stall bool
}

type script struct {
	method, pathPart string
	reply            Reply
}

// Start serves a small SOC on a free loopback port until Close.
func Start() (*Cloud, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Cloud{
		URL: "http://" + listener.Addr().String(), routes: http.NewServeMux(), secret: rand.Text(),
		tokens:    map[Service]string{Logs: rand.Text(), Graph: rand.Text(), ARM: rand.Text(), Defender: rand.Text(), Ingest: rand.Text()},
		incidents: sampleIncidents(), machineStatus: "Succeeded",
	}
	c.route()
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: time.Minute}
	go c.server.Serve(listener) //nolint:errcheck // it ends with Close
	return c, nil
}

// Close stops the cloud.
func (c *Cloud) Close() { c.server.Close() }

// Environment returns the variables that give a gate its identity here. Set them before its first call.
func (c *Cloud) Environment() map[string]string {
	return map[string]string{"IDENTITY_ENDPOINT": c.Endpoint(Identity) + "/token", "IDENTITY_HEADER": c.secret}
}

// Endpoint returns a service's base URL.
func (c *Cloud) Endpoint(s Service) string { return c.URL + "/" + string(s) }

// Connector returns the connector for this cloud, as one line of YAML.
func (c *Cloud) Connector() string {
	return fmt.Sprintf("{ type: azure, workspace: %q, subscription: %q, resource_group: %s, workspace_name: %s, endpoints: %s }",
		Workspace, Subscription, ResourceGroup, WorkspaceName, c.Endpoints())
}

// Endpoints returns that connector's endpoints.
func (c *Cloud) Endpoints() string {
	return fmt.Sprintf("{ logs: %q, graph: %q, arm: %q, defender: %q }", c.Endpoint(Logs), c.Endpoint(Graph), c.Endpoint(ARM), c.Endpoint(Defender))
}

// Secrets returns the identity header and every token, none of which may leave a gate.
func (c *Cloud) Secrets() []string {
	return slices.AppendSeq([]string{c.secret}, maps.Values(c.tokens))
}

// Requests returns what the given services have received. With none given, it is those of the connector.
func (c *Cloud) Requests(to ...Service) []Request {
	if to == nil {
		to = []Service{Logs, Graph, ARM, Defender}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.requests), func(r Request) bool { return !slices.Contains(to, r.Service) })
}

// Script has each reply answer one later request with this method and this text in its path, in place of the service.
func (c *Cloud) Script(method, pathPart string, replies ...Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reply := range replies {
		c.scripts = append(c.scripts, script{method, pathPart, reply})
	}
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // what arrived is what counts
	r.Body = io.NopCloser(bytes.NewReader(body))
	service, rest, _ := strings.Cut(strings.TrimPrefix(r.RequestURI, "/"), "/")
	reply := c.receive(r, Request{Service: Service(service), Method: r.Method, URI: "/" + rest, Header: r.Header, Body: string(body)})
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body) // the caller may have left
	}
	if reply.Stall {
		if reply.Status != 0 {
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}
	if reply.Status == 0 {
		panic(http.ErrAbortHandler)
	}
}

func (c *Cloud) receive(r *http.Request, kept Request) Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	scripted := slices.IndexFunc(c.scripts, func(s script) bool { return s.method == r.Method && strings.Contains(r.URL.Path, s.pathPart) })
	switch {
	case kept.Service != Identity && r.Header.Get("Authorization") != "Bearer "+c.tokens[kept.Service]:
		kept.Reply = Fault(http.StatusUnauthorized, "AuthenticationFailed", "The token is missing, or is for another service.")
	case scripted >= 0:
		kept.Reply = c.scripts[scripted].reply
		c.scripts = slices.Delete(c.scripts, scripted, scripted+1)
	default:
		kept.Reply = c.answer(r)
	}
	c.requests = append(c.requests, kept)
	return kept.Reply
}
