package sepa

import (
	"regexp"
	"slices"
)

// A meaning is what a report's status comes to.
type meaning int

const (
	received meaning = iota + 1
	paid
	refused
	// These two are results of Verification of Payee, and say nothing of the payment.
	sameName
	otherName
)

func (m meaning) ofName() bool { return m == sameName || m == otherName }

var meanings = map[string]meaning{
	"RCVD": received, "ACTC": received, "ACCP": received, "ACFC": received, "ACSP": received, "ACWC": received,
	"ACWP": received, "PATC": received, "PDNG": received, "PART": received,
	"ACSC": paid, "ACCC": paid,
	"RJCT": refused,
	"RCVC": sameName, "RVMC": otherName, "RVNM": otherName, "RVNA": otherName, "RVCM": otherName, "RVNC": otherName,
}

var nameChecks = map[string]string{
	"RVMC": "RVMC, it is close to the holder's, which the bank's report gives",
	"RVNM": "RVNM, it is not the holder's",
	"RVNA": "RVNA, it could not be checked",
	"RVCM": "RVCM, it does not match",
	"RVNC": "RVNC, the check is not complete",
}

var (
	duplicateCodes = []string{"AM05", "DU01", "DU02", "DU03", "DU04", "DU05", "DUPL", "RF01"}
	duplicateWords = regexp.MustCompile(`(?i)dupli[ck]|already exist|doppel|doublon`)
	reasonCode     = regexp.MustCompile(`^[A-Z]{2}[A-Z0-9]{2}$`)
)

// isDuplicate reads the bank's free text only where no code says more. Believing it moves nothing.
func isDuplicate(codes []string, remark string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return slices.Contains(duplicateCodes, code) }) ||
		!explained(codes) && duplicateWords.MatchString(remark)
}

func explained(codes []string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return reasons[code] != "" && code != "MS03" })
}

// because ends a message to the agent, so it takes nothing from the file but a code.
func because(codes ...string) string {
	for _, code := range codes {
		if words := reasons[code]; words != "" {
			return " (" + code + "): " + words
		}
	}
	if at := slices.IndexFunc(codes, reasonCode.MatchString); at >= 0 {
		return " (" + codes[at] + "); a person can read why in the bank's file"
	}
	return ", and gave no code for the reason"
}

var reasons = map[string]string{
	"AC01": "the account number is wrong",
	"AC02": "the paying account's number is wrong",
	"AC03": "the payee's account number is wrong",
	"AC04": "the account is closed",
	"AC06": "the account is blocked",
	"AG01": "the account cannot take such a payment",
	"AG02": "the bank does not accept this kind of order",
	"AM02": "the amount is over what the bank allows",
	"AM04": "the paying account lacks the funds",
	"AM05": "it was taken for a duplicate",
	"AM09": "the amount is not what was expected",
	"AM10": "the file's control sum is wrong",
	"BE01": "the name does not go with the account",
	"BE04": "the payee's address is missing or wrong",
	"CH03": "the day of execution is too far ahead",
	"CH04": "the day of execution is too far back",
	"CNOR": "the payee's bank takes no SEPA transfers",
	"DNOR": "the paying bank sends no SEPA transfers",
	"DS02": "someone cancelled the order at the bank",
	"DT01": "the date is not allowed",
	"ED05": "settlement between the banks failed",
	"FF01": "the file's format is wrong",
	"FOCR": "it was recalled",
	"MD07": "the account's holder has died",
	"MS02": "the payee refused it",
	"MS03": "the bank gives no reason",
	"RC01": "the BIC is wrong",
	"RR01": "the law asks for the payer's account or id",
	"RR02": "the law asks for the payer's name or address",
	"RR03": "the law asks for the payee's name or address",
	"RR04": "a regulation forbids it",
	"TM01": "it came after the bank's cut-off time",
}
