package payables

import "github.com/countersign-gate/countersign/internal/sheet"

const (
	invoiceField       = "invoice"
	supplierField      = "supplier"
	nameField          = "name"
	ibanField          = "iban"
	paymentStatusField = "payment status"
	paidField          = "paid"
	statusField        = "status"
	paidOnField        = "payment date"
	balanceField       = "open balance"
)

var paidLayout = sheet.Layout{
	Needs: [][]string{{invoiceField}, {supplierField, nameField, ibanField}},
	Parts: map[string]string{"status": statusField, "statut": statusField, "zustand": statusField},
	Headers: map[string][]string{
		// An accounting program has a number of its own for each invoice. The supplier's is the one that an agent gives.
		invoiceField: {
			`Supplier invoice number, Supplier invoice no, Supplier invoice, Vendor invoice number, Vendor invoice no, Vendor invoice,
			External document no, External document number, Bill reference,
			N° facture fournisseur, N° de facture fournisseur, Numéro de facture fournisseur, Facture fournisseur, Réf. facture fournisseur, N° doc. externe,
			Externe Belegnummer, Externe Belegnr., Externe Rechnungsnummer, Fremdbelegnummer, Lieferantenrechnungsnummer, Kred.-Rechnungsnr.`,
			`Invoice number, Invoice no, Invoice nr, Invoice num, Inv no, Bill number, Bill no,
			Numéro de facture, Numéro de la facture, Numéro facture, N° de facture, N° facture, No de facture, No facture, Nº de facture, Nº facture, Num facture,
			Rechnungsnummer, Rechnungsnr., Rechnung Nr., Re.-Nr., Rg.-Nr.`,
			`Invoice, Invoice ref, Invoice reference, Invoice ID, Bill, Facture, Réf. facture, Référence facture, Rechnung, Belegfeld 1`,
			`Num, Number, Document no, Document number, Reference, Ref, Ref no, Reference number,
			Numéro, N° pièce, N° de pièce, Numéro de pièce, PieceRef, Belegnummer, Belegnr., Nummer, Referenz`,
		},
		supplierField: {
			`Nom du tiers, CompAuxLib, Vendor display name`,
			sheet.SupplierHeaders,
			`Contact name, Contact, Partner, Partenaire, Geschäftspartner, Kontakt, Rechnungssteller`,
		},
		nameField:          {sheet.NameHeaders},
		ibanField:          {`IBAN Empfänger, IBAN Zahlungsempfänger, IBAN Lieferant, Creditor IBAN, Beneficiary IBAN`, sheet.IBANHeaders},
		paymentStatusField: {`Payment status, Payment state, Paid status, Zahlungsstatus, Zahlstatus, Bezahlstatus, Statut de paiement, Statut du paiement, Statut paiement, État du paiement, État de paiement, Statut du règlement`},
		paidField:          {`Paid, Is paid, Bezahlt, Gezahlt, Ausgeglichen, Payé, Payée, Réglé, Réglée`},
		statusField:        {`Status, Invoice status, Bill status, Rechnungsstatus, Belegstatus, Statut, État`, `State, Etat facture, Etat de la facture, Stand, Situation`},
		paidOnField:        {`Paid on, Paid date, Date paid, Payment date, Fully paid on date, Bezahlt am, Gezahlt am, Zahldatum, Zahlungsdatum, Payé le, Payée le, Réglé le, Date de paiement, Date de règlement`},
		balanceField:       {`Open balance, Open amount, Outstanding, Amount outstanding, Outstanding amount, Remaining amount, Invoice amount due, Offener Betrag, Restbetrag, Offen, Reste à payer, Reste dû, Restant dû, Solde dû`},
	},
}
