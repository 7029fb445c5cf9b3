package invoice_test

import (
	"fmt"
	"testing"

	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/money"
)

func TestShowsAmount(t *testing.T) {
	for _, c := range []struct {
		amount string
		want   bool
		texts  []string
	}{
		{"2350.10 EUR", true, []string{
			"2350.10", "€2,350.10.", "2.350,10 €", "2 350,10EUR", "2\u202f350,10", "2’350.10", "2350,1", "-2350.10", "3  2 350,10", "2027 2350.10", "٢٬٣٥٠٫١٠", "２３５０．１０",
		}},
		{"2350.10 EUR", false, []string{"12350.10", "12 350,10", "2350.11", "2350.101", "235010", "2350  10", "23.50.10", "1,2350.10"}},
		{"2350.00 EUR", true, []string{"2350", "2.350,-", "2,350", "2 350 €", "2350.00"}},
		{"2350.00 EUR", false, []string{"23.50", "2.35", "235000", "2.350.000"}},
		{"2.35 EUR", false, []string{"2.350", "2,350"}},
		{"350.00 EUR", false, []string{"2 350,00", "2,350.00"}},
		{"2.350 KWD", true, []string{"2.350"}},
		{"1234567.80 INR", true, []string{"12,34,567.80"}},
	} {
		amount, err := money.ParseText(c.amount)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range c.texts {
			if (&invoice.Invoice{Text: text}).ShowsAmount(amount) != c.want {
				t.Errorf("%q shows %s: want %t", text, c.amount, c.want)
			}
		}
	}
}

func TestShowsNumber(t *testing.T) {
	for _, c := range []struct {
		number, text string
		want         bool
	}{
		{"INV-3317", "Invoice inv 3317.", true}, {"inv3317", "(INV–3317)", true}, {"018304 / 28865", "Nr.018304/28865, of", true}, {"3317", "请求书3317号", true},
		{"INV-3317", "INV-33170", false}, {"INV-3317", "INV-3317A", false}, {"INV-3317", "INV-3317-2", false}, {"INV-3317", "XINV-3317", false},
		{"1-23", "12-3", false}, {"1-23", "123", false}, {"120", "1,120 or 120.00", false}, {"", "any", false}, {"(.*", "any", false},
	} {
		if (&invoice.Invoice{Text: c.text}).ShowsNumber(c.number) != c.want {
			t.Errorf("%q shows %q: want %t", c.text, c.number, c.want)
		}
	}
}

func TestShownIBANs(t *testing.T) {
	page := &invoice.Invoice{Text: "IBAN:DE89 3704 0044\n0532 0130 00 BIC COBADEFF  nl91-abna-0417-1643-00 1 day\nVAT DE123456789  DE89370400440532013000  NL92ABNA0417164300"}
	if got := fmt.Sprint(page.ShownIBANs()); got != "[DE89370400440532013000 NL91ABNA0417164300]" {
		t.Errorf("got %s", got)
	}
	if !page.ShowsIBAN("NL91 ABNA 0417 1643 00") || page.ShowsIBAN("FR7630006000011234567890189") || page.ShowsIBAN("") {
		t.Error("ShowsIBAN is wrong")
	}
}
