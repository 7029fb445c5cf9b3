package op_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/op"
)

// wantClasses checks that fold joins the spellings of each class, and keeps the classes apart.
func wantClasses(t *testing.T, fold func(string) string, classes [][]string) {
	t.Helper()
	seen := map[string]string{}
	for _, class := range classes {
		folded := fold(class[0])
		if other, taken := seen[folded]; taken {
			t.Errorf("%q and %q are taken for one", other, class[0])
		}
		seen[folded] = class[0]
		for _, spelling := range class[1:] {
			if fold(spelling) != folded {
				t.Errorf("%q and %q are taken for two", class[0], spelling)
			}
		}
	}
}

func TestFoldInvoice(t *testing.T) {
	wantClasses(t, op.FoldInvoice, [][]string{
		{"INV-3317", "inv 3317", "INV3317", " Inv. #003317 ", "ＩＮＶ－３３１７", "INV\u20113317", "I\u200bNV-3317"},
		{"INV-3318"}, {"INV-33170"}, {"3317"}, {"INV-3317a", "INV 3317-A"},
		{"1-23", "1/23", "01 023"}, {"12-3"}, {"123"},
		{"0", "000"}, {"0-0"}, {"СЧ-7", "сч 7"},
	})
}

func TestFoldInvoiceIsStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		once := op.FoldInvoice(rapid.StringOf(rapid.RuneFrom([]rune("aZ019 -/éßİ３½\u0301\u200b"))).Draw(t, "number"))
		if twice := op.FoldInvoice(once); twice != once {
			t.Fatalf("%q folds again to %q", once, twice)
		}
	})
}

func TestFoldName(t *testing.T) {
	wantClasses(t, op.FoldName, [][]string{
		{"Société Générale S.A.", "SOCIETE GENERALE SA", "Socie\u0301te\u0301\u00a0Générale, sa"},
		{"Straße 1", "STRASSE1"}, {"Straße 2"}, {"東京商事"}, {"大阪商事"},
	})
}

// Plain text takes a quicker way. A no-break space at its end sends it the long way, and is dropped.
func TestPlainTextFoldsAsAnyOther(t *testing.T) {
	for r := range rune(128) {
		text := string([]rune{r, 'A', r, '0', r, '7', 'z', r})
		for name, fold := range map[string]func(string) string{"text": op.FoldText, "name": op.FoldName, "invoice": op.FoldInvoice} {
			if quick, long := fold(text), fold(text+"\u00a0"); quick != long {
				t.Errorf("the %s %+q folds to %+q; want %+q", name, text, quick, long)
			}
		}
	}
}

func TestBusinessKeysOutliveANewAccountOrANewName(t *testing.T) {
	supplier, account := (&op.Payment{From: "F", To: "A", Supplier: "Northwind", Invoice: "INV-1"}).BusinessKeys()
	for name, c := range map[string]struct {
		payment                   op.Payment
		sameSupplier, sameAccount bool
	}{
		"new account":   {op.Payment{From: "F", To: "B", Supplier: "NORTHWIND", Invoice: "inv 1"}, true, false},
		"new name":      {op.Payment{From: "F", To: "A", Supplier: "Southwind", Invoice: "inv 1"}, false, true},
		"other invoice": {op.Payment{From: "F", To: "A", Supplier: "Northwind", Invoice: "INV-2"}, false, false},
		"other funds":   {op.Payment{From: "G", To: "A", Supplier: "Northwind", Invoice: "INV-1"}, false, false},
	} {
		bySupplier, byAccount := c.payment.BusinessKeys()
		if slices.Equal(bySupplier, supplier) != c.sameSupplier || slices.Equal(byAccount, account) != c.sameAccount {
			t.Errorf("%s: got %v and %v beside %v and %v", name, bySupplier, byAccount, supplier, account)
		}
	}
}
