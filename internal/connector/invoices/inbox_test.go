package invoices_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
	"github.com/countersign-gate/countersign/internal/invoice"
)

func TestRead(t *testing.T) {
	f := start(t)
	f.put("2027/a b.xml", ubl("INV-1"))
	want := row{File: "2027/a b.xml", State: "new", Number: "INV-1", AmountDue: "10.00", Payable: true, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(ubl("INV-1"))))}
	for _, spelling := range []string{"2027/a b.xml", "./2027//a b.xml", "x/../2027/a b.xml"} {
		if got := f.read("succeeded", spelling); got != want {
			t.Errorf("%s: got %+v; want %+v", spelling, got, want)
		}
	}
}

func TestStateFollowsThePayment(t *testing.T) {
	f := start(t)
	propose := func(number string) string {
		f.put(number+".xml", ubl("INV-"+number))
		return f.agent.Expect("held", "pay", gatetest.Payment(gatetest.Northwind, "10.00", "inv "+number)).ID
	}
	alice := f.As("alice")
	f.put("1.xml", ubl("INV-1"))
	propose("2")
	details, err := alice.Details(t.Context(), []string{propose("3")})
	gatetest.Check(t, err)
	_, err = alice.Refuse(t.Context(), details, "")
	gatetest.Check(t, err)
	f.Sign("submitted", "alice", propose("4"))
	f.put("4-reminder.xml", ubl("INV4"))
	_, err = f.agent.Withdraw(t.Context(), propose("5"))
	gatetest.Check(t, err)
	// Another supplier's invoice of the same number is another invoice.
	f.agent.Expect("held", "pay", gatetest.Payment(gatetest.Contoso, "10.00", "INV-1"))

	for state, want := range map[string][]string{
		"new": {"1.xml", "5.xml"}, "held": {"2.xml"}, "refused": {"3.xml"}, "paid": {"4-reminder.xml", "4.xml"},
	} {
		if got := f.list(`{"state":"` + state + `"}`).files(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q; want %q", state, got, want)
		}
		if got := f.read("succeeded", want[0]).State; got != state {
			t.Errorf("%s reads as %s; want %s", want[0], got, state)
		}
	}
}

func TestPaging(t *testing.T) {
	f := start(t)
	if empty := f.agent.Expect("succeeded", "list_invoices", `{}`); string(empty.Result) != `{"invoices":[]}` {
		t.Errorf("an empty inbox lists as %s", empty.Result)
	}
	// A walk meets n/x.xml before n.xml, though it sorts after it.
	var want []string
	for i := range 200 {
		want = append(want, fmt.Sprintf("%03d.xml", i), fmt.Sprintf("%03d/x.xml", i))
	}
	for _, name := range want {
		f.put(name, ubl(name))
	}
	first := f.list(`{}`)
	second := f.list(`{"after":"` + first.Next + `"}`)
	if len(first.Invoices) != 200 || len(first.warnings) != 1 || second.Next != "" || len(second.warnings) != 0 {
		t.Errorf("the first page has %d rows and the warnings %q; the last has next %q and %q", len(first.Invoices), first.warnings, second.Next, second.warnings)
	}
	if got := append(first.files(), second.files()...); !slices.Equal(got, want) {
		t.Errorf("the pages hold %q", got)
	}
}

func TestFilesMayComeAndGoBetweenPages(t *testing.T) {
	f := start(t)
	for i := range 203 {
		f.put(fmt.Sprintf("%03d.xml", i), ubl(fmt.Sprint(i)))
	}
	next := `{"after":"` + f.list(`{}`).Next + `"}`
	gatetest.Check(t, os.Remove(f.Path("inbox", "201.xml")))
	if got := f.list(next).files(); !slices.Equal(got, []string{"200.xml", "202.xml"}) {
		t.Errorf("after a file was taken away, the second page holds %q", got)
	}
	f.put("201a.xml", ubl("new"))
	f.list(`{}`)
	if got := f.list(next).files(); !slices.Equal(got, []string{"200.xml", "201a.xml", "202.xml"}) {
		t.Errorf("after a file arrived, the second page of the next listing holds %q", got)
	}
}

func TestAPageThatIsAskedForAgainIsFresh(t *testing.T) {
	f := start(t)
	for i := range 202 {
		f.put(fmt.Sprintf("%03d.xml", i), ubl(fmt.Sprint(i)))
	}
	next := `{"after":"` + f.list(`{}`).Next + `"}`
	f.put("202.xml", ubl("new"))
	for _, want := range [][]string{{"200.xml", "201.xml"}, {"200.xml", "201.xml", "202.xml"}} {
		if got := f.list(next).files(); !slices.Equal(got, want) {
			t.Errorf("the second page holds %q; want %q", got, want)
		}
	}
}

func TestUnreadableFilesAreListedWithTheReason(t *testing.T) {
	f := start(t)
	f.put("good.xml", ubl("INV-1"))
	f.put("scan.pdf", "%PDF-1.7")
	f.put("cut.xml", ubl("INV-2")[:400])
	f.put("empty.xml", "")
	f.put("huge.xml", "")
	gatetest.Check(t, os.Truncate(f.Path("inbox", "huge.xml"), invoice.MaxBytes+1))
	reasons := map[string]string{"scan.pdf": "PDF", "cut.xml": "XML", "empty.xml": "", "huge.xml": "32 MiB"}

	listed := f.list(`{}`).Invoices
	if len(listed) != len(reasons)+1 {
		t.Errorf("got %+v", listed)
	}
	for _, r := range listed {
		words, bad := reasons[r.File]
		if r.Payable == bad || (r.Reason != "") != bad || !strings.Contains(r.Reason, words) {
			t.Errorf("got %+v; want a reason with %q", r, words)
		}
		if bad {
			f.read("failed upstream "+r.Reason, r.File)
		}
	}
	f.read("failed upstream missing.xml", "missing.xml")
	f.read("failed upstream without the inbox's own folder", "inbox/good.xml")
	gatetest.Check(t, os.RemoveAll(f.Path("inbox")))
	f.read("failed upstream the inbox cannot be opened: no such file or directory; the gate's operator", "good.xml")
}
