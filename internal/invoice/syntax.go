package invoice

import (
	"encoding/xml"
	"strings"
)

// A field is something that a document states, named as messages name it.
type field string

const (
	number      field = "number"
	typeCode    field = "type code"
	currency    field = "currency"
	amountDue   field = "amount due"
	linesTotal  field = "total of lines"
	netTotal    field = "total before tax"
	taxTotal    field = "tax"
	grandTotal  field = "total"
	prepaid     field = "prepaid amount"
	rounding    field = "rounding"
	means       field = "means of payment"
	mandate     field = "direct debit mandate"
	account     field = "payee account"
	reference   field = "payment reference"
	seller      field = "seller"
	sellerTrade field = "seller's trading name"
	buyer       field = "buyer"
	buyerTrade  field = "buyer's trading name"
	payee       field = "payee"
	payeeLegal  field = "payee's legal name"
	issueDate   field = "issue date"
	dueDate     field = "due date"
	note        field = "note"

	line         field = "line"
	lineName     field = "line's name"
	lineQuantity field = "line's quantity"
	lineAmount   field = "line's amount"
	lineRole     field = "line's role"
)

const formatCreditNote = "ubl-creditnote"

type syntax struct {
	format string
	// namespaces are the prefixes of those that the syntax's own elements are in.
	namespaces []string
	root       *node
}

const (
	ublNamespace      = "urn:oasis:names:specification:ubl:schema:xsd:"
	cefactNamespace   = "urn:un:unece:uncefact:data:standard:"
	zugferd1Namespace = "urn:ferd:CrossIndustryDocument:invoice:1p0"
)

// syntaxes goes by root element.
var syntaxes = map[xml.Name]syntax{
	{Space: ublNamespace + "Invoice-2", Local: "Invoice"}: {
		"ubl", []string{ublNamespace}, ubl("InvoiceTypeCode", "InvoiceLine", "InvoicedQuantity"),
	},
	{Space: ublNamespace + "CreditNote-2", Local: "CreditNote"}: {
		formatCreditNote, []string{ublNamespace}, ubl("CreditNoteTypeCode", "CreditNoteLine", "CreditedQuantity"),
	},
	{Space: cefactNamespace + "CrossIndustryInvoice:100", Local: "CrossIndustryInvoice"}: {
		"cii", []string{cefactNamespace}, cii(strings.NewReplacer()),
	},
	{Space: zugferd1Namespace, Local: "CrossIndustryDocument"}: {
		"zugferd1", []string{cefactNamespace, zugferd1Namespace}, cii(zugferd1Names),
	},
}

// ZUGFeRD 1 has the shape of today's CII under older names.
var zugferd1Names = strings.NewReplacer(
	"ExchangedDocument", "HeaderExchangedDocument",
	"SupplyChainTradeTransaction", "SpecifiedSupplyChainTradeTransaction",
	"HeaderTrade", "SupplyChainTrade",
	"LineTradeSettlement", "SupplyChainTradeSettlement",
	"LineTradeDelivery", "SupplyChainTradeDelivery",
	"HeaderMonetary", "Monetary",
	"LineMonetary", "Monetary",
)

