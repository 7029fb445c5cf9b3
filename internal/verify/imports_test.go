package verify_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestImportsNoServerCode(t *testing.T) {
	t.Parallel()
	const internal = "github.com/countersign-gate/countersign/internal/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	check(t, err)
	packages := strings.Fields(string(out))
	if !slices.Contains(packages, internal+"state") {
		t.Fatalf("these are not the verifier's packages: %v", packages)
	}
	for _, name := range packages {
		for _, banned := range []string{"gate", "ledger", "server"} {
			if strings.HasPrefix(name+"/", internal+banned+"/") {
				t.Errorf("the verifier imports %s", name)
			}
		}
	}
}
