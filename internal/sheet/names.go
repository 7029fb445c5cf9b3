package sheet

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	ibanField     = "iban"
	nameField     = "name"
	supplierField = "supplier"
	bicField      = "bic"
	latinField    = "latin_name"
)

// The headers that are understood for a payee, with commas between them.
const (
	IBANHeaders = `IBAN, IBAN number, IBAN no, IBAN code, Account IBAN, Bank IBAN, Supplier IBAN, Vendor IBAN, Payee IBAN,
		Code IBAN, N° IBAN, No IBAN, Numéro IBAN, Numéro d'IBAN, IBAN fournisseur, IBAN du fournisseur,
		IBAN bénéficiaire, IBAN du bénéficiaire, IBAN-Nr., IBAN-Nummer, Empfänger-IBAN`
	NameHeaders = `Name, Account holder, Account holder name, Account name, Holder, Payee, Payee name, Beneficiary,
		Beneficiary name, Company, Company name, Legal name,
		Nom, Raison sociale, Nom ou raison sociale, Nom/Raison sociale, Dénomination, Dénomination sociale, Société,
		Titulaire, Titulaire du compte, Nom du titulaire, Bénéficiaire, Nom du bénéficiaire,
		Kontoinhaber, Kontoinhaberin, Inhaber, Empfänger, Empfaenger, Zahlungsempfänger, Zahlungsempfaenger,
		Begünstigter, Firma, Firmenname`
	SupplierHeaders = `Supplier, Supplier name, Vendor, Vendor name, Creditor, Creditor name,
		Fournisseur, Nom fournisseur, Nom du fournisseur, Créancier, Tiers,
		Lieferant, Lieferantenname, Kreditor, Kreditorname, Kreditorenname`
)

// fieldByHeader holds the headers that are understood, folded.
var fieldByHeader = byHeader(map[string]string{
	ibanField: IBANHeaders,
	bicField: `BIC, SWIFT, BIC/SWIFT, SWIFT/BIC, BIC code, SWIFT code, BIC/SWIFT code, SWIFT/BIC code,
		Code BIC, Code SWIFT, Code BIC/SWIFT, Code SWIFT/BIC`,
	latinField:    `Latin name`,
	nameField:     NameHeaders,
	supplierField: SupplierHeaders,
})

func byHeader(headers map[string]string) map[string]string {
	table := map[string]string{}
	for field, list := range headers {
		for header := range strings.SplitSeq(list, ",") {
			table[Fold(header)] = field
		}
	}
	return table
}

// Fold drops case, accents, spaces and punctuation.
func Fold(header string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(header))
}

// mentionsIBAN finds the likes of "New IBAN" and "IBAN2", but not "Liban".
func mentionsIBAN(header string) bool {
	for word := range strings.FieldsFuncSeq(header, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if strings.EqualFold(word, ibanField) {
			return true
		}
	}
	return false
}
