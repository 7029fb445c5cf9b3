package invoices_test

import (
	"strings"
	"testing"
)

// Such names come out of old archives. Other systems refuse to create them.
func TestNamesThatAreNotUTF8DoNotHideTheRest(t *testing.T) {
	f := start(t)
	for _, name := range []string{"a.xml", "f\xe9vrier.xml", "f\xe9vrier/b.xml"} {
		f.put(name, ubl("INV-1"))
	}
	listed := f.list(`{}`).Invoices
	if len(listed) != 3 || !listed[0].Payable {
		t.Fatalf("got %+v", listed)
	}
	for _, r := range listed[1:] {
		if r.Payable || !strings.Contains(r.Reason, "not UTF-8") {
			t.Errorf("got %+v", r)
		}
	}
}
