//go:build e2e

package deploy_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestARelease(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "/" + runtime.GOARCH
	sums := run(t, "..", "scripts/release.sh", "--quick", "v1.2.3", first, platform)
	if again := run(t, "", "bash", "-c", `umask 077; TZ=Asia/Tokyo ../scripts/release.sh --quick v1.2.3 "$0" "$1"`, second, platform); again != sums {
		t.Errorf("two builds differ:\n%s%s", sums, again)
	}
	name := "countersign_1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	run(t, first, "sha256sum", "--check", "--strict", "SHA256SUMS")
	run(t, first, "tar", "--extract", "--file", name+".tar.gz")
	run(t, filepath.Join(first, name), "ls", "docs/gating-tools.md", "docs/images/signing.png")
	licences := filepath.Join(first, name, "licences")
	run(t, licences, "grep", "-q", "Zeppelin", "openzeppelin-contracts/LICENSE")
	run(t, licences, "ls", "go/LICENSE", "pdfium/pdfium.txt", "github.com/go-jose/go-jose/v4/json/LICENSE")
	for module := range strings.FieldsSeq(run(t, "..", "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", "./cmd/...")) {
		if found, _ := filepath.Glob(filepath.Join(licences, module, "[LC][iIO][cCP]*")); found == nil {
			t.Errorf("the archive has no licence for %s", module)
		}
	}
	for _, program := range []string{"countersign", "countersign-rail"} {
		if got := run(t, "", filepath.Join(first, name, program), "--version"); got != program+" version v1.2.3\n" {
			t.Errorf("got %q", got)
		}
		if got := run(t, filepath.Join(first, name, "completions"), "bash", "-ec", `. "./$0.bash"; complete -p "$0"`, program); !strings.Contains(got, "__start_") {
			t.Errorf("got %q", got)
		}
	}
}
