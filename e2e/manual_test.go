//go:build e2e

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// onPostgreSQL is the one page whose gates do not keep their log in SQLite.
const onPostgreSQL = "docs/replicas.md"

// scripts has, for each page, how its commands are run and what they must print.
var scripts = map[string]func(*reader){
	"docs/agent.md":           followAgent,
	"docs/api.md":             followAPI,
	"docs/auditing.md":        followAuditing,
	"docs/backup.md":          followBackup,
	"docs/deploy-azure.md":    followDeployAzure,
	"docs/erasure.md":         followErasure,
	"docs/events.md":          followEvents,
	"docs/evidence.md":        followEvidence,
	"docs/gating-tools.md":    followGatingTools,
	"docs/getting-started.md": followGettingStarted,
	"docs/governance.md":      followGovernance,
	"docs/invoices.md":        followInvoices,
	"docs/onchain.md":         followOnchain,
	"docs/operations.md":      followOperations,
	"docs/payables.md":        followPayables,
	"docs/policy-tests.md":    followPolicyTests,
	"docs/rail.md":            followRail,
	onPostgreSQL:              followReplicas,
	"docs/sanitize.md":        followSanitize,
	"docs/soc.md":             followSOC,
	"docs/verify.md":          followVerify,
}

// notRun has the blocks that no script runs, each by how it begins. Their countersign commands are checked all the same.
var notRun = []struct{ page, begins, because string }{
	{"README.md", "go run ./cmd/countersign demo", "TestDemoPrintsACommandThatWorksOffPath runs it, and other tests sign in it"},
	{"README.md", "go test ./...", "it is the tests"},
	{"docs/agentdojo.md", "go run ./bench/agentdojo", "its own test runs it, and compares the page's figures"},
	{"docs/reliability.md", "go test -tags e2e ./e2e/faults", "they take many minutes; the same tests run with fewer faults"},
	{"docs/gating-tools.md", "sudo useradd", "it makes an account; TestMovingTheGateToItsOwnAccount does the same with two that need no names"},
	{"docs/gating-tools.md", "old=~/.config", "it goes on from the block above, as that test does"},
	{"docs/operations.md", "scripts/release.sh", "it builds for five platforms; TestARelease does both steps for one"},
	{"docs/operations.md", "cd deploy/kubernetes", "it needs a cluster"},
	{"docs/performance.md", "go install", "it takes minutes; its own test runs a short one"},
	{"docs/performance.md", "go run ./bench -only long", "it writes ten million entries"},
	{"docs/performance.md", "go run ./bench -only mcp", "it takes minutes"},
	{"docs/verify.md", "go test ./bench/verify", "it takes minutes; its own test runs a short one"},
}

// needsAService matches the single lines that no script runs: they need an Azure subscription, Docker or Claude Code.
var needsAService = regexp.MustCompile(`^(az|tofu|docker (build|push)|claude) `)

// TestManual fails for a block of commands that is neither run by its page's script nor listed as not run.
func TestManual(t *testing.T) {
	t.Parallel()
	pages, unused := manual(t), slices.Clone(notRun)
	for name, text := range pages {
		var commands []string
		for _, block := range shellBlocks(text) {
			listed := slices.IndexFunc(unused, func(n struct{ page, begins, because string }) bool {
				return n.page == name && strings.HasPrefix(block[0], n.begins)
			})
			if listed >= 0 {
				unused = slices.Delete(unused, listed, listed+1)
			} else {
				commands = append(commands, slices.DeleteFunc(block, needsAService.MatchString)...)
			}
		}
		if len(commands) == 0 && scripts[name] == nil {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			if (name == onPostgreSQL) != (os.Getenv("COUNTERSIGN_TEST_DATABASE") != "") {
				t.Skip("it is followed with the other database")
			}
			t.Parallel()
			r := newReader(t, commands)
			if script := scripts[name]; script != nil {
				script(r)
			}
			if len(r.commands) > 0 {
				t.Errorf("these were never run; add them to the page's script, or their block to notRun:\n%s", strings.Join(r.commands, "\n"))
			}
		})
	}
	if len(unused) > 0 {
		t.Errorf("the manual no longer has these blocks: %q", unused)
	}
}

func manual(t *testing.T) map[string]string {
	t.Helper()
	names, _ := fs.Glob(os.DirFS(".."), "docs/*.md") // the pattern is sound
	pages := map[string]string{}
	for _, name := range append(names, "README.md") {
		text, err := os.ReadFile(filepath.Join("..", name))
		gatetest.Check(t, err)
		pages[name] = string(text)
	}
	return pages
}

var (
	// A block is fenced, or else indented after an empty line.
	codeBlock = regexp.MustCompile("(?m)^ *```(\\w*)\n((?s:.*?))^ *```|\n\n((?: {4}.*\n)+)")
	shells    = []string{"sh", "bash", "shell", "console", "zsh", "powershell"}
	// A block that names no language is one of commands if it begins with one of these.
	programs  = regexp.MustCompile(`^\s*(\$ )?(\w+=\S* +)*(countersign(-rail)?|az|cast|cd|claude|cp|curl|docker|export|forge|git|go|jq|kubectl|mkdir|node|npx|psql|scripts/\S+|sh|ssh-keygen|sudo|systemctl|tofu) `)
	continued = regexp.MustCompile(`\\\n *`)
)

// shellBlocks returns the commands of each block of a page.
func shellBlocks(page string) (blocks [][]string) {
	for _, match := range codeBlock.FindAllStringSubmatch(page, -1) {
		language, code := match[1], match[2]+match[3]
		if !slices.Contains(shells, language) && (language != "" && language != "text" || !programs.MatchString(code)) {
			continue
		}
		var commands []string
		transcript := strings.HasPrefix(strings.TrimSpace(code), "$ ")
		for line := range strings.Lines(continued.ReplaceAllString(code, "")) {
			if line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); line != "" && line[0] != '#' && prompted == transcript {
				commands = append(commands, line)
			}
		}
		blocks = append(blocks, commands)
	}
	return blocks
}

func TestManualBlocksOfEachKindAreFound(t *testing.T) {
	const page = "Text\n\n    go vet \\\n      ./...\n\n    not → a command\n\n1. Step\n\n   ```sh\n   # why\n   anything\n   else\n   ```\n\n```\n$ curl x\nits answer\n```\n\n```yaml\na:\n\n    go on: 1\n```\n"
	if got, want := shellBlocks(page), [][]string{{"go vet ./..."}, {"anything", "else"}, {"curl x"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}
