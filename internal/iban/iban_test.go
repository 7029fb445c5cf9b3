package iban_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/iban"
)

const german = "DE89370400440532013000"

func TestParseReadsWhatPeopleWrite(t *testing.T) {
	for _, text := range []string{
		german,
		"de89 3704 0044 0532 0130 00",
		" DE89\u00a03704\u202f0044\t0532\u20090130 00\r\n",
		"DE89-3704-0044-0532-0130-00",
		"IBAN DE89 3704 0044 0532 0130 00",
		"iban : " + german,
	} {
		if got, err := iban.Parse(text); err != nil || got != german {
			t.Errorf("Parse(%q) = %q, %v; want %s", text, got, err, german)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                "empty",
		"IBAN:":                           "empty",
		"DE":                              "country code and two check digits",
		"370400440532013000":              "country code and two check digits",
		"DE89.3704.0044.0532.0130.00":     "U+002E '.'",
		"DE89\u200b370400440532013000":    "U+200B",
		"D\u041589370400440532013000":     "U+0415",
		"\u0131E29AIBK93115212345678":     "U+0131",
		"DE89\xff370400440532013000":      "U+FFFD",
		"US89370400440532013000":          "start with US",
		"DE8937040044053201300":           "21 characters, and one from DE has 22",
		"DE8937O400440532013000":          "character 7 is O, and in one from DE it is a digit",
		"NL914BNA0417164300":              "character 5 is 4, and in one from NL it is a letter",
		"DE89370400440532013001":          "check digits",
		"GB00HLFX11016111455365":          "check digits",
		"GB01BARC20714583608387":          "check digits",
		german + strings.Repeat("0", 1e6): "1000022 characters",
	} {
		got, err := iban.Parse(text)
		if err == nil || !strings.Contains(err.Error(), cause) || len(err.Error()) > 200 {
			t.Errorf("Parse(%.40q) = %q, %.300v; want a short error with %q", text, got, err, cause)
		}
	}
}

func TestAreasAndForms(t *testing.T) {
	for _, c := range []struct {
		grouped   string
		sepa, eea bool
	}{
		{"FR76 3000 6000 0112 3456 7890 189", true, true},
		{"NO93 8601 1117 947", true, true},
		{"BE68 5390 0754 7034", true, true},
		{"CH93 0076 2011 6238 5295 7", true, false},
		{"GB29 NWBK 6016 1331 9268 19", true, false},
		{"TR33 0006 1005 1978 6457 8413 26", false, false},
		{"FO62 6460 0001 6316 34", false, false},
	} {
		got, err := iban.Parse(c.grouped)
		if err != nil || got.Grouped() != c.grouped || got.Country() != c.grouped[:2] || got.InSEPA() != c.sepa || got.InEEA() != c.eea {
			t.Errorf("Parse(%q) = %q (SEPA %t, EEA %t), %v", c.grouped, got.Grouped(), got.InSEPA(), got.InEEA(), err)
		}
	}
	if zero := iban.IBAN(""); zero.Country() != "" || zero.InSEPA() || zero.InEEA() {
		t.Error("the zero IBAN must be in no country")
	}
}

func TestDecodingValidates(t *testing.T) {
	var got iban.IBAN
	if err := json.Unmarshal([]byte(`"de89 3704 0044 0532 0130 00"`), &got); err != nil || got.String() != german {
		t.Errorf("got %q, %v", got, err)
	}
	if err := json.Unmarshal([]byte(`"DE88370400440532013000"`), &got); err == nil {
		t.Error("wrong check digits were decoded")
	}
}

// withCheckDigits follows the standard's definition, with big numbers, apart from the package's own arithmetic.
func withCheckDigits(country, account string) string {
	var decimal strings.Builder
	for _, r := range account + country + "00" {
		value, _ := strconv.ParseInt(string(r), 36, 0)
		decimal.WriteString(strconv.FormatInt(value, 10))
	}
	number, _ := new(big.Int).SetString(decimal.String(), 10)
	return fmt.Sprintf("%s%02d%s", country, 98-number.Mod(number, big.NewInt(97)).Int64(), account)
}

func TestOneWrongDigitIsAlwaysCaught(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		valid := withCheckDigits("NL", rapid.StringMatching(`[A-Z]{4}[0-9]{10}`).Draw(t, "account"))
		if _, err := iban.Parse(valid); err != nil {
			t.Fatal(err)
		}
		typo := []byte(valid)
		at := rapid.IntRange(8, len(typo)-1).Draw(t, "at")
		typo[at] = '0' + (typo[at]-'0'+rapid.ByteRange(1, 9).Draw(t, "by"))%10
		if _, err := iban.Parse(string(typo)); err == nil {
			t.Fatalf("%s passed, and so did %s", valid, typo)
		}
	})
}

func TestParseBIC(t *testing.T) {
	for text, want := range map[string]string{"cobadeff": "COBADEFF", "COBA DE FF XXX": "COBADEFFXXX", "E097AEXXXXX": "E097AEXXXXX"} {
		if got, err := iban.ParseBIC(text); err != nil || got != want {
			t.Errorf("ParseBIC(%q) = %q, %v; want %s", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{"": "0 characters", "COBADEFFX": "9 characters", "COBA12FF": "country code", "COBADEF_": "U+005F"} {
		if _, err := iban.ParseBIC(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseBIC(%q): %v; want %q", text, err, cause)
		}
	}
}
