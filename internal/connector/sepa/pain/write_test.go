package pain_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math/big"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/money"
)

func euros(cents int64) money.Amount { return money.FromMinor(cents, "EUR") }

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v; want an error with %q", err, cause)
	}
}

func sample() pain.File {
	return pain.File{
		Format:    pain.V09,
		MessageID: "RUN-2027-001",
		Created:   time.Date(2027, 1, 4, 10, 30, 0, 999, time.FixedZone("CET", 3600)),
		Debtor: pain.Party{Name: "Acme SAS", IBAN: "FR7630006000011234567890189", Address: &pain.Address{
			Street: "Rue de l'Église", Building: "4", Postcode: "69002", Town: "Lyon", Country: "fr",
		}},
		Transfers: []pain.Transfer{
			{
				EndToEndID: "E1", Amount: euros(1999), Reference: "rf18 5390 0754 7034", ExecuteOn: "2027-01-08",
				Creditor: pain.Party{Name: "Zürcher Uhren AG", IBAN: "CH9300762011623852957", BIC: "ubswchzh80a"},
			},
			{
				EndToEndID: "E2", Amount: euros(235000), Reference: "INV_3317 <paper>", ExecuteOn: "2027-01-05",
				Creditor: pain.Party{Name: "Müller & Söhne GmbH", IBAN: "DE89370400440532013000"},
			},
			{EndToEndID: "E3", Amount: euros(1), ExecuteOn: "2027-01-08", Creditor: pain.Party{Name: "Bloem BV", IBAN: "NL91ABNA0417164300"}},
		},
	}
}

func TestWrite(t *testing.T) {
	want, err := os.ReadFile("testdata/run.xml")
	if err != nil {
		t.Fatal(err)
	}
	file := sample()
	if got, err := pain.Write(file); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %s, %v", got, err)
	}
	if !reflect.DeepEqual(file, sample()) {
		t.Error("Write changed its argument")
	}
}

