package sanitize

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func wantFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, want := range files {
		if got := string(must(os.ReadFile(filepath.Join(dir, name)))); got != want {
			t.Errorf("%s has %.200q; want %.200q", name, got, want)
		}
	}
}

func places(r *Report) (all []string) {
	for _, f := range r.Findings {
		all = append(all, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Kind))
	}
	return all
}

func TestAValueHasOnePlaceholderEverywhere(t *testing.T) {
	before := map[string]string{
		"a.md":     "REDACTED_2 is from an earlier run\nlogin -p " + password + "\n" + tenant + "\n",
		"b/c.yaml": "tenant: " + strings.ToUpper(tenant) + "\npassword: " + password + "\n",
	}
	dir := folder(t, before)
	if got, want := places(must(Scan(dir))), []string{"a.md:2 secret", "a.md:3 guid", "b/c.yaml:1 guid", "b/c.yaml:2 secret"}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
	wantFiles(t, dir, before)
	if left := must(Rewrite(dir)).Remaining(); left != 0 {
		t.Errorf("%d findings remain", left)
	}
	wantFiles(t, dir, map[string]string{
		"a.md":     "REDACTED_2 is from an earlier run\nlogin -p REDACTED_1\n00000000-0000-0000-0000-000000000003\n",
		"b/c.yaml": "tenant: 00000000-0000-0000-0000-000000000003\npassword: REDACTED_1\n",
	})
	if again := must(Scan(dir)); len(again.Findings) > 0 || again.Scanned != 2 {
		t.Errorf("a second run gives %+v", again)
	}
}

func TestRewritingKeepsEncodingLineEndsAndMode(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		dir := folder(t, map[string]string{"a.env": must(e.NewEncoder().String("TOKEN=hünter2\r\n# café\nB=c"))})
		check(os.Chmod(filepath.Join(dir, "a.env"), 0o555))
		mode := must(os.Stat(filepath.Join(dir, "a.env"))).Mode()
		must(Rewrite(dir))
		wantFiles(t, dir, map[string]string{"a.env": must(e.NewEncoder().String("TOKEN=REDACTED_1\r\n# café\nB=c"))})
		if entries := must(os.ReadDir(dir)); len(entries) != 1 || must(entries[0].Info()).Mode() != mode {
			t.Errorf("%v: the folder holds %v; want one file with the mode %v", e, entries, mode)
		}
	}
}

func TestWhatIsNotTouchedIsNamed(t *testing.T) {
	outside := folder(t, map[string]string{"a.txt": tenant})
	files := map[string]string{
		".git/config": tenant, "sub/.git": tenant,
		"big.txt": tenant + strings.Repeat(" ", maxFileBytes), "cut.txt": "\xff\xfea\x00b", "key.pfx": "\x00" + tenant,
		tenant + "/kv1.vault.azure.net.json": "{}",
	}
	dir := folder(t, files)
	check(os.Symlink(outside, filepath.Join(dir, "link")))
	check(os.Symlink(filepath.Join(outside, "a.txt"), filepath.Join(dir, "link.txt")))
	report := must(Rewrite(dir))
	skipped := []Skipped{{"big.txt", "larger than 8 MiB"}, {"cut.txt", "damaged UTF-16"}, {"key.pfx", "binary"}, {"link", "symbolic link"}, {"link.txt", "symbolic link"}}
	if !slices.Equal(report.Skipped, skipped) {
		t.Errorf("skipped %v; want %v", report.Skipped, skipped)
	}
	if want := []string{tenant + ":0 guid", tenant + "/kv1.vault.azure.net.json:0 host", "key.pfx:0 sensitive_file"}; !slices.Equal(places(report), want) || report.Remaining() != 3 {
		t.Errorf("got %+v; want %q to remain", report.Findings, want)
	}
	if _, err := Rewrite(filepath.Join(dir, ".git")); err == nil {
		t.Error("it ran inside .git")
	}
	wantFiles(t, dir, files)
	wantFiles(t, outside, map[string]string{"a.txt": tenant})
}

func TestWhatThisRepositoryPublishesIsClean(t *testing.T) {
	scanned := 0
	for _, name := range []string{"examples", "deploy"} {
		report, err := Scan(filepath.Join("..", "..", name))
		if os.IsNotExist(err) {
			continue
		}
		check(err)
		scanned += report.Scanned
		for _, f := range report.Findings {
			t.Errorf("%s/%s:%d: %s %s", name, f.File, f.Line, f.Kind, f.Excerpt)
		}
	}
	if scanned == 0 {
		t.Error("no file was scanned")
	}
}
