package iban_test

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/iban"
)

// An IBAN has the letters and digits that were typed, passes ISO 7064 in plain arithmetic, and has one spelling.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"DE89370400440532013000", "iban: nl91 abna-0417\u00a01643 00", "FR1420041010050500013M02606", "DE00370400440532013000", "IBAN", "ıT60X0542811101000000123456"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		account, err := iban.Parse(text)
		if err != nil {
			return
		}
		typed := strings.ToUpper(regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(text, ""))
		var digits string
		for _, r := range account[4:] + account[:4] {
			value, _ := strconv.ParseInt(string(r), 36, 8)
			digits += fmt.Sprint(value)
		}
		number, _ := new(big.Int).SetString(digits, 10)
		if strings.TrimPrefix(typed, "IBAN") != account.String() || number.Mod(number, big.NewInt(97)).Int64() != 1 {
			t.Fatalf("%q is read as %s", text, account)
		}
		if again, err := iban.Parse(account.Grouped()); again != account {
			t.Fatalf("%s is read back as %s, %v", account.Grouped(), again, err)
		}
	})
}

func FuzzParseBIC(f *testing.F) {
	for _, seed := range []string{"COBADEFF", "coba de ff xxx", "COBA1EFF", "COBADEFFX", "COBADEF\u212a"} {
		f.Add(seed)
	}
	iso9362 := regexp.MustCompile(`^[A-Za-z0-9]{4}[A-Za-z]{2}[A-Za-z0-9]{2}([A-Za-z0-9]{3})?$`)
	f.Fuzz(func(t *testing.T, text string) {
		typed := strings.Join(strings.Fields(text), "")
		if got, err := iban.ParseBIC(text); iso9362.MatchString(typed) != (err == nil) || err == nil && got != strings.ToUpper(typed) {
			t.Fatalf("%q gives %q, %v", text, got, err)
		}
	})
}
