//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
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
	dockerRun  = regexp.MustCompile(`^docker run .*? countersign `)
	// A row of the reference begins with commands, less the program's name.
	referenceRow = regexp.MustCompile("(?m)^\\| (`[a-z].*?`) \\| ")
	subcommand   = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagName     = regexp.MustCompile(`^\[?(--?[a-z][a-z-]*)`)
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
		"docker run --rm $mounts countersign init a --dta b": "no flag --dta",
	} {
		if got := u.mistakes(line); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Fatalf("%s gives %q; want %q", line, got, want)
		}
	}
	pages := manual(t)
	for name, page := range pages {
		lines := slices.Concat(shellBlocks(page)...)
		if name == "docs/cli.md" {
			ofTheGate, ofTheRail, _ := strings.Cut(page, "## The rail's program")
			lines = slices.Concat(lines, referenceRows("countersign", ofTheGate), referenceRows("countersign-rail", ofTheRail))
		}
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
	wantText(t, fmt.Sprint(u.leftOut([]string{"countersign", "audit"}, "", "")), "[countersign audit rotate]", "[countersign audit tail] --cursor")
	whole := strings.Join(slices.Collect(maps.Values(pages)), "")
	for _, program := range []string{"countersign", "countersign-rail"} {
		for _, missing := range u.leftOut([]string{program}, pages["docs/cli.md"], whole) {
			t.Errorf("the manual does not have %s", missing)
		}
	}
}

func referenceRows(program, text string) (lines []string) {
	for _, row := range referenceRow.FindAllStringSubmatch(text, -1) {
		for _, span := range inlineCode.FindAllStringSubmatch(row[1], -1) {
			lines = append(lines, program+" "+strings.NewReplacer(` \| `, " ", `\|`, "/").Replace(span[1]))
		}
	}
	return lines
}

// leftOut returns the commands that the reference lacks, and the flags that no page has.
func (u usage) leftOut(command []string, reference, whole string) (missing []string) {
	help := u.help(command)
	for _, flag := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
		if !regexp.MustCompile(`(` + flag[2] + `|[\[ ]` + cmp.Or(flag[1], flag[2]) + `)[^a-z-]`).MatchString(whole) {
			missing = append(missing, fmt.Sprint(command, " ", flag[2]))
		}
	}
	_, commands, isGroup := strings.Cut(help, "Available Commands:")
	if !isGroup && !strings.Contains(reference, "`"+strings.Join(command[1:], " ")) {
		missing = append(missing, fmt.Sprint(command))
	}
	for _, below := range regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(commands, -1) {
		if below[1] != "help" && below[1] != "completion" {
			missing = append(missing, u.leftOut(slices.Concat(command, below[1:]), reference, whole)...)
		}
	}
	return missing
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
	for _, match := range invocation.FindAllStringSubmatch(quoted.ReplaceAllString(dockerRun.ReplaceAllString(line, "countersign "), "''"), -1) {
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
