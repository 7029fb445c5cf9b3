//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	inlineCode = regexp.MustCompile("`([^`\n]+)`")
	quoted     = regexp.MustCompile(`'[^']*'|"[^"$]*"| # .*`)
	// An invocation runs from the program's name, where a command can begin, to where a shell would end it.
	invocation = regexp.MustCompile(`(?:^|[(|;&]|=\S* |cmd/|-u \S+ |-Hu \S+ |-- )\s*(countersign(?:-rail)?)((?: +[^|;&)>\s]+)+)`)
	subcommand = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagName   = regexp.MustCompile(`^\[?(--?[a-z][a-z-]*)`)
)

// Whether it is run or not, and in a block or in a sentence, a command is one that the program has, with those flags.
func TestManualNamesOnlyRealCommandsAndFlags(t *testing.T) {
	if os.Getenv("COUNTERSIGN_TEST_DATABASE") != "" {
		t.Skip("it needs no database")
	}
	t.Parallel()
	u := usage{newSite(t), map[string]string{}}
	for line, want := range map[string]string{
		"countersign audit exprot dir": "no command exprot", "X=1 countersign sign ID [--yess]": "no flag --yess", `a "$(countersign-rail serve --dat x)"`: "no flag --dat",
	} {
		if got := u.mistakes(line); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Fatalf("%s gives %q; want %q", line, got, want)
		}
	}
	for name, page := range manual(t) {
		lines := slices.Concat(shellBlocks(page)...)
		for _, span := range inlineCode.FindAllStringSubmatch(page, -1) {
			if !strings.HasSuffix(span[1], " v1") { // which is the first line of a format
				lines = append(lines, span[1])
			}
		}
		for _, line := range lines {
			for _, mistake := range u.mistakes(line) {
				t.Errorf("%s: %s: %s", name, line, mistake)
			}
		}
	}
}

// usage asks the programs themselves, once for each command.
type usage struct {
	*site
	helps map[string]string
}

func (u usage) help(command []string) string {
	name := strings.Join(command, " ")
	if u.helps[name] == "" {
		program := binary
		if command[0] == "countersign-rail" {
			program = railBinary(u.t)
		}
		u.helps[name] = u.run(u.command(program, slices.Concat(command[1:], []string{"--help"})...))
	}
	return u.helps[name]
}

func (u usage) mistakes(line string) (found []string) {
	for _, match := range invocation.FindAllStringSubmatch(quoted.ReplaceAllString(line, "''"), -1) {
		command := []string{match[1]}
		for word := range strings.FieldsSeq(match[2]) {
			help := u.help(command)
			_, commands, isGroup := strings.Cut(help, "Available Commands:")
			switch flag := flagName.FindStringSubmatch(word); {
			case flag != nil && !regexp.MustCompile(`(?m)^ +(-\w, )?`+flag[1]+`[ ,]`).MatchString(help):
				found = append(found, fmt.Sprintf("%s has no flag %s", command, flag[1]))
			case !isGroup || !subcommand.MatchString(word):
			case strings.Contains(commands, "\n  "+word+" "):
				command = append(command, word)
			default:
				return append(found, fmt.Sprintf("%s has no command %s", command, word))
			}
		}
	}
	return found
}

var buildRail = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-o", binary+"-rail", "../cmd/countersign-rail").CombinedOutput()
})

// railBinary stands beside the gate's.
func railBinary(t *testing.T) string {
	t.Helper()
	if out, err := buildRail(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary + "-rail"
}
