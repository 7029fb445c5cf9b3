//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	placeholder = regexp.MustCompile(`\b[A-Z]{2,}\b`)
	toSign      = regexp.MustCompile(`(?m)^(\S+) +\S+ +held`)
)

// A reader types the commands of a page of the manual, in their order, and answers y to each question.
type reader struct {
	*site
	commands []string
	// ids are what the page's words in capitals stand for.
	ids map[string]string
}

func follow(t *testing.T, page string) *reader {
	t.Helper()
	t.Parallel()
	text, err := os.ReadFile(filepath.Join("../docs", page))
	gatetest.Check(t, err)
	r := &reader{site: newSite(t), ids: map[string]string{}}
	r.database, r.url = "", "not-serving"
	r.sharePDFEngine()
	for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		r.commands = append(r.commands, strings.Split(strings.TrimSpace(strings.ReplaceAll(block[1], "\\\n", "")), "\n")...)
	}

	// The page's own folders and port are the tester's, so these steps are done by hand.
	r.skip("go install ./cmd/countersign ./examples/payables/pretend-bank")
	r.skip("export PATH=")
	r.run(exec.Command("go", "build", "-buildvcs=false", "-o", r.path("bin", "pretend-bank"), "../examples/payables/pretend-bank"))
	r.env = append(r.env, "PATH="+strings.Join([]string{filepath.Dir(binary), r.path("bin"), os.Getenv("PATH")}, ":"))
	gatetest.Check(t, os.CopyFS(r.path("examples", "payables"), os.DirFS("../examples/payables")))
	r.through("cp -R")
	r.dir = r.path(strings.TrimPrefix(r.skip("cd ~/"), "cd ~/"))
	t.Cleanup(func() {
		if !t.Failed() && len(r.commands) > 0 {
			t.Errorf("these were never run: %q", r.commands)
		}
	})
	return r
}

// sharePDFEngine keeps each site from compiling the engine anew.
func (s *site) sharePDFEngine() {
	cache, _ := os.UserCacheDir() // with none, it is only slower
	s.env = append(s.env, "XDG_CACHE_HOME="+cache)
}

func (r *reader) skip(start string) (line string) {
	r.t.Helper()
	if len(r.commands) == 0 || !strings.HasPrefix(r.commands[0], start) {
		r.t.Fatalf("the page does not go on with %q, but with %q", start, r.commands)
	}
	line, r.commands = r.commands[0], r.commands[1:]
	return line
}

// enter runs the next command, and returns all that it prints. Its key and token last, and what it holds becomes ID.
func (r *reader) enter(code int) string {
	r.t.Helper()
	line := placeholder.ReplaceAllStringFunc(r.skip(""), func(word string) string { return cmp.Or(r.ids[word], word) })
	cmd := r.command("sh", "-aec", "touch .exports; . ./.exports\n"+line+"\nexport -p | grep -E 'COUNTERSIGN_(KEY|TOKEN)=' >.exports || true")
	cmd.Stdin = strings.NewReader("y\n")
	stdout, stderr := r.exits(code, cmd)
	if held := toSign.FindStringSubmatch(stdout); held != nil {
		r.ids["ID"] = held[1]
	}
	r.t.Logf("$ %s\n%s%s", line, stdout, stderr)
	return stdout + stderr
}

// upTo runs the commands before the next that has this text. Each must succeed.
func (r *reader) upTo(text string) {
	r.t.Helper()
	for len(r.commands) == 0 || !strings.Contains(r.commands[0], text) {
		r.enter(0)
	}
}

// through runs that one too, and wants these in what it prints.
func (r *reader) through(text string, want ...string) string {
	r.t.Helper()
	r.upTo(text)
	out := r.enter(0)
	wantText(r.t, out, want...)
	return out
}

func (r *reader) denied(code string) {
	r.t.Helper()
	r.upTo("call pay")
	wantText(r.t, r.enter(1), "denied ("+code+")")
}

func (r *reader) startGate() {
	r.t.Helper()
	r.upTo("countersign serve")
	r.skip("countersign serve --data data")
	r.serve()
}

// firstColumn gives names to the first rows of a table.
func (r *reader) firstColumn(table string, names ...string) {
	r.t.Helper()
	rows := regexp.MustCompile(`(?m)^\S+`).FindAllString(table, -1)
	if len(rows) <= len(names) {
		r.t.Fatalf("want %d rows in:\n%s", len(names), table)
	}
	for i, name := range names {
		r.ids[name] = rows[i+1]
	}
}

func TestGettingStarted(t *testing.T) {
	r := follow(t, "getting-started.md")
	r.startGate()
	r.through("sign ID", "succeeded")
	r.through("call read_invoice", "2350.00")
	r.denied("not_on_list")
	r.denied("differs_from_source")
	r.through("call pay", "held")
	r.firstColumn(r.through("pending", "checked against INV-3317.xml"), "ID")
	r.through("sign ID", "submitted")
	r.through("pretend-bank")
	if !eventually(func() bool { return strings.Contains(r.run(r.as("controller", "run", "list")), "1 succeeded") }) {
		t.Fatal("the statement never settled the run")
	}
	r.through("run list", "1 succeeded")
	r.skip("npx --yes") // it would download a program
	r.through("people invite", "/enrol")
	r.through("apply", "succeeded")
	r.through("apply", "held")
	r.through("sign ID", "succeeded")
	r.through("verify", "Verified acme.example/gate")
}

func TestPayablesGuide(t *testing.T) {
	r := follow(t, "payables.md")
	r.startGate()
	r.through("paid import", "Read 3 paid invoices")
	r.through("call list_invoices", "CN-0207.xml", "88412.pdf")
	r.through("call read_invoice", "640.00 EUR")
	r.through("INV-3318.pdf", "held", "hidden text")
	r.denied("not_payable")
	r.denied("duplicate")
	r.firstColumn(r.through("pending", "HIDDEN TEXT"), "NORTHWIND", "FREIGHT", "CLEANING", "HIDING")
	r.through("refuse", "refused")
	r.through("sign FREIGHT", "more are needed")
	r.through("sign NORTHWIND", "15,470.00 EUR", "submitted")
	r.bankFiles(1)
	r.firstColumn(r.through("run list", "3 submitted"), "RUN")
	r.through("run download", "15470.00 EUR")
	r.through("run show", "1 failed, 1 returned, 1 succeeded")
	r.through("call pay", "held")
	r.through("sign ID", "submitted")
	r.bankFiles(2)
	r.firstColumn(r.through("run list", "1 submitted"), "RUN")
	r.through("sign ID", "succeeded")
	r.bankFiles(1)
	r.through("call pay", "held")
	r.through("payments export")
	wantText(t, r.read("payments.csv"), ",succeeded,Example Freight,", ",returned,Northwind Supplies,")
}
