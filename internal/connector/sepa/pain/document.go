package pain

import (
	"encoding/xml"
	"strings"
)

// These types follow the schema, whose sequences fix the order of their fields.

const namespace = "urn:iso:std:iso:20022:tech:xsd:"

type document struct {
	XMLName xml.Name
	Header  header  `xml:"CstmrCdtTrfInitn>GrpHdr"`
	Blocks  []block `xml:"CstmrCdtTrfInitn>PmtInf"`
}

type header struct {
	MessageID string `xml:"MsgId"`
	Created   string `xml:"CreDtTm"`
	totals
	Initiator string `xml:"InitgPty>Nm"`
}

type totals struct {
	Count int    `xml:"NbOfTxs"`
	Sum   string `xml:"CtrlSum"`
}

type block struct {
	ID     string `xml:"PmtInfId"`
	Method string `xml:"PmtMtd"`
	totals
	ServiceLevel string        `xml:"PmtTpInf>SvcLvl>Cd"`
	ExecuteOn    date          `xml:"ReqdExctnDt"`
	Debtor       holder        `xml:"Dbtr"`
	IBAN         string        `xml:"DbtrAcct>Id>IBAN"`
	Bank         bank          `xml:"DbtrAgt>FinInstnId"`
	ChargeBearer string        `xml:"ChrgBr"`
	Transactions []transaction `xml:"CdtTrfTxInf"`
}

type date struct {
	V03 string `xml:",chardata"`
	V09 string `xml:"Dt,omitempty"`
}

type transaction struct {
	EndToEndID string      `xml:"PmtId>EndToEndId"`
	Amount     amount      `xml:"Amt>InstdAmt"`
	Bank       *bank       `xml:"CdtrAgt>FinInstnId"`
	Creditor   holder      `xml:"Cdtr"`
	IBAN       string      `xml:"CdtrAcct>Id>IBAN"`
	Remittance *remittance `xml:"RmtInf"`
}

type amount struct {
	Currency string `xml:"Ccy,attr"`
	Number   string `xml:",chardata"`
}

type holder struct {
	Name    string         `xml:"Nm"`
	Address *postalAddress `xml:"PstlAdr"`
}

type postalAddress struct {
	Street   string   `xml:"StrtNm,omitempty"`
	Building string   `xml:"BldgNb,omitempty"`
	Postcode string   `xml:"PstCd,omitempty"`
	Town     string   `xml:"TwnNm,omitempty"`
	Country  string   `xml:"Ctry"`
	Lines    []string `xml:"AdrLine"`
}

type bank struct {
	V03   string  `xml:"BIC,omitempty"`
	V09   string  `xml:"BICFI,omitempty"`
	Other *string `xml:"Othr>Id"`
}

type remittance struct {
	Text       string               `xml:"Ustrd,omitempty"`
	Structured *structuredReference `xml:"Strd>CdtrRefInf"`
}

type structuredReference struct {
	Type      string `xml:"Tp>CdOrPrtry>Cd"`
	Reference string `xml:"Ref"`
}

func (f Format) blockOf(id, executeOn string, debtor Party, transfers []Transfer) block {
	b := block{
		ID: id, Method: "TRF", totals: totalsOf(transfers), ServiceLevel: "SEPA", ExecuteOn: f.dateOf(executeOn),
		Debtor: f.holderOf(debtor), IBAN: debtor.IBAN.String(), Bank: f.bankOf(debtor.BIC), ChargeBearer: "SLEV",
	}
	if debtor.BIC == "" {
		b.Bank.Other = new("NOTPROVIDED")
	}
	for _, t := range transfers {
		b.Transactions = append(b.Transactions, f.transactionOf(t))
	}
	return b
}

func (f Format) transactionOf(t Transfer) transaction {
	tx := transaction{
		EndToEndID: t.EndToEndID,
		Amount:     amount{t.Amount.Currency(), t.Amount.Number()},
		Creditor:   f.holderOf(t.Creditor),
		IBAN:       t.Creditor.IBAN.String(),
	}
	if t.Creditor.BIC != "" {
		tx.Bank = new(f.bankOf(t.Creditor.BIC))
	}
	switch {
	case isCreditorReference(t.Reference):
		tx.Remittance = &remittance{Structured: &structuredReference{"SCOR", t.Reference}}
	case t.Reference != "":
		tx.Remittance = &remittance{Text: t.Reference}
	}
	return tx
}

func (f Format) dateOf(day string) date {
	if f == V03 {
		return date{V03: day}
	}
	return date{V09: day}
}

func (f Format) bankOf(bic string) bank {
	if f == V03 {
		return bank{V03: bic}
	}
	return bank{V09: bic}
}

func (f Format) holderOf(p Party) holder {
	a := p.Address
	switch {
	case a == nil:
		return holder{Name: p.Name}
	case f == V09:
		return holder{p.Name, &postalAddress{a.Street, a.Building, a.Postcode, a.Town, a.Country, nil}}
	}
	// In .03 the SEPA schemas take only a country and two lines.
	line := func(parts ...string) string { return strings.Join(strings.Fields(strings.Join(parts, " ")), " ") }
	lines := []string{line(a.Street, a.Building), line(a.Postcode, a.Town)}
	switch {
	case lines[0] == "":
		lines = lines[1:]
	case len(lines[0]) > maxLine:
		lines = []string{a.Street, line(a.Building, a.Postcode, a.Town)}
	}
	return holder{p.Name, &postalAddress{Country: a.Country, Lines: lines}}
}
