package pain

import "encoding/xml"

// These types follow the schema, whose sequences fix the order of their fields.

type document struct {
	XMLName xml.Name `xml:"urn:iso:std:iso:20022:tech:xsd:pain.001.001.09 Document"`
	Header  header   `xml:"CstmrCdtTrfInitn>GrpHdr"`
	Blocks  []block  `xml:"CstmrCdtTrfInitn>PmtInf"`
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
	ExecuteOn    string        `xml:"ReqdExctnDt>Dt"`
	Debtor       holder        `xml:"Dbtr"`
	IBAN         string        `xml:"DbtrAcct>Id>IBAN"`
	Bank         bank          `xml:"DbtrAgt>FinInstnId"`
	ChargeBearer string        `xml:"ChrgBr"`
	Transactions []transaction `xml:"CdtTrfTxInf"`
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
	Street   string `xml:"StrtNm,omitempty"`
	Building string `xml:"BldgNb,omitempty"`
	Postcode string `xml:"PstCd,omitempty"`
	Town     string `xml:"TwnNm"`
	Country  string `xml:"Ctry"`
}

type bank struct {
	BIC   string  `xml:"BICFI,omitempty"`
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

func blockOf(id, executeOn string, debtor Party, transfers []Transfer) block {
	b := block{
		ID: id, Method: "TRF", totals: totalsOf(transfers), ServiceLevel: "SEPA", ExecuteOn: executeOn,
		Debtor: holderOf(debtor), IBAN: debtor.IBAN.String(), Bank: bank{BIC: debtor.BIC}, ChargeBearer: "SLEV",
	}
	if debtor.BIC == "" {
		b.Bank.Other = new("NOTPROVIDED")
	}
	for _, t := range transfers {
		b.Transactions = append(b.Transactions, transactionOf(t))
	}
	return b
}

func transactionOf(t Transfer) transaction {
	tx := transaction{
		EndToEndID: t.EndToEndID,
		Amount:     amount{t.Amount.Currency(), t.Amount.Number()},
		Creditor:   holderOf(t.Creditor),
		IBAN:       t.Creditor.IBAN.String(),
	}
	if t.Creditor.BIC != "" {
		tx.Bank = &bank{BIC: t.Creditor.BIC}
	}
	switch {
	case isCreditorReference(t.Reference):
		tx.Remittance = &remittance{Structured: &structuredReference{"SCOR", t.Reference}}
	case t.Reference != "":
		tx.Remittance = &remittance{Text: t.Reference}
	}
	return tx
}

func holderOf(p Party) holder { return holder{p.Name, (*postalAddress)(p.Address)} }
