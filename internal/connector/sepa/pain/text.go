package pain

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/countersign-gate/countersign/internal/iban"
)

const (
	maxName       = 70
	maxRemittance = 140
)

// Name returns a name as it will stand in the file: in the SEPA character set, and cut to 70 characters.
func Name(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the name is blank; give the account holder's legal name")
	}
	name := latin(text)
	name = strings.TrimSpace(name[:min(len(name), maxName)])
	lostEveryLetter := strings.ContainsFunc(text, unicode.IsLetter) && !strings.ContainsFunc(name, unicode.IsLetter)
	if lostEveryLetter || !strings.ContainsFunc(name, isAlphanumeric) {
		return "", fmt.Errorf("nothing of %.70q can be written in a SEPA file; give a Latin spelling of the name", text)
	}
	return name, nil
}

var (
	creditorReference = regexp.MustCompile(`^RF\d\d[A-Z0-9]{1,21}$`)
	// RF and only digits, or RF and blocks of four, as on a payment slip. "RF20 office rent" is neither.
	meantAsCreditorReference = regexp.MustCompile(`^RF( ?\d){3,}$|^RF\d\d( ?[A-Z0-9]{4}){0,5} ?[A-Z0-9]{1,4}$`)
)

// Remittance returns a payment's reference as it will stand in the file: an
// ISO 11649 RF creditor reference without spaces, or else text in the SEPA
// character set. It is never cut, because the payee matches the payment by it.
func Remittance(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	reference := latin(text)
	switch compact := iban.Compact(reference); {
	case isCreditorReference(compact):
		return compact, nil
	case !strings.ContainsFunc(reference, isAlphanumeric):
		return "", fmt.Errorf("nothing of %.40q can be written in a SEPA file; use Latin letters or digits", text)
	case len(reference) > maxRemittance:
		return "", fmt.Errorf("%.40q… takes %d characters in a SEPA file, which holds %d; shorten it", text, len(reference), maxRemittance)
	case meantAsCreditorReference.MatchString(strings.ToUpper(reference)):
		return "", fmt.Errorf("%.40q looks like an RF creditor reference but fails its check; copy it again or, if it is not one, put a word such as Invoice before it", text)
	}
	return reference, nil
}

func isCreditorReference(compact string) bool {
	return creditorReference.MatchString(compact) && iban.ChecksumOK(compact)
}