func ubl(typeElement, lineElement, quantityElement string) *node {
	const (
		sellerParty = "AccountingSupplierParty/Party/"
		buyerParty  = "AccountingCustomerParty/Party/"
		legalName   = "PartyLegalEntity/RegistrationName"
		tradingName = "PartyName/Name"
		totals      = "LegalMonetaryTotal/"
	)
	return tree(strings.NewReplacer(), map[field][]string{
		number:       {"ID"},
		typeCode:     {typeElement},
		currency:     {"DocumentCurrencyCode"},
		amountDue:    {totals + "PayableAmount"},
		linesTotal:   {totals + "LineExtensionAmount"},
		netTotal:     {totals + "TaxExclusiveAmount"},
		taxTotal:     {"TaxTotal/TaxAmount"},
		grandTotal:   {totals + "TaxInclusiveAmount"},
		prepaid:      {totals + "PrepaidAmount"},
		rounding:     {totals + "PayableRoundingAmount"},
		means:        {"PaymentMeans/PaymentMeansCode"},
		mandate:      {"PaymentMeans/PaymentMandate/ID"},
		account:      {"PaymentMeans/PayeeFinancialAccount/ID"},
		reference:    {"PaymentMeans/PaymentID"},
		seller:       {sellerParty + legalName},
		sellerTrade:  {sellerParty + tradingName},
		buyer:        {buyerParty + legalName},
		buyerTrade:   {buyerParty + tradingName},
		payee:        {"PayeeParty/" + tradingName},
		payeeLegal:   {"PayeeParty/" + legalName},
		issueDate:    {"IssueDate"},
		dueDate:      {"DueDate", "PaymentMeans/PaymentDueDate", "PaymentTerms/PaymentDueDate"},
		note:         {"Note", "PaymentTerms/Note", "PaymentMeans/InstructionNote"},
		line:         {lineElement},
		lineName:     {lineElement + "/Item/Name"},
		lineQuantity: {lineElement + "/" + quantityElement},
		lineAmount:   {lineElement + "/LineExtensionAmount"},
	})
}

func cii(rename *strings.Replacer) *node {
	const (
		head       = "ExchangedDocument/"
		item       = "SupplyChainTradeTransaction/IncludedSupplyChainTradeLineItem"
		agreement  = "SupplyChainTradeTransaction/ApplicableHeaderTradeAgreement/"
		settlement = "SupplyChainTradeTransaction/ApplicableHeaderTradeSettlement/"
		totals     = settlement + "SpecifiedTradeSettlementHeaderMonetarySummation/"
		payment    = settlement + "SpecifiedTradeSettlementPaymentMeans/"
		terms      = settlement + "SpecifiedTradePaymentTerms/"
	)
	return tree(rename, map[field][]string{
		number:       {head + "ID"},
		typeCode:     {head + "TypeCode"},
		currency:     {settlement + "InvoiceCurrencyCode"},
		amountDue:    {totals + "DuePayableAmount"},
		linesTotal:   {totals + "LineTotalAmount"},
		netTotal:     {totals + "TaxBasisTotalAmount"},
		taxTotal:     {totals + "TaxTotalAmount"},
		grandTotal:   {totals + "GrandTotalAmount"},
		prepaid:      {totals + "TotalPrepaidAmount"},
		rounding:     {totals + "RoundingAmount"},
		means:        {payment + "TypeCode"},
		mandate:      {terms + "DirectDebitMandateID"},
		account:      {payment + "PayeePartyCreditorFinancialAccount/IBANID", payment + "PayeePartyCreditorFinancialAccount/ProprietaryID"},
		reference:    {settlement + "PaymentReference"},
		seller:       {agreement + "SellerTradeParty/Name"},
		buyer:        {agreement + "BuyerTradeParty/Name"},
		payee:        {settlement + "PayeeTradeParty/Name"},
		issueDate:    {head + "IssueDateTime/DateTimeString"},
		dueDate:      {terms + "DueDateDateTime/DateTimeString"},
		note:         {head + "IncludedNote/Content", terms + "Description", payment + "Information"},
		line:         {item},
		lineName:     {item + "/SpecifiedTradeProduct/Name"},
		lineQuantity: {item + "/SpecifiedLineTradeDelivery/BilledQuantity"},
		lineAmount:   {item + "/SpecifiedLineTradeSettlement/SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount"},
		lineRole:     {item + "/AssociatedDocumentLineDocument/LineStatusReasonCode"},
	})
}

// A node is an element on the way to a field.
type node struct {
	field    field
	children map[string]*node
}

func tree(rename *strings.Replacer, paths map[field][]string) *node {
	root := &node{children: map[string]*node{}}
	for f, alternatives := range paths {
		for _, path := range alternatives {
			at := root
			for name := range strings.SplitSeq(rename.Replace(path), "/") {
				if at.children[name] == nil {
					at.children[name] = &node{children: map[string]*node{}}
				}
				at = at.children[name]
			}
			at.field = f
		}
	}
	return root
}
