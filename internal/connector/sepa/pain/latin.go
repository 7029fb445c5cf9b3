package pain

import (
	"strings"
	"unicode"

	"github.com/mozillazg/go-unidecode"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign-gate/countersign/internal/visible"
)

const punctuation = "/-?:().,'+"

func isAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// inSEPASet reports whether every SEPA bank must accept r.
func inSEPASet(r rune) bool {
	return isAlphanumeric(r) || r == ' ' || strings.ContainsRune(punctuation, r)
}

// spellings has the lower-case characters that need more than an accent removed.
var spellings = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'þ': "th",
	'ħ': "h", 'ı': "i", 'ŋ': "n", 'ŧ': "t", 'ə': "e", 'ŀ': "l",

	'α': "a", 'β': "v", 'γ': "g", 'δ': "d", 'ε': "e", 'ζ': "z", 'η': "i", 'θ': "th", 'ι': "i",
	'κ': "k", 'λ': "l", 'μ': "m", 'ν': "n", 'ξ': "x", 'ο': "o", 'π': "p", 'ρ': "r", 'σ': "s",
	'ς': "s", 'τ': "t", 'υ': "y", 'φ': "f", 'χ': "ch", 'ψ': "ps", 'ω': "o",

	// Where languages disagree, Bulgarian wins: it is the euro area's Cyrillic.
	'а': "a", 'б': "b", 'в': "v", 'г': "g", 'д': "d", 'е': "e", 'ж': "zh", 'з': "z", 'и': "i",
	'й': "y", 'к': "k", 'л': "l", 'м': "m", 'н': "n", 'о': "o", 'п': "p", 'р': "r", 'с': "s",
	'т': "t", 'у': "u", 'ф': "f", 'х': "h", 'ц': "ts", 'ч': "ch", 'ш': "sh", 'щ': "sht", 'ъ': "a",
	'ы': "y", 'ь': "y", 'э': "e", 'ю': "yu", 'я': "ya", 'є': "ye", 'і': "i", 'ґ': "g",
	'ђ': "dj", 'ѕ': "dz", 'ј': "j", 'љ': "lj", 'њ': "nj", 'ћ': "c", 'џ': "dz",

	'&': "+", '_': "-", '−': "-", ';': ",", '\\': "/", '|': "/", '⁄': "/", '!': ".", '·': ".",
	'"': "'", '`': "'", '´': "'", 'ʼ': "'", '€': "EUR", '£': "GBP", '%': " pct ", '@': "(at)", '™': "",
}

// latin spells text in the SEPA character set, with single spaces between words.
// A symbol with no spelling becomes a space, so that no two numbers run together.
func latin(text string) string {
	var b strings.Builder
	letters := []rune(norm.NFC.String(text))
	for at, r := range letters {
		if inSEPASet(r) {
			b.WriteRune(r)
			continue
		}
		spelt := spell(unicode.ToLower(r))
		if spelt == "y" && at > 0 && isGreekOu(letters[at-1], r) {
			spelt = "u"
		}
		if unicode.IsUpper(r) && spelt != "" {
			if at+1 < len(letters) && unicode.IsLower(letters[at+1]) {
				spelt = strings.ToUpper(spelt[:1]) + spelt[1:]
			} else {
				spelt = strings.ToUpper(spelt)
			}
		}
		if unicode.Is(unicode.Han, r) {
			spelt = " " + spelt // each is a word
		}
		b.WriteString(spelt)
	}
	return strings.Join(strings.Fields(b.String()), " ")
}

func isGreekOu(first, second rune) bool {
	return strings.ContainsRune("οΟ", first) && strings.ContainsRune("υύΥΎ", second)
}

func spell(r rune) string {
	if spelt, listed := spellings[r]; listed {
		return spelt
	}
	switch {
	case inSEPASet(r):
		return string(r)
	case unicode.IsSpace(r):
		return " "
	case visible.Hidden(r):
		return ""
	// The marks of Thai or Devanagari are vowels, and a Korean syllable reads better whole.
	case !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Common, unicode.Inherited) && sound(r) != "":
		return sound(r)
	case unicode.IsMark(r):
		return ""
	case unicode.Is(unicode.Dash, r):
		return "-"
	case unicode.Is(unicode.Quotation_Mark, r):
		return "'"
	case unicode.Is(unicode.Ps, r):
		return "("
	case unicode.Is(unicode.Pe, r):
		return ")"
	}
	parts := norm.NFKD.String(string(r))
	if parts == string(r) {
		if lower := unicode.ToLower(r); lower != r {
			return strings.ToUpper(spell(lower))
		}
		if unicode.IsLetter(r) {
			return sound(r)
		}
		return " "
	}
	var b strings.Builder
	for _, part := range parts {
		b.WriteString(spell(part))
	}
	return b.String()
}

// sound spells a letter or digit of any script, less the signs that stand for glottal stops and tones.
func sound(r rune) string {
	spelt := strings.ReplaceAll(unidecode.Unidecode(string(r)), "[?]", " ")
	if !unicode.Is(unicode.Han, r) {
		spelt = strings.ToLower(spelt)
	}
	return strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == ' ' {
			return r
		}
		return -1
	}, spelt)
}
