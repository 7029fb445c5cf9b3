package command_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/rail/command"
)

const url = "https://rail.example"

func run(t *testing.T, status int, input string, args ...string) (wantSaid func(words ...string)) {
	t.Helper()
	var out strings.Builder
	if got := command.Run(t.Context(), args, strings.NewReader(input), &out, &out); got != status {
		t.Fatalf("%v ended with %d; want %d:\n%s", args, got, status, &out)
	}
	return func(words ...string) {
		t.Helper()
		for _, some := range words {
			if !strings.Contains(out.String(), some) {
				t.Errorf("%v did not say %q:\n%s", args, some, &out)
			}
		}
	}
}

func TestInitAndServe(t *testing.T) {
	t.Parallel()
	g, other := gatetest.StartPayables(t), gatetest.StartPayables(t)
	_, kept := g.Export("alice")
	g.Govern("erin", "gate.list_remove.payees", `{"iban":"`+gatetest.Contoso+`"}`)
	export, _ := g.Export("alice")
	_, foreign := other.Export("alice")
	gatetest.Check(t, os.WriteFile(g.Path("kept"), []byte("\ufeff"+strings.ReplaceAll(kept, "\n", "\r\n")), 0o600))
	gatetest.Check(t, os.WriteFile(g.Path("foreign"), []byte(foreign), 0o600))
	data := g.Path("rail")
	found := func(more ...string) []string {
		return append([]string{"init", export, "--url", url, "--data", data}, more...)
	}

	run(t, 2, "", "init", export, "--data", data)("url")
	run(t, 1, "", "init", g.Dir, "--url", url, "--data", data)("countersign audit export")
	run(t, 1, "", found("--url", "http://rail.example")...)("URL")
	run(t, 1, "", found("--yes", "--key", other.LogKey)...)("does not verify")
	run(t, 1, "", found("--yes", "--checkpoint", g.Path("foreign"))...)("does not verify")
	run(t, 1, "n\n", found()...)("no rail was made", "after 3 changes", g.Core().View().Identity.String(), g.LogKey,
		"alice  "+ssh.FingerprintSHA256(g.Keys.Signer("alice").PublicKey()), "(cannot sign)", "no tool pays through this rail yet", "Only the gate vouches")
	run(t, 1, "", "serve", "--data", data)("countersign-rail init")
	run(t, 0, "yes\n", found("--key", g.LogKey, "--checkpoint", g.Path("kept"))...)("Made the rail")
	run(t, 1, "", found("--yes")...)("left as it is")

	run(t, 1, "", "serve", "--data", g.Options.Data)("no rail's keys")
	if _, err := app.Open(t.Context(), app.Options{Data: data}); err == nil || !strings.Contains(err.Error(), "belongs to a rail") {
		t.Errorf("a gate opened a rail's folder with %v", err)
	}
	run(t, 1, "", "serve", "--data", data, "--listen", "0.0.0.0:0")("--tls-cert")
	const scraper = "the-scrapers-own-token"
	watched := []string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--metrics-token-file", g.Path("token")}
	run(t, 1, "", watched...)("--metrics-token-file")
	gatetest.Check(t, os.WriteFile(g.Path("token"), []byte(scraper), 0o600))
	logged, err := os.Create(g.Path("rail.log"))
	gatetest.Check(t, err)
	defer logged.Close()

	ctx, stop := context.WithCancel(t.Context())
	said, out := io.Pipe()
	status := make(chan int)
	go func() {
		code := command.Run(ctx, watched, nil, out, logged)
		out.Close()
		status <- code
	}()
	defer func() {
		if stop(); <-status != 0 {
			t.Error("serve did not end cleanly")
		}
	}()
	line, err := bufio.NewReader(said).ReadString('\n')
	gatetest.Check(t, err)
	_, address, _ := strings.Cut(strings.TrimSpace(line), "listening on ")
	dave, err := client.WithKey("http://"+address, client.SignerKey(g.Keys.Signer("dave")))
	gatetest.Check(t, err)
	if listed, err := dave.List(t.Context(), "payees"); err != nil || len(listed) != 1 {
		t.Errorf("the rail lists %v: %v", listed, err)
	}

	log, err := os.ReadFile(logged.Name())
	gatetest.Check(t, err)
	scrape := func(token string) string {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, regexp.MustCompile(`http://\S+/metrics`).FindString(string(log)), nil)
		gatetest.Check(t, err)
		r.Host, r.Close = "rail.example", true
		r.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultTransport.RoundTrip(r)
		gatetest.Check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		gatetest.Check(t, err)
		return string(body)
	}
	if got := scrape("another"); !strings.Contains(got, "unauthenticated") {
		t.Errorf("a stranger gets %s", got)
	}
	gatetest.Eventually(t, "the sign-in was counted", func() bool {
		got := scrape(scraper)
		return strings.Contains(got, `countersign_http_requests_total{code="201",route="POST /v1/sessions"} 1`) && strings.Contains(got, "countersign_frozen 0")
	})
}

func TestInitShowsTheCaps(t *testing.T) {
	t.Parallel()
	g, rail := gatetest.StartBehindRail(t)
	export, _ := g.Export("alice")
	run(t, 0, "", "init", export, "--url", rail.URL+"/", "--data", g.Path("second"), "--yes")(
		"pay pays from FR7630006000011234567890189, and needs 1 of: alice, bob", "50,000.00 EUR per 24h", "2 must sign", "Changes need 1 of: alice, erin")
}

func TestTheRailLinksNoConsoleAndNoPDFEngine(t *testing.T) {
	t.Parallel()
	const module = "github.com/countersign-gate/countersign/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"cmd/countersign-rail").Output()
	gatetest.Check(t, err)
	packages := strings.Fields(strings.ReplaceAll(string(out), module, ""))
	if !slices.Contains(packages, "internal/state") {
		t.Fatalf("these are not the rail's packages: %v", packages)
	}
	for _, name := range packages {
		for _, banned := range []string{
			"internal/pdf", "internal/document", "internal/server/console", "internal/server/mcp", "internal/server/pep",
			"internal/app", "internal/cli", "internal/agent", "internal/demo", "html/template", "github.com/klippa-app", "github.com/tetratelabs",
		} {
			if strings.HasPrefix(name+"/", banned+"/") {
				t.Errorf("the rail links %s", name)
			}
		}
	}
}
