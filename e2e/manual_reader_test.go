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
)

var (
	placeholder = regexp.MustCompile(`\b[A-Z][A-Z_]+\b`)
	optional    = regexp.MustCompile(` \[(--[^\]]+|[A-Z_]+)\](…|\.\.\.)?`)
	elsewhere   = regexp.MustCompile(`\b(sudo|npx|docker) |:847\d|0\.0\.0\.0|://[\w.-]+\.[a-z]`)
	toSign      = regexp.MustCompile(`(?m)^(\S+) +\S+ +held`)
)

// A reader types the commands of a page of the manual, in their order, less what a synopsis has in brackets.
type reader struct {
	*site
	commands []string
	// ids are what the page's words in capitals stand for, and swaps are pairs of other text and what takes its place.
	ids   map[string]string
	swaps []string
	// answers are typed at each command.
	answers string
}

func newReader(t *testing.T, commands []string) *reader {
	r := &reader{site: newSite(t), commands: commands, ids: map[string]string{}, answers: "y\n"}
	r.url = "not-serving"
	r.sharePDFEngine()
	r.env = append(r.env, "PATH="+strings.Join([]string{filepath.Dir(binary), r.path("bin"), os.Getenv("COUNTERSIGN_TOOLS"), os.Getenv("PATH")}, ":"))
	return r
}

// sharePDFEngine keeps each site from compiling the engine anew.
func (s *site) sharePDFEngine() {
	cache, _ := os.UserCacheDir() // with none, it is only slower
	s.env = append(s.env, "XDG_CACHE_HOME="+cache)
}

// skip passes over a command that the script has done in another way.
func (r *reader) skip(start string) (line string) {
	r.t.Helper()
	if len(r.commands) == 0 || !strings.HasPrefix(r.commands[0], start) {
		r.t.Fatalf("the page does not go on with %q, but with %q", start, r.commands)
	}
	line, r.commands = r.commands[0], r.commands[1:]
	return line
}

// next returns the page's next command as it is typed here.
func (r *reader) next() string {
	r.t.Helper()
	line := strings.NewReplacer(r.swaps...).Replace(optional.ReplaceAllString(r.skip(""), ""))
	line = placeholder.ReplaceAllStringFunc(line, func(word string) string { return cmp.Or(r.ids[word], word) })
	if elsewhere.MatchString(line) {
		r.t.Fatalf("this would reach past the test's own servers and files; swap that part: %s", line)
	}
	return line
}

// shell runs a line, and returns all that it prints. Its URL, key and token last, and what it holds becomes ID.
func (r *reader) shell(code int, line string) string {
	r.t.Helper()
	cmd := r.command("sh", "-aec", "touch .exports; . ./.exports\n"+line+"\nexport -p | grep -E 'COUNTERSIGN_(MODEL_KEY|KEY|TOKEN|URL)=' | grep -v not-serving >.exports || true")
	cmd.Stdin = strings.NewReader(r.answers)
	stdout, stderr := r.exits(code, cmd)
	if held := toSign.FindStringSubmatch(stdout); held != nil {
		r.ids["ID"] = held[1]
	}
	r.t.Logf("$ %s\n%s%s", line, stdout, stderr)
	return stdout + stderr
}

// does runs what a page takes for granted.
func (r *reader) does(lines ...string) (last string) {
	r.t.Helper()
	for _, line := range lines {
		last = r.shell(0, strings.ReplaceAll(line, " ID", " "+r.ids["ID"]))
	}
	return last
}

func (r *reader) enter(code int) string {
	r.t.Helper()
	return r.shell(code, r.next())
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

// background prepares the next command, which does not end by itself.
func (r *reader) background() *exec.Cmd {
	r.t.Helper()
	return r.command("sh", "-aec", "touch .exports; . ./.exports; exec "+strings.TrimSuffix(r.next(), "&"))
}

// startGate runs the page's next `serve` on a port of the test's.
func (r *reader) startGate() {
	r.t.Helper()
	r.upTo("countersign serve")
	r.commands[0] = strings.Replace(r.commands[0], " serve ", " serve --listen "+r.listen+" ", 1)
	r.server = r.background()
	_, url, listening := strings.Cut(r.start(r.server), " is listening on ")
	if r.url = url; !listening {
		r.t.Fatalf("serve: %v", r.server.Wait())
	}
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
