package invoice

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign-gate/countersign/internal/iban"
	"github.com/countersign-gate/countersign/internal/money"
)

// plain writes digits of any script, and full-width and joined letters, as ASCII does.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\u066b':
			return '.'
		case r == '\u066c':
			return ','
		case r == '\u2019' || r == '\u02bc':
			return '\''
		case unicode.Is(unicode.Pd, r):
			return '-'
		case r > unicode.MaxASCII && unicode.IsDigit(r):
			zero := r // Each script's digits are in order, in runs of ten.
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return '0' + (r-zero)%10
		}
		return r
	}, norm.NFKC.String(text))
}

// ShowsNumber reports whether Text has an invoice number, in any case and with any punctuation.
// Part of a longer number does not count, nor do digits that are divided otherwise: 1-23 is not 12-3.
func (i *Invoice) ShowsNumber(number string) bool {
	parts := numberParts.FindAllString(plain(number), -1)
	if len(parts) == 0 {
		return false
	}
	digits := func(part string) bool { return '0' <= part[0] && part[0] <= '9' }
	pattern := `(?i)(?:^|[^a-z])`
	if digits(parts[0]) {
		pattern = `(?i)(?:^|[^-/.,0-9]|(?:^|\D)[-/.,])`
	}
	pattern += parts[0]
	for at, part := range parts[1:] {
		least := "0"
		if digits(parts[at]) && digits(part) {
			least = "1"
		}
		pattern += `[^\pL0-9]{` + least + `,3}` + part
	}
	return regexp.MustCompile(pattern + `(?:$|[^-/.,0-9a-z]|[-/.,](?:$|\D))`).MatchString(plain(i.Text))
}

var (
	numberParts = regexp.MustCompile(`[0-9]+|\pL+`)
	// A figure is digits with marks between them. A space belongs to it only before a group of three.
	figures = regexp.MustCompile(`(\d{1,3}(?: \d{3})+(?:[.,]\d+)?)(?:\D|$)|(\d+(?:[.,']\d+)*)`)
	grouped = regexp.MustCompile(`^(?:\d+|[1-9]\d{0,2}(?:[.,' ]\d{2,3})*[.,' ]\d{3})$`)
)

// ShowsAmount reports whether Text has the amount's figure, in any locale's format. The currency is not compared.
func (i *Invoice) ShowsAmount(amount money.Amount) bool {
	number, _ := canonical(amount.Number())
	return i.showsDecimal(number, amount.Currency())
}

func (i *Invoice) showsDecimal(want, currency string) bool {
	is := func(whole, fraction string) bool {
		got, _ := canonical(squeeze(whole) + "." + fraction)
		return got == want && grouped.MatchString(whole)
	}
	_, noThousandths := money.Parse("0.001", currency)
	for _, match := range figures.FindAllStringSubmatch(plain(i.Text), -1) {
		figure := match[1] + match[2]
		if is(figure, "") {
			return true
		}
		// 2.350 is thousands, unless the currency has three decimals.
		at := strings.LastIndexAny(figure, ".,")
		if at < 0 || strings.Count(figure, figure[at:at+1]) > 1 || noThousandths != nil && grouped.MatchString(figure) {
			continue
		}
		if is(figure[:at], figure[at+1:]) {
			return true
		}
	}
	return false
}

// ShowsIBAN reports whether Text has an account, however it is grouped.
func (i *Invoice) ShowsIBAN(account string) bool {
	account = squeeze(account)
	return account != "" && strings.Contains(squeeze(plain(i.Text)), account)
}

var ibanStart = regexp.MustCompile(`(?i)[A-Z]{2}[ .-]?\d ?\d`)

// ShownIBANs returns the valid IBANs in Text, without repeats. One may run over the end of a line.
func (i *Invoice) ShownIBANs() (found []iban.IBAN) {
	const shortest, longest, most = 15, 34, 100
	text := plain(i.Text)
	for _, at := range ibanStart.FindAllStringIndex(text, -1) {
		rest := squeeze(text[at[0]:min(len(text), at[0]+3*longest)])
		for length := shortest; length <= min(longest, len(rest)) && len(found) < most; length++ {
			if !iban.ChecksumOK(rest[:length]) {
				continue
			}
			if account, err := iban.Parse(rest[:length]); err == nil && !slices.Contains(found, account) {
				found = append(found, account)
			}
		}
	}
	return found
}
