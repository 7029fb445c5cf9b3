//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// followDeployAzure types what lies between the calls to Azure, with a gate on loopback for the one that those would make.
func followDeployAzure(r *reader) {
	gatetest.Check(r.t, os.CopyFS(r.path("deploy/azure"), os.DirFS("../deploy/azure")))
	r.dir = r.path(strings.TrimPrefix(r.skip("cd "), "cd "))
	for _, output := range regexp.MustCompile(`tofu output -raw (\w+)`).FindAllStringSubmatch(manual(r.t)["docs/deploy-azure.md"], -1) {
		wantText(r.t, r.read("outputs.tf"), fmt.Sprintf("output %q", output[1]))
	}
	r.atAnOffice()
	r.does("touch fullchain.pem privkey.pem WEBHOOK_FILE")
	r.swaps = []string{"$(tofu output -raw url)", r.url, "~/.ssh/id_ed25519_sk", "controller", "curl ", "curl --fail "}
	r.through("audit checkpoint", "acme.example/payables")
	r.through("zip", "host.json", "sentinel-health/workflow.json")
}

func followOperations(r *reader) {
	r.atAnOffice()
	gatetest.Check(r.t, r.stop(syscall.SIGTERM))
	r.installUnderARootOfItsOwn()
	r.runAsTheImageWould()
	var traced atomic.Bool
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { traced.Store(true) }))
	defer collector.Close()
	metrics := fmt.Sprint("127.0.0.1:", freePort(r.t))
	r.swaps = []string{"127.0.0.1:8471", metrics, "http://localhost:4318", collector.URL}
	r.startGate()
	wantText(r.t, r.does(`curl -sS --retry 5 --retry-connrefused -H "Authorization: Bearer $(cat metrics-token)" `+metrics+"/metrics | grep ^countersign_"), "countersign_")
	gatetest.Check(r.t, r.stop(syscall.SIGTERM))
	r.startGate()
	r.does("COUNTERSIGN_URL=" + r.url + " countersign tools")
	gatetest.Eventually(r.t, "a span reached the collector", traced.Load)
}

// installUnderARootOfItsOwn makes no account and starts no service, and touches nothing outside the test's folder.
func (r *reader) installUnderARootOfItsOwn() {
	gatetest.Check(r.t, os.CopyFS(r.path("systemd"), os.DirFS("../deploy/systemd")))
	r.does("ln -s "+binary+" .", "mkdir -p root/usr/local/bin root/etc/systemd/system root/etc/countersign; cp gate.yaml root/etc/countersign")
	root := "--root " + r.path("root")
	r.swaps = []string{
		"sudo -u countersign ", "", "sudo ", "", "-o countersign -g countersign ", "", " /", " root/",
		"systemd-sysusers", "systemd-sysusers --dry-run " + root, "systemctl", "systemctl " + root, "--now ", "",
	}
	r.through("systemd-sysusers", "user 'countersign'")
	r.through("countersign init", "Made the gate")
	r.through("systemctl")
	r.does("test -L root/etc/systemd/system/multi-user.target.wants/countersign.service")
}

// runAsTheImageWould gives the program the arguments of each `docker run`, with folders for its volumes.
func (r *reader) runAsTheImageWould() {
	r.skip("mounts=")
	for i, line := range r.commands[:2] {
		r.commands[i] = dockerRun.ReplaceAllString(line, "countersign ")
	}
	r.does("mkdir -p image/etc/countersign image/var/lib/countersign image/var/lib/countersign-anchor; cp gate.yaml image/etc/countersign",
		"openssl req -x509 -newkey ed25519 -nodes -subj /CN=gate -addext subjectAltName=IP:127.0.0.1 -keyout image/etc/countersign/tls.key -out image/etc/countersign/tls.crt")
	r.swaps = []string{" /", " image/", "--listen :8470 ", ""}
	r.through("countersign init", "Made the gate")
	r.startGate()
	r.does("curl --fail --cacert image/etc/countersign/tls.crt " + r.url + "/readyz")
	gatetest.Check(r.t, r.stop(syscall.SIGTERM))
}
