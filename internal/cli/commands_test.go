package cli_test

import (
	"bufio"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/charmap"
	encodings "golang.org/x/text/encoding/unicode"
)

// commands are what the scripts have beside testscript's own.
var commands = map[string]func(*testscript.TestScript, bool, []string){
	"exits": plain(exits), "capture": plain(capture), "envquoted": plain(envQuoted), "resave": plain(resave), "replace": plain(replace),
	"keygen": plain(keygen), "serve": plain(serve), "gate": plain(gate), "payee": plain(payee), "pay": plain(pay),
	"outbox": plain(outbox), "retype": plain(retype), "perm": plain(perm), "suppliers": plain(suppliers), "stop": plain(stop),
	"bank": plain(bank), "pdf": plain(pdf),
}

func plain(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts, args)
	}
}

// exits CODE ARG... runs countersign. Beside the exit code it checks what holds
// for every command: nothing printed can drive a terminal, and --json prints JSON.
func exits(ts *testscript.TestScript, args []string) {
	code := 0
	err := ts.Exec("countersign", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d", code)
	}
	stdout := ts.ReadFile("stdout")
	printed := stdout + ts.ReadFile("stderr")
	if !utf8.ValidString(printed) || strings.ContainsFunc(printed, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		ts.Fatalf("a hidden character was printed: %q", printed)
	}
	if slices.Contains(args, "--json") && (code == 0 || stdout != "") && !jsontext.Value(stdout).IsValid() {
		ts.Fatalf("the output is not one JSON value")
	}
}

// capture NAME [PATTERN] sets a variable to the pattern's group in stdout or else stderr, or to the first word.
func capture(ts *testscript.TestScript, args []string) {
	found := regexp.MustCompile(append(args, `(\S+)`)[1]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if found == nil {
		ts.Fatalf("nothing to capture")
		return
	}
	ts.Setenv(args[0], found[1])
}

// envquoted NAME TEXT sets a variable to text with Go's escapes.
func envQuoted(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	ts.Setenv(args[0], text)
}

func write(ts *testscript.TestScript, name, content string) {
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o600))
}

// resave crlf|bom|ansi|utf16 FROM TO copies a file as a Windows program would save it.
func resave(ts *testscript.TestScript, args []string) {
	text := strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n")
	switch args[0] {
	case "bom":
		text = "\ufeff" + text
	case "ansi":
		var err error
		text, err = charmap.Windows1252.NewEncoder().String(text)
		ts.Check(err)
	case "utf16":
		var err error
		text, err = encodings.UTF16(encodings.LittleEndian, encodings.UseBOM).NewEncoder().String(text)
		ts.Check(err)
	}
	write(ts, args[2], text)
}

// replace FILE OLD NEW edits the first place where OLD stands.
func replace(ts *testscript.TestScript, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	write(ts, args[0], strings.Replace(text, args[1], args[2], 1))
}

// keygen NAME... writes each NAME.key and NAME.pub, and puts the public half where gate.yaml has {{NAME}}.
func keygen(ts *testscript.TestScript, names []string) {
	for _, name := range names {
		public, private, err := ed25519.GenerateKey(nil)
		ts.Check(err)
		block, err := ssh.MarshalPrivateKey(private, "")
		ts.Check(err)
		write(ts, name+".key", string(pem.EncodeToMemory(block)))
		listed, err := ssh.NewPublicKey(public)
		ts.Check(err)
		write(ts, name+".pub", string(ssh.MarshalAuthorizedKey(listed)))
		write(ts, "gate.yaml", strings.ReplaceAll(ts.ReadFile("gate.yaml"), "{{"+name+"}}", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(listed)))))
	}
}

// perm FILE MODE checks a file's permissions.
func perm(ts *testscript.TestScript, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := fmt.Sprintf("%04o", info.Mode().Perm()); got != args[1] {
		ts.Fatalf("the mode is %s", got)
	}
}

// suppliers COUNT FILE writes a CSV file of that many payees.
func suppliers(ts *testscript.TestScript, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	text := []byte("Name,IBAN\n")
	for i := range count {
		account := fmt.Sprintf("37040044%010d", i)
		digits, _ := new(big.Int).SetString(account+"131400", 10) // 1314 is DE
		text = fmt.Appendf(text, "Supplier %d of a long list with names that take up room,DE%02d%s\n", i, 98-digits.Mod(digits, big.NewInt(97)).Int64(), account)
	}
	write(ts, args[1], string(text))
}

