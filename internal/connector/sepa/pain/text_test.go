package pain_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
)

var sepaText = regexp.MustCompile(`^[A-Za-z0-9/?:().,'+-]+( [A-Za-z0-9/?:().,'+-]+)*$`)

func TestName(t *testing.T) {
	for text, want := range map[string]string{
		"Müller & Söhne Großhandel":   "Muller + Sohne Grosshandel",
		"Cafe\u0301 L’Œuvre – Noël":   "Cafe L'Oeuvre - Noel",
		"Ærø Łódź Þór Đakovo Țară İş": "Aero Lodz Thor Dakovo Tara Is",
		"ÆBLE A/S": "AEBLE A/S",
		"Παπαδόπουλος ΑΦΟΙ ΟΥΖΟ":            "Papadopoulos AFOI OUZO",
		"Щастие „Жельо“ ЕООД Йорданов":      "Shtastie 'Zhelyo' EOOD Yordanov",
		" Ａｃｍｅ\u00a0\tﬁn\u00adance™ [EU]\n": "Acme finance (EU)",
		"Acme株式会社":                        "Acme Zhu Shi Hui She",
		"第1銀行":                            "Di 1 Yin Xing",
		"شركة النور ٣":                    "shrk lnwr 3",
		"חברת שלום":                       "hbrt shlvm",
		"บริษัท สยาม":                     "brisath syaam",
		"თბილისი":                         "tbilisi",
		"삼성전자":                            "samseongjeonja",
		"ソニー":                             "soni",
		"भारत":                            "bhaart",
		"Երևան":                           "Erewan",
		"Қазақ":                           "Kazak",
		"1&1":                             "1+1",
		strings.Repeat("ß", 40):           strings.Repeat("s", 70),
		strings.Repeat("a", 69) + " GmbH": strings.Repeat("a", 69),
	} {
		if got, err := pain.Name(text); err != nil || got != want {
			t.Errorf("Name(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{"\u00a0": "blank", "★": "Latin spelling", "𓀀1": "Latin spelling", "&-": "Latin spelling"} {
		_, err := pain.Name(text)
		wantError(t, err, cause)
	}
}

func TestRemittance(t *testing.T) {
	for text, want := range map[string]string{
		" ":                        "",
		"rf18 5390\u00a00754 7034": "RF18539007547034",
		"RF 71 2348231":            "RF712348231",
		"Facture n° 12_3 #4, 5 €":  "Facture n 12-3 4, 5 EUR",
		"12*34":                    "12 34",
		"+++090/9337/55493+++":     "+++090/9337/55493+++",
		"RF-2027-001":              "RF-2027-001",
		"RF20 office rent":         "RF20 office rent",
		"Invoice RF2027001":        "Invoice RF2027001",
		strings.Repeat("é", 140):   strings.Repeat("e", 140),
	} {
		if got, err := pain.Remittance(text); err != nil || got != want {
			t.Errorf("Remittance(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"RF19 5390 0754 7034":            "RF creditor reference",
		"rf18 ab90 0754 7":               "RF creditor reference",
		"RF18" + strings.Repeat("5", 22): "RF creditor reference",
		strings.Repeat("x", 139) + "ß":   "141 characters",
		"★★★":                            "Latin letters",
	} {
		_, err := pain.Remittance(text)
		wantError(t, err, cause)
	}
}

var anyText = rapid.OneOf(
	rapid.String(),
	rapid.StringMatching(`[ -~À-ɏΑ-ωЀ-џ\x{300}-\x{30f}\x{2000}-\x{2150}]{0,150}`),
	rapid.StringMatching(`[Rr][FfＦ][ #]?[0-9]{2}[0-9A ]{0,6}`),
)

func TestTextIsInTheSEPASetAndStable(t *testing.T) {
	for limit, spell := range map[int]func(string) (string, error){70: pain.Name, 140: pain.Remittance} {
		written := anyText.Filter(func(text string) bool {
			spelt, err := spell(text)
			return err == nil && (spelt != "" || limit != 140)
		})
		rapid.Check(t, func(t *rapid.T) {
			once, _ := spell(written.Draw(t, "text")) // the filter has seen it succeed
			if twice, err := spell(once); !sepaText.MatchString(once) || len(once) > limit || err != nil || twice != once {
				t.Fatalf("first %q, then %q, %v", once, twice, err)
			}
		})
	}
}

func TestEveryCharacterIsSpeltInTheSEPASet(t *testing.T) {
	for r := range rune(0x20000) {
		if got, err := pain.Name("a" + string(r)); err != nil || !sepaText.MatchString(got) {
			t.Fatalf("%U gives %q, %v", r, got, err)
		}
	}
}
