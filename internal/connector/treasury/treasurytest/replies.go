package treasurytest

import (
	"cmp"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// An object is JSON on its way out.
type object map[string]any

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body)
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	answer(w, status, object{"errors": object{"code": code, "message": message}})
}

// resource adds what every resource has, and the members that the vendor always sends, here as null.
func (s *Server) resource(kind, id, nulls string, members object) object {
	now := s.Now().UTC().Format(time.RFC3339)
	o := object{"id": id, "object": kind, "live_mode": !s.Sandbox, "created_at": now, "updated_at": now}
	for name := range strings.FieldsSeq(nulls) {
		o[name] = nil
	}
	maps.Copy(o, members)
	return o
}

func (s *Server) orderJSON(o *Order) object {
	reply := s.resource("payment_order", o.ID, `subtype accounting_category_id accounting_ledger_class_id description statement_descriptor
		process_after purpose charge_bearer foreign_exchange_indicator foreign_exchange_contract originating_party_name originating_party_address
		ultimate_originating_party_name ultimate_originating_party_identifier ultimate_receiving_party_name ultimate_receiving_party_identifier
		send_remittance_advice expires_at receiving_account ultimate_originating_account ultimate_originating_account_id
		ultimate_originating_account_type counterparty_id ledger_transaction_id current_return current_hold vendor_failure_reason
		foreign_exchange_rate vendor_attributes batch_id`, object{
		"type": o.Type, "status": o.Status, "amount": o.Amount, "currency": o.Currency, "direction": o.Direction, "priority": "normal",
		"originating_account_id": o.From, "originating_account_type": "internal_account",
		"receiving_account_id": o.ID, "receiving_account_type": "external_account",
		"external_id": o.ExternalID, "metadata": o.Metadata, "remittance_information": o.Remittance,
		"effective_date": cmp.Or(o.EffectiveDate, o.Created.Format(time.DateOnly)), "created_at": o.Created.Format(time.RFC3339),
		"accounting": object{"account_id": nil, "class_id": nil}, "nsf_protected": false, "reconciliation_status": "unreconciled",
		"transaction_ids": []string{}, "reference_numbers": []string{},
	})
	if !s.Private {
		to := s.externalJSON(o)
		delete(to, "counterparty_id")
		reply["receiving_account"] = to
	}
	switch o.Status {
	case "failed":
		reply["vendor_failure_reason"] = "insufficient funds"
	case "returned":
		reply["current_return"] = s.resource("return", o.ID, `discarded_at code date_of_death corrections transaction_line_item_id transaction_id
			failure_reason current_return ledger_transaction_id additional_information data`, object{
			"returnable_id": o.ID, "returnable_type": "payment_order", "reason": "account closed", "status": "completed", "type": "sepa", "role": "receiving",
			"reconciliation_status": "reconciled", "internal_account_id": o.From, "amount": o.Amount, "currency": o.Currency, "reference_numbers": []string{},
		})
	}
	return reply
}

func (s *Server) numbersJSON(iban string) []object {
	number := s.resource("account_detail", AccountID, "discarded_at", object{"account_number_type": "iban", "account_number_safe": iban[max(0, len(iban)-4):]})
	if !s.Private {
		number["account_number"] = iban
	}
	return []object{number}
}

func (s *Server) externalJSON(o *Order) object {
	return s.resource("external_account", o.ID, "discarded_at party_type party_address name counterparty_id external_id ledger_account_id card_id verification_source", object{
		"account_type": "other", "party_name": o.To.Name, "account_details": s.numbersJSON(o.To.Numbers[0].IBAN),
		"routing_details": []string{}, "contact_details": []string{}, "metadata": object{}, "verification_status": "unverified",
	})
}

func (s *Server) internalJSON() object {
	return s.resource("internal_account", AccountID, `account_type party_type party_address name parent_account_id counterparty_id vendor_id
		legal_entity_id ledger_account_id contra_ledger_account_id external_id debitable`, object{
		"party_name": "Acme SAS", "account_details": s.numbersJSON(AccountIBAN), "currency": "EUR", "status": "active",
		"account_capabilities": []string{}, "routing_details": []string{}, "metadata": object{},
		"connection": s.resource("connection", AccountID, "discarded_at vendor_customer_id", object{"vendor_id": AccountID, "vendor_name": "Example Bank"}),
	})
}
