//go:build e2e

package azure_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/app"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

// A sandbox is a copy of some of the module's files. Only commands that never sign in to Azure are run in it.
type sandbox struct {
	t           *testing.T
	prefix, dir string
}

func newSandbox(t *testing.T, files ...string) sandbox {
	t.Helper()
	s := sandbox{t, os.Getenv("COUNTERSIGN_TOFU"), t.TempDir()}
	if s.prefix == "" {
		t.Fatal("COUNTERSIGN_TOFU is not set; run scripts/e2e.sh")
	}
	for _, name := range append(files, "tools.yaml") {
		s.write(name, read(t, name))
	}
	s.write("empty.tofurc", "")
	return s
}

func (s sandbox) write(name, text string) {
	s.t.Helper()
	gatetest.Check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s sandbox) tofu(input string, args ...string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.prefix, "bin", "tofu"), args...)
	cmd.Dir, cmd.Stdin = s.dir, strings.NewReader(input)
	// Nothing is inherited, so no credential is.
	cmd.Env = []string{"CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=-no-color", "TF_CLI_CONFIG_FILE=empty.tofurc", "HOME=" + s.dir}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s sandbox) must(input string, args ...string) string {
	s.t.Helper()
	out, err := s.tofu(input, args...)
	if err != nil || strings.Contains(out, "Error:") {
		s.t.Fatalf("tofu %v: %v\n%s", args, err, out)
	}
	return out
}

// plugins links the installed providers under the host where OpenTofu looks
// for a source that names none. The packages file them under another.
func (s sandbox) plugins() string {
	dir := s.t.TempDir()
	for _, match := range regexp.MustCompile(`provider\[([^/]+)/([^\]]+)\]`).FindAllStringSubmatch(s.must("", "providers"), -1) {
		for _, binary := range glob(s.t, filepath.Join(s.prefix, "plugins", "*", "*", "*", "*", "*", "*")) {
			if _, rest, found := strings.Cut(binary, "/"+match[2]+"/"); found {
				link := filepath.Join(dir, match[1], match[2], rest)
				gatetest.Check(s.t, os.MkdirAll(filepath.Dir(link), 0o700))
				gatetest.Check(s.t, os.Symlink(binary, link))
			}
		}
	}
	return dir
}

func TestModuleValidates(t *testing.T) {
	s := newSandbox(t, glob(t, "*.tf")...)
	s.write("example.tfvars", read(t, "terraform.tfvars.example"))
	s.must("", "fmt", "-check", "-diff")
	s.must("", "init", "-backend=false", "-plugin-dir="+s.plugins())
	if out := s.must("", "validate"); strings.Contains(out, "Warning") {
		t.Error(out)
	}

	s.write("vault.tf", strings.Replace(read(t, "vault.tf"), "public_network_access_enabled", "public_network_acess_enabled", 1))
	if out, err := s.tofu("", "validate"); err == nil || !strings.Contains(out, "Unsupported argument") {
		t.Errorf("validate let a misspelt argument by: %v\n%s", err, out)
	}
}

// configured returns the part of the module that needs no provider, with the
// example's variables filled in, and then overridden by these.
func configured(t *testing.T, overrides string) sandbox {
	t.Helper()
	s := newSandbox(t, "variables.tf", "config.tf")
	s.write("ids.tf", fmt.Sprintf(`locals {
		ids = { tenant = %q, audience = "api://%s", gate_client = %q, logic_app_client = %q, logic_app_object = %q }
	}`, guid(1), guid(2), guid(3), guid(4), guid(5)))
	s.write("terraform.tfvars", new(gatetest.Keys).Fill(strings.NewReplacer(
		`"NAME"`, `"soc"`, "SUBSCRIPTION_ID", guid(6), "WORKSPACE_GUID", guid(7), "DIGEST", strings.Repeat("0", 64),
		`"LEAD_KEY"`, "{{sk lead}}", `"DEPUTY_KEY"`, "{{sk deputy}}", `"RECOVERY_KEY"`, "{{key recovery}}",
	).Replace(read(t, "terraform.tfvars.example"))))
	s.write("a.auto.tfvars", `
		tls_pem    = "BEGIN CERTIFICATE and PRIVATE KEY"
		notify_url = "https://hooks.example/soc"
	`)
	s.write("b.auto.tfvars", overrides+"\n")
	return s
}

func TestRenderedConfigurationCompiles(t *testing.T) {
	reports := []string{"sentinel_audit", "sentinel_health", "sentinel_incidents"}
	for _, c := range []struct {
		overrides string
		tools     []string
		channels  int
	}{
		{"", append([]string{"post_report"}, reports...), 1},
		{"notify = null", reports, 0},
		{`grants = ["machine_isolation"]`, append([]string{"incident_machines", "isolate_machine", "post_report", "release_machine"}, reports...), 1},
		{
			`grants = ["health_advisories", "defender_incidents", "incident_writes"]`,
			append([]string{"close_incident", "comment_incident", "defender_incidents", "health_advisories", "post_report"}, reports...), 1,
		},
	} {
		t.Run(c.overrides, func(t *testing.T) {
			out := configured(t, c.overrides).must("base64encode(local.configuration)", "console")
			text, err := base64.StdEncoding.DecodeString(strings.Trim(out, "\"\n"))
			gatetest.Check(t, err)
			compiled := compile(t, string(text))
			document := compiled.Document

			equal(t, "tools", slices.Sorted(maps.Keys(document.Tools)), c.tools)
			equal(t, "channels", len(document.Notify), c.channels)
			equal(t, "url", document.URL, "https://gate.soc.example:8443")
			caller := document.Workloads["logic_app"].Entra
			equal(t, "the caller", []string{caller.Tenant, caller.ClientID, caller.ObjectID}, []string{guid(1), guid(4), guid(5)})
			if _, needed := app.Founders(compiled, true); needed != 0 || document.Governance.RecoveryKey.IsZero() {
				t.Error("init would ask a question or write a key, and its job can do neither")
			}
		})
	}
}

func TestMistakenVariablesAreRefused(t *testing.T) {
	for _, c := range []struct{ overrides, want string }{
		{`name = "Has-Dashes"`, "lower-case letters and digits"},
		{`hostname = "https://gate.example"`, "no scheme"},
		{`grants = ["everything"]`, "The grants are"},
		{`ampls = "Public"`, "PrivateOnly"},
		{`notify_url = ""`, "webhook's HTTPS URL"},
		{`tls_pem = "BEGIN CERTIFICATE"`, "private key"},
		{`secret_versions = { tls = 0 }`, "whole number"},
		{`network = { id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/n", range = "10.0.0.0/25" }`, "/24 or larger"},
		{`image = { reference = "registry.example/gate:latest", registry_id = "" }`, "DIGEST"},
		{`people = { a = { governs = true, ssh_keys = ["sk-a"] }, b = { governs = true, ssh_keys = ["ssh-b"] } }`, "can ask nothing"},
	} {
		// The console reports a failed validation, but exits 0.
		out, _ := configured(t, c.overrides).tofu("1", "console")
		if !strings.Contains(out, "Invalid value for variable") || !strings.Contains(strings.Join(strings.Fields(out), " "), c.want) {
			t.Errorf("%s: want %q in\n%s", c.overrides, c.want, out)
		}
	}
}
