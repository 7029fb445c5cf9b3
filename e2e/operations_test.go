//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

func deployed(t *testing.T, path string, edits ...string) string {
	t.Helper()
	content, err := os.ReadFile("../deploy/" + path)
	gatetest.Check(t, err)
	return gatetest.Edit(t, string(content), edits...)
}

// certify writes tls.crt and tls.key into a folder, and returns a transport that trusts them.
func (s *site) certify(folder string) *http.Transport {
	certificate, key := gatetest.Certificate(s.t, time.Now().Add(time.Hour))
	s.write(folder+"/tls.crt", string(certificate))
	s.write(folder+"/tls.key", string(key))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, TLSHandshakeTimeout: 30 * time.Second}
}

// fetchBy returns a status and a body, or 0 and why there is none.
func fetchBy(via *http.Transport, url string, headers ...string) (int, string) {
	r := httptest.NewRequest(http.MethodGet, url, nil)
	r.RequestURI = ""
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	response, err := via.RoundTrip(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // half a body matches no expectation
	return response.StatusCode, string(body)
}

func awaitStatus(t *testing.T, want int, via *http.Transport, url string, headers ...string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		status, body := fetchBy(via, url, headers...)
		if status == want {
			return body
		} else if time.Now().After(deadline) {
			t.Fatalf("%s: got %d %s; want %d", url, status, body, want)
		}
	}
}

func (s *site) clientOf(keyFile, url string, via *http.Transport) *client.Client {
	key, err := client.KeyFile(s.path(keyFile))
	gatetest.Check(s.t, err)
	c, err := client.WithKey(url, key)
	gatetest.Check(s.t, err)
	c.Transport = via
	return c
}

func TestBehindNginx(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n)
	}))
	defer upstream.Close()
	const url = "https://gate.example:8443"
	s.found(fmt.Sprintf(`
name: acme.example/gate
url: %s
people: { lead: { ssh_keys: [%q], software_keys: true } }
governance: { signers: lead }
connectors: { api: { type: http, url: %q } }
tools: { send: { use: api.request, with: { method: POST, path: / }, input: { type: object, properties: { text: { type: string } } } } }
roles: { sender: { tools: [send], started_by: [lead] } }
`, url, s.keygen("lead", "ed25519"), upstream.URL))
	s.serve()

	via := s.certify("tls")
	via.DialContext = func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", s.path("socket")) }
	s.write("nginx.conf", "daemon off; master_process off; pid nginx.pid; events {} http {\n"+
		"client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3; uwsgi_temp_path t4; scgi_temp_path t5; access_log off;\n"+
		deployed(t, "nginx/countersign.conf", "server 127.0.0.1:8470", "server "+strings.TrimPrefix(s.url, "http://"), "listen 443", "listen unix:"+s.path("socket"),
			"/etc/countersign", s.path("tls"), "/etc/countersign", s.path("tls"))+"}")
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // Debian keeps it off a user's PATH
	}
	nginx := s.command(program, "-p", s.dir, "-c", s.path("nginx.conf"), "-e", "stderr")
	nginx.Stderr = t.Output()
	gatetest.Check(t, nginx.Start())
	defer func() { _, _ = nginx.Process.Kill(), nginx.Wait() }() // the wait reports the kill
	awaitStatus(t, 200, via, url+"/readyz")

	lead := s.clientOf("lead", url, via)
	grant, err := lead.StartTask(t.Context(), client.TaskRequest{Role: "sender"})
	gatetest.Check(t, err)
	agent, err := client.WithToken(url, grant.Token)
	gatetest.Check(t, err)
	agent.Transport = via
	call := func(want string, letters int) *client.Action {
		made, err := agent.Call(t.Context(), "send", []byte(`{"text":"`+strings.Repeat("a", letters)+`"}`))
		gatetest.Check(t, err)
		gatetest.Want(t, made, want)
		return made
	}
	call("denied too_large", 1<<20)
	held := call("held", 100_000)
	var poll sync.WaitGroup
	defer poll.Wait()
	poll.Go(func() {
		if made, err := agent.Action(t.Context(), held.ID, time.Minute); err != nil || made.State != client.Succeeded {
			t.Errorf("the long poll: got %+v, %v", made, err)
		}
	})
	details, err := lead.Details(t.Context(), []string{held.ID})
	gatetest.Check(t, err)
	_, err = lead.Sign(t.Context(), details)
	gatetest.Check(t, err)
	_, err = lead.Export(t.Context(), s.path("export"))
	gatetest.Check(t, err)

	wantText(t, awaitStatus(t, 200, via, url+"/sign-in", "Origin", url), "passkey")
	// The proxy dials loopback, which must not make every Host and Origin look like the gate's own.
	awaitStatus(t, 403, via, url+"/healthz", "Host", "other.example", "X-Forwarded-Host", "localhost")
	awaitStatus(t, 403, via, url+"/healthz", "Origin", "https://other.example")
}

