package pain_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/money"
)

// A name and a reference stand in the file in the SEPA character set, exactly as the signer was shown them.
func FuzzWriteAndRead(f *testing.F) {
	f.Add("Müller & Söhne", "RF18 5390 0754 7034")
	f.Add("Ουρανός 北京 <b>", "Rechnung №1 // ]]>")
	f.Add(strings.Repeat("Щ", 40), "/a/")
	sepa := regexp.MustCompile(`^[A-Za-z0-9/?:().,'+ -]*$`)
	f.Fuzz(func(t *testing.T, typedName, typedReference string) {
		name, badName := pain.Name(typedName)
		reference, badReference := pain.Remittance(typedReference)
		if badName != nil || badReference != nil {
			return
		}
		if !sepa.MatchString(name+reference) || len(name) > 70 || len(reference) > 140 {
			t.Fatalf("%q and %q become %q and %q", typedName, typedReference, name, reference)
		}
		payee := pain.Party{Name: name, IBAN: "DE89370400440532013000"}
		file := pain.File{
			Format: pain.V09, MessageID: "M", Created: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC), Debtor: pain.Party{Name: name, IBAN: "FR7630006000011234567890189"},
			Transfers: []pain.Transfer{{EndToEndID: "E", Creditor: payee, Amount: money.FromMinor(1, "EUR"), Reference: reference, ExecuteOn: "2027-01-05"}},
		}
		content, err := pain.Write(file)
		if err != nil {
			t.Fatal(err)
		}
		if read, err := pain.Read(content); err != nil || !reflect.DeepEqual(read, file) {
			t.Fatalf("%+v is read back as %+v, %v", file, read, err)
		}
	})
}
