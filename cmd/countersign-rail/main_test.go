package main

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestNoOtherProgramLinksGoEthereum(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{if eq .Name "main"}}{{.ImportPath}} {{.Deps}}{{end}}`, "../../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	var programs, linking []string
	for line := range strings.Lines(string(out)) {
		program, deps, _ := strings.Cut(line, " ")
		if programs = append(programs, path.Base(program)); strings.Contains(deps, "github.com/ethereum/") {
			linking = append(linking, path.Base(program))
		}
	}
	if !slices.Contains(programs, "countersign") || !slices.Equal(linking, []string{"countersign-rail"}) {
		t.Errorf("of the programs %v, these link it: %v", programs, linking)
	}
}