type probe struct {
	HTTPGet struct {
		Path    string
		Headers []struct{ Name, Value string } `yaml:"httpHeaders"`
	} `yaml:"httpGet"`
}

// The example's configuration, flags and probes, with its addresses on loopback and its mounts in a folder.
func TestAsTheKubernetesExampleRunsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args  []string
						Ready probe `yaml:"readinessProbe"`
						Live  probe `yaml:"livenessProbe"`
					}
				}
			}
		}
	}
	manifest, _, _ := strings.Cut(deployed(t, "kubernetes/gate.yaml", "=:8470", "=127.0.0.1:0", "=:8471", "=127.0.0.1:0", "--drain=10s", "--drain=1h"), "\n---\n")
	gatetest.Check(t, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "/etc/countersign", s.dir)), &deployment))
	container := deployment.Spec.Template.Spec.Containers[0]

	spans := make(chan string, 100)
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/v1/traces" {
			spans <- r.Header.Get("X-Team") + string(body)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer outside.Close()
	configuration := deployed(t, "kubernetes/countersign.yaml", "LEAD_KEY", s.keygen("lead", "ed25519"), `"] }`, `"], software_keys: true }`, "RECOVERY_KEY", s.keygen("recovery", "ed25519"),
		"https://issuer.example", outside.URL, "https://checkpoints.s3.example", outside.URL+"/bucket", "https://tickets.example", outside.URL)
	s.env = []string{"ANCHOR_KEY_ID=id", "ANCHOR_SECRET=secret", "TICKETS_TOKEN=tickets-token", "OTEL_EXPORTER_OTLP_HEADERS=x-team=soc"}
	storage := []string{"--data", "data"}
	if s.database != "" {
		s.env, storage = append(s.env, "COUNTERSIGN_SEED="+strings.Repeat("0123456789abcdef", 4), "COUNTERSIGN_DATABASE="+s.database), nil
	}
	s.write("countersign.yaml", configuration)
	s.run(s.command(binary, append([]string{"init", "countersign.yaml"}, storage...)...))
	via, token := s.certify("tls"), strings.Repeat("m", 32)
	s.write("metrics/token", token+"\n")

	s.server = s.command(binary, append(append(container.Args, storage...), "--otlp-endpoint", outside.URL)...)
	logged, err := s.server.StderrPipe()
	gatetest.Check(t, errors.Join(err, s.server.Start()))
	defer s.server.Process.Kill() //nolint:errcheck // it has ended, unless the test failed
	lines := bufio.NewScanner(logged)
	awaitLine := func(message string) (url string) {
		for lines.Scan() {
			if line := decode[struct {
				Message string `json:"msg"`
				URL     string `json:"url"`
			}](t, lines.Text()); strings.HasPrefix(line.Message, message) {
				return line.URL
			}
		}
		t.Fatalf("it never logged %q", message)
		return ""
	}
	metrics, url := awaitLine("metrics are served"), awaitLine("listening")
	ask := func(p probe, want int) {
		t.Helper()
		awaitStatus(t, want, via, url+p.HTTPGet.Path, p.HTTPGet.Headers[0].Name, p.HTTPGet.Headers[0].Value)
	}
	ask(container.Ready, 200)
	lead := s.clientOf("lead", url, via)
	_, err = lead.People(t.Context())
	gatetest.Check(t, err)
	for exported := ""; !strings.Contains(exported, "GET /v1/people"); {
		exported = <-spans
		wantText(t, exported, `soc{"resourceSpans"`)
	}

	gatetest.Check(t, s.server.Process.Signal(syscall.SIGTERM))
	awaitLine("stopping")
	ask(container.Ready, 503)
	ask(container.Live, 200)
	_, err = lead.People(t.Context())
	gatetest.Check(t, err)
	awaitStatus(t, 401, via, metrics)
	wantText(t, awaitStatus(t, 200, via, metrics, "Authorization", "Bearer "+token),
		"countersign_certificate_expiry_timestamp_seconds ", "process_resident_memory_bytes ", `countersign_http_requests_total{code="200",route="GET /v1/people"}`)
	if err := s.stop(syscall.SIGTERM); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("a second signal: got %v", err)
	}
}