func TestReadGivesBackWhatWasOrdered(t *testing.T) {
	for _, format := range []pain.Format{pain.V09, pain.V03} {
		file := sample()
		file.Format = format
		written, _ := pain.Write(file)
		got, err := pain.Read(written)
		want := pain.File{
			Format: format, MessageID: file.MessageID, Created: time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC),
			Debtor: pain.Party{Name: "Acme SAS", IBAN: file.Debtor.IBAN},
			Transfers: []pain.Transfer{
				{EndToEndID: "E2", Creditor: pain.Party{Name: "Muller + Sohne GmbH", IBAN: "DE89370400440532013000"}, Amount: euros(235000), Reference: "INV-3317 paper", ExecuteOn: "2027-01-05"},
				{EndToEndID: "E1", Creditor: pain.Party{Name: "Zurcher Uhren AG", IBAN: "CH9300762011623852957"}, Amount: euros(1999), Reference: "RF18539007547034", ExecuteOn: "2027-01-08"},
				file.Transfers[2],
			},
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestCheckAndWriteRefuseAlike(t *testing.T) {
	for cause, spoil := range map[string]func(debtor *pain.Party, t *pain.Transfer){
		"amount: it is not above zero":  func(_ *pain.Party, t *pain.Transfer) { t.Amount = money.Amount{} },
		"at most 999999999.99 EUR":      func(_ *pain.Party, t *pain.Transfer) { t.Amount = euros(1e11) },
		"currency: SEPA carries only":   func(_ *pain.Party, t *pain.Transfer) { t.Amount = money.FromMinor(1, "CHF") },
		"payee name: the name is blank": func(_ *pain.Party, t *pain.Transfer) { t.Creditor.Name = " " },
		"payee iban: TR is outside":     func(_ *pain.Party, t *pain.Transfer) { t.Creditor.IBAN = "TR330006100519786457841326" },
		"check digits":                  func(_ *pain.Party, t *pain.Transfer) { t.Creditor.IBAN = "CH9400762011623852957" },
		"payee bic: banks need it":      func(_ *pain.Party, t *pain.Transfer) { t.Creditor.BIC = "" },
		`payee bic: "UBS" is not`:       func(_ *pain.Party, t *pain.Transfer) { t.Creditor.BIC = "UBS" },
		"payee address town":            func(_ *pain.Party, t *pain.Transfer) { t.Creditor.Address = &pain.Address{Country: "CH"} },
		"reference: ":                   func(_ *pain.Party, t *pain.Transfer) { t.Reference = "RF19539007547034" },
		"debtor address: banks need it": func(d *pain.Party, _ *pain.Transfer) { d.Address = nil },
		"debtor iban: the IBAN is":      func(d *pain.Party, _ *pain.Transfer) { d.IBAN = "" },
		`debtor address country: "UK"`:  func(d *pain.Party, _ *pain.Transfer) { d.Address.Country = "UK" },
		`debtor address country: "FRA"`: func(d *pain.Party, _ *pain.Transfer) { d.Address.Country = "FRA" },
		`debtor address country: ""`:    func(d *pain.Party, _ *pain.Transfer) { d.Address.Country = "" },
		"address town: it takes 36":     func(d *pain.Party, _ *pain.Transfer) { d.Address.Town = strings.Repeat("ß", 18) },
		"address street: nothing of":    func(d *pain.Party, _ *pain.Transfer) { d.Address.Street = "★" },
	} {
		file := sample()
		spoil(&file.Debtor, &file.Transfers[0])
		wantError(t, file.Format.CheckTransfer(file.Debtor, file.Transfers[0]), cause)
		_, err := pain.Write(file)
		wantError(t, err, cause)
	}
}

func TestOnlyADebtorOutsideTheEEANeedsAnAddress(t *testing.T) {
	french := pain.Party{Name: "Acme SAS", IBAN: "FR7630006000011234567890189"}
	if err := pain.V09.CheckTransfer(french, pain.Transfer{Creditor: sample().Transfers[1].Creditor, Amount: euros(1)}); err != nil {
		t.Error(err)
	}
	wantError(t, pain.V09.CheckDebtor(pain.Party{Name: "Acme Ltd", IBAN: "GB29NWBK60161331926819"}), "debtor address")
}

func TestWriteRefusesABadFile(t *testing.T) {
	for cause, spoil := range map[string]func(*pain.File){
		"outside the SEPA set":       func(f *pain.File) { f.MessageID = "RUN_1" },
		"has 27 characters":          func(f *pain.File) { f.MessageID = strings.Repeat("R", 27) },
		"format: ":                   func(f *pain.File) { f.Format = "pain.001.003.03" },
		"cannot hold 1BSWCHZH":       func(f *pain.File) { f.Format, f.Debtor.BIC = pain.V03, "1BSWCHZH" },
		"two slashes":                func(f *pain.File) { f.MessageID = "A//B" },
		"creation time":              func(f *pain.File) { f.Created = time.Time{} },
		"0 transfers":                func(f *pain.File) { f.Transfers = nil },
		"transfer 1: end-to-end id":  func(f *pain.File) { f.Transfers[0].EndToEndID = "" },
		`"E1/" has a slash`:          func(f *pain.File) { f.Transfers[0].EndToEndID = "E1/" },
		`"E1" is used twice`:         func(f *pain.File) { f.Transfers[2].EndToEndID = "E1" },
		"transfer 2: execution date": func(f *pain.File) { f.Transfers[1].ExecuteOn = "" },
		`"2027-02-30" is not a date`: func(f *pain.File) { f.Transfers[1].ExecuteOn = "2027-02-30" },
	} {
		file := sample()
		spoil(&file)
		_, err := pain.Write(file)
		wantError(t, err, cause)
	}
}

var anyParty = rapid.Custom(func(t *rapid.T) pain.Party {
	p := rapid.SampledFrom(sample().Transfers).Draw(t, "account").Creditor
	p.Name = "A" + anyText.Draw(t, "name")
	if rapid.Bool().Draw(t, "has address") {
		p.Address = &pain.Address{
			Street:   rapid.StringMatching(`([a-zéß][a-z&<' ]{0,60}|[a-z]{70})?`).Draw(t, "street"),
			Building: rapid.StringMatching(`[0-9]{0,16}`).Draw(t, "building"),
			Postcode: rapid.StringMatching(`[0-9]{0,16}`).Draw(t, "postcode"),
			Town:     rapid.StringMatching(`[A-ZÅЖ][a-z -]{0,33}`).Draw(t, "town"),
			Country:  p.IBAN.Country(),
		}
	}
	return p
})

// anyFile holds only what the checks let through.
var anyFile = rapid.Custom(func(t *rapid.T) pain.File {
	file := sample()
	file.MessageID = rapid.StringMatching(`[A-Za-z0-9'+-]{1,26}`).Draw(t, "id")
	file.Format = rapid.SampledFrom([]pain.Format{pain.V09, pain.V03}).Draw(t, "format")
	file.Debtor = anyParty.Filter(func(p pain.Party) bool { return file.Format.CheckDebtor(p) == nil }).Draw(t, "debtor")
	file.Transfers = file.Transfers[1:2]
	for n := range rapid.IntRange(0, 20).Draw(t, "count") {
		transfer := pain.Transfer{
			EndToEndID: fmt.Sprint("T/", n),
			Creditor:   anyParty.Draw(t, "creditor"),
			Amount:     euros(rapid.Int64Range(1, 999_999_999_99).Draw(t, "cents")),
			Reference:  anyText.Draw(t, "reference"),
			ExecuteOn:  rapid.StringMatching(`2027-01-0[4-7]`).Draw(t, "date"),
		}
		if file.Format.CheckTransfer(file.Debtor, transfer) == nil {
			file.Transfers = append(file.Transfers, transfer)
		}
	}
	return file
})

type controls struct {
	NbOfTxs int
	CtrlSum string
}

func TestWhatPassesTheChecksIsWrittenExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := anyFile.Draw(t, "file")
		written, err := pain.Write(file)
		if err != nil {
			t.Fatal(err)
		}
		checkEveryText(t, written)
		var parsed struct {
			Header controls `xml:"CstmrCdtTrfInitn>GrpHdr"`
			Blocks []struct {
				controls
				ID   string `xml:"PmtInfId"`
				Date struct {
					XML string `xml:",innerxml"`
				} `xml:"ReqdExctnDt"`
				Amounts []string `xml:"CdtTrfTxInf>Amt>InstdAmt"`
			} `xml:"CstmrCdtTrfInitn>PmtInf"`
		}
		if err := xml.Unmarshal(written, &parsed); err != nil {
			t.Fatal(err)
		}
		var all []string
		want, got := map[string][]string{}, map[string][]string{}
		for _, transfer := range file.Transfers {
			all = append(all, transfer.Amount.Number())
			want[transfer.ExecuteOn] = append(want[transfer.ExecuteOn], transfer.Amount.Number())
		}
		for _, block := range parsed.Blocks {
			date := strings.Trim(block.Date.XML, "</Dt> \n")
			got[date] = block.Amounts
			if block.controls != controlsOf(block.Amounts) || block.ID != pain.BlockID(file.MessageID, date) || len(block.ID) > 35 {
				t.Fatalf("wrong block: %+v", block)
			}
		}
		if parsed.Header != controlsOf(all) || len(parsed.Blocks) != len(want) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v; want %v", parsed, want)
		}
	})
}

func controlsOf(amounts []string) controls {
	sum := new(big.Rat)
	for _, text := range amounts {
		amount, _ := new(big.Rat).SetString(text)
		sum.Add(sum, amount)
	}
	return controls{len(amounts), sum.FloatString(2)}
}

// checkEveryText wants each element to hold either elements or SEPA text.
func checkEveryText(t *rapid.T, written []byte) {
	decoder := xml.NewDecoder(bytes.NewReader(written))
	text, inLeaf := "", false
	for token, _ := decoder.Token(); token != nil; token, _ = decoder.Token() {
		switch token := token.(type) {
		case xml.StartElement:
			text, inLeaf = "", true
		case xml.CharData:
			text = string(token)
		case xml.EndElement:
			if inLeaf && !sepaText.MatchString(text) {
				t.Fatalf("%s holds %q", token.Name.Local, text)
			}
			inLeaf = false
		}
	}
}
