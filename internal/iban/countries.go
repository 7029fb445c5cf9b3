package iban

import "strings"

// A layout has one of these for each character after the check digits.
const (
	digit         = "9"
	letter        = "A"
	letterOrDigit = "X"
)

func digits(n int) string  { return strings.Repeat(digit, n) }
func letters(n int) string { return strings.Repeat(letter, n) }
func either(n int) string  { return strings.Repeat(letterOrDigit, n) }

// layouts follows release 101 of the Swift IBAN registry, shortest first.
var layouts = byCountry(map[string]string{
	"NO":                digits(11),
	"BE":                digits(12),
	"DK FI FO GL SD":    digits(14),
	"FK":                letters(2) + digits(12),
	"NL":                letters(4) + digits(10),
	"MK":                digits(3) + either(10) + digits(2),
	"SI":                digits(15),
	"AT BA EE LT MN XK": digits(16),
	"KZ LU":             digits(3) + either(13),
	"CH LI":             digits(5) + either(12),
	"HR":                digits(17),
	"LV":                letters(4) + either(13),
	"BG":                letters(4) + digits(6) + either(8),
	"BH":                letters(4) + either(14),
	"CR DE ME RS VA":    digits(18),
	"GB IE":             letters(4) + digits(14),
	"GE":                letters(2) + digits(16),
	"AE IL SO TL":       digits(19),
	"GI":                letters(4) + either(15),
	"IQ":                letters(4) + digits(15),
	"OM":                digits(3) + either(16),
	"AD":                digits(8) + either(12),
	"CZ ES SE SK TN":    digits(20),
	"MD":                either(20),
	"PK RO":             letters(4) + either(16),
	"SA":                digits(2) + either(18),
	"VG":                letters(4) + digits(16),
	"LY PT ST":          digits(21),
	"IS":                digits(22),
	"TR":                digits(6) + either(16),
	"BI DJ MR":          digits(23),
	"FR MC":             digits(10) + either(11) + digits(2),
	"GR":                digits(7) + either(16),
	"IT SM":             letters(1) + digits(10) + either(12),
	"AL CY":             digits(8) + either(16),
	"AZ":                letters(4) + either(20),
	"BY":                either(4) + digits(4) + either(16),
	"DO":                either(4) + digits(20),
	"GT":                either(24),
	"HN NI SV":          letters(4) + digits(20),
	"HU PL":             digits(24),
	"LB":                digits(4) + either(20),
	"BR":                digits(23) + letters(1) + either(1),
	"EG":                digits(25),
	"PS QA":             letters(4) + either(21),
	"UA":                digits(6) + either(19),
	"JO YE":             letters(4) + digits(4) + either(18),
	"KW":                letters(4) + either(22),
	"MU":                letters(4) + digits(19) + letters(3),
	"MT":                letters(4) + digits(5) + either(18),
	"SC":                letters(4) + digits(20) + letters(3),
	"LC":                letters(4) + either(24),
	"RU":                digits(14) + either(15),
})

type area int

const (
	outsideSEPA area = iota
	sepaOnly
	eea
)

// areas goes by IBAN prefix, so Jersey counts as GB and Réunion as FR.
var areas = byCountry(map[string]area{
	"AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK": eea,
	"AD AL CH GB GI MC MD ME MK RS SM VA":                                                       sepaOnly,
})

func byCountry[V any](groups map[string]V) map[string]V {
	table := map[string]V{}
	for countries, value := range groups {
		for country := range strings.FieldsSeq(countries) {
			table[country] = value
		}
	}
	return table
}
