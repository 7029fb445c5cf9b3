//go:build unix

package invoices_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

func TestNamesOutsideTheInboxAreDenied(t *testing.T) {
	f := start(t)
	for _, name := range []string{"../outside.xml", ".hidden.xml", ".trash/a.xml", "sub/.hidden.xml", "sub/a.xml"} {
		f.put(name, ubl("INV-1"))
	}
	for _, name := range []string{
		"../outside.xml", "sub/../../outside.xml", "../inbox/sub/a.xml", `..\outside.xml`, "..", ".", f.Path("outside.xml"),
		f.Path("inbox", "sub", "a.xml"), ".hidden.xml", ".trash/a.xml", "sub/.hidden.xml", "sub/../.hidden.xml", "sub/a.xml\x00",
	} {
		f.read("denied invalid_argument inside the inbox", name)
	}
	if got := f.list(`{}`).files(); !slices.Equal(got, []string{"sub/a.xml"}) {
		t.Errorf("the list has %q", got)
	}
}

func TestOnlyOrdinaryFilesInsideAreRead(t *testing.T) {
	f := start(t)
	f.put("../outside/a.xml", ubl("SECRET"))
	for link, target := range map[string]string{"relative": "../outside/a.xml", "absolute": f.Path("outside", "a.xml"), "folder": "../outside", "loop": "loop"} {
		gatetest.Check(t, os.Symlink(target, f.Path("inbox", link)))
	}
	gatetest.Check(t, syscall.Mkfifo(f.Path("inbox", "fifo"), 0o600))
	gatetest.Check(t, os.Mkdir(f.Path("inbox", "sub"), 0o700))
	for name, words := range map[string]string{
		"relative": "escapes", "absolute": "escapes", "folder/a.xml": "escapes", "loop": "loop", "fifo": "not an ordinary file", "sub": "not an ordinary file",
	} {
		f.read("failed upstream "+words, name)
	}
	listed := f.list(`{}`)
	if !slices.Equal(listed.files(), []string{"absolute", "fifo", "folder", "loop", "relative"}) {
		t.Errorf("the list has %q", listed.files())
	}
	for _, r := range listed.Invoices {
		if r.Number != "" || r.Payable || r.Reason == "" || strings.Contains(r.Reason, f.Dir) {
			t.Errorf("got %+v", r)
		}
	}
}
