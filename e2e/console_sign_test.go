//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/client"
	"github.com/countersign-gate/countersign/internal/money"
)

func TestConsoleSignsAndRefuses(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	alice := f.phoneOf("alice", synced)
	payment := f.pay("1250.00", "INV-1")
	alice.tap("#line-" + payment.ID + " > a")
	alice.see("#lead", "1,250.00 EUR", "Northwind Supplies", "DE89 3704 0044 0532 0130 00", "INV-1")
	f.bankFiles(0)
	alice.sign("submitted")
	f.wantInBankFile(f.bankFiles(1)[0], "GrpHdr/CtrlSum", "1250.00")

	unwanted := f.pay("99.00", "INV-2")
	alice.open(unwanted.URL)
	alice.refuse("#refuse", "The goods never came")
	f.want("refused refused The goods never came", unwanted)
	f.bankFiles(1)
	f.wantVerified(4)
}

func TestConsoleQuorumAndDeviceBoundRule(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	alice := f.phoneOf("alice", deviceBound)
	bob := f.phoneOf("bob", synced, alice)
	large := f.pay("12000.00", "INV-1")
	alice.open(large.URL)
	alice.sign("waiting for another signature")
	alice.wantCount("#sign", 0)
	f.bankFiles(0)
	bob.open(large.URL)
	bob.sign("submitted")
	f.wantInBankFile(f.bankFiles(1)[0], "GrpHdr/CtrlSum", "12000.00")

	larger := f.pay("25000.00", "INV-2")
	alice.open(larger.URL)
	alice.sign("waiting for another signature")
	bob.open(larger.URL)
	bob.tap("#sign")
	bob.see("#decide .problem", "device")
	f.want("held", larger)
	f.bankFiles(1)
	bobsOther := f.phoneOf("bob", deviceBound, alice)
	bobsOther.open(larger.URL)
	bobsOther.sign("submitted")
	f.bankFiles(2)
	f.wantVerified(10)
}

func TestConsoleSignsARunWithOneTouch(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	alice := f.phoneOf("alice", deviceBound)
	struck := []int{0, 57, 199}
	var lines []*client.Action
	var cents int64
	for i := range 200 {
		amount := int64(10001 + 137*i)
		lines = append(lines, f.pay(money.FromMinor(amount, "EUR").Number(), fmt.Sprint("INV-", 1000+i)))
		if !slices.Contains(struck, i) {
			cents += amount
		}
	}
	total := money.FromMinor(cents, "EUR")
	alice.open(f.origin)
	alice.tap("#tick-all")
	alice.see("#tally-count", "200 of 200 ticked")
	for _, i := range struck {
		alice.tap("#line-" + lines[i].ID + " input")
	}
	late := f.pay("7.00", "LATE")
	alice.wantCount("#line-"+late.ID+" input:not(:checked)", 1)
	alice.see("#tally-count", "197 of 201 ticked")
	if shown := alice.see("#tally-totals"); shown != total.Grouped() {
		t.Errorf("the total is %q; want %q", shown, total.Grouped())
	}

	before := alice.touches()
	alice.sign("197 submitted")
	if touches := alice.touches() - before; touches != 1 {
		t.Errorf("the run took %d touches", touches)
	}
	file := f.bankFiles(1)[0]
	f.wantInBankFile(file, "GrpHdr/NbOfTxs", "197")
	f.wantInBankFile(file, "GrpHdr/CtrlSum", total.Number())
	alice.see("#tally-count", "0 of 4 ticked")
	f.want("held", late)
	for _, i := range struck {
		f.want("held", lines[i])
	}
	f.wantVerified(3)
}

func TestConsoleSignsByKeyboardAlone(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	alice := f.phoneOf("alice", deviceBound)
	f.pay("40.00", "INV-1")
	alice.open(f.origin)
	for _, step := range [][2]string{{"#sign-out", "\r"}, {"#sign-in", "\r"}, {"input[name=line]", " "}, {"#sign", "\r"}} {
		alice.tabTo(step[0])
		alice.press(step[1])
	}
	alice.see("#outcome:focus", "submitted")
	f.wantInBankFile(f.bankFiles(1)[0], "GrpHdr/CtrlSum", "40.00")
}