// stop ends the gate that serve started, and puts its standard error in serve.log.
func stop(ts *testscript.TestScript, _ []string) { (*ts.Value(stopKey{}).(*func()))() }

type stopKey struct{}

// serve runs the gate in the folder data until stop or the script's end, and sets COUNTERSIGN_URL and LISTEN.
func serve(ts *testscript.TestScript, _ []string) {
	var logged strings.Builder
	cmd := exec.Command("countersign", "serve", "--data", "data", "--listen", "127.0.0.1:0")
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), &logged
	stdout, err := cmd.StdoutPipe()
	ts.Check(errors.Join(err, cmd.Start()))
	end := sync.OnceFunc(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // the wait reports the kill
		if write(ts, "serve.log", logged.String()); strings.Contains(logged.String(), "DATA RACE") {
			ts.Fatalf("the gate logged:\n%s", &logged)
		}
	})
	ts.Defer(end)
	*ts.Value(stopKey{}).(*func()) = end
	line, _ := bufio.NewReader(stdout).ReadString('\n') // an empty line fails below
	_, url, listening := strings.Cut(strings.TrimSpace(line), " is listening on ")
	if !listening {
		ts.Fatalf("serve: %v\n%s", cmd.Wait(), &logged)
	}
	ts.Setenv("COUNTERSIGN_URL", url)
	ts.Setenv("LISTEN", strings.TrimPrefix(url, "http://"))
}

// gate serves gate.yaml. From then on the key is alice's, and the token is for a task that nightly started.
func gate(ts *testscript.TestScript, _ []string) {
	keygen(ts, []string{"alice", "bob", "carol", "erin", "nightly"})
	exits(ts, strings.Fields("0 init gate.yaml --data data"))
	serve(ts, nil)
	ts.Setenv("COUNTERSIGN_KEY", "nightly.key")
	exits(ts, strings.Fields("0 task start payables"))
	capture(ts, []string{"COUNTERSIGN_TOKEN"})
	ts.Setenv("COUNTERSIGN_KEY", "alice.key")
}

const northwind = "DE89370400440532013000"

// payee has erin put Northwind on the list, so that alice alone can sign its first payment.
func payee(ts *testscript.TestScript, _ []string) {
	defer ts.Setenv("COUNTERSIGN_KEY", ts.Getenv("COUNTERSIGN_KEY"))
	ts.Setenv("COUNTERSIGN_KEY", "erin.key")
	exits(ts, strings.Fields("0 list add payees name=Northwind iban="+northwind))
	exits(ts, []string{"0", "sign", "--yes", strings.Fields(ts.ReadFile("stdout"))[0]})
}

// pay NAME AMOUNT proposes to pay Northwind's invoice NAME, and sets that variable to the action's ID.
func pay(ts *testscript.TestScript, args []string) {
	exits(ts, []string{"0", "call", "pay", `{"iban":"` + northwind + `","currency":"EUR","invoice":"` + args[0] + `","amount":"` + args[1] + `"}`})
	capture(ts, args[:1])
}

// outbox COUNT [DIR] checks how many bank files there are, and sets BANK_FILE to one of them.
func outbox(ts *testscript.TestScript, args []string) {
	dir := append(args, "outbox")[1]
	files, err := os.ReadDir(ts.MkAbs(dir))
	ts.Check(err)
	if strconv.Itoa(len(files)) != args[0] {
		ts.Fatalf("the outbox holds %v", files)
	}
	for _, file := range files {
		ts.Setenv("BANK_FILE", dir+"/"+file.Name())
	}
}

// retype LINE runs a countersign command line that was printed for a shell, with its quotes.
func retype(ts *testscript.TestScript, args []string) {
	words := regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(args[0], -1)
	for i, word := range words {
		if unquoted, err := strconv.Unquote(word); err == nil {
			words[i] = unquoted
		}
	}
	exits(ts, append([]string{"0"}, words[1:]...))
}
