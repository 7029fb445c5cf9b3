package sepa

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/state"
)

var (
	_       state.Recorder = (*Settings)(nil)
	created                = regexp.MustCompile(`<CreDtTm>([^<]*)<|$`)
)

// CheckRecord implements state.Recorder. It writes the file again, and demands the same bytes.
func (s *Settings) CheckRecord(record jsontext.Value, name string, orders []state.Order) error {
	r, err := runOf(record)
	if err != nil {
		return err
	}
	if r.MessageID != name || !slices.EqualFunc(r.Actions, orders, func(id string, order state.Order) bool { return id == order.ID.String() }) {
		return errors.New("the file is that of another run")
	}
	if slices.ContainsFunc(orders, func(order state.Order) bool { return order.Request.Args == nil }) {
		return s.checkAmounts(r, orders)
	}
	made, err := time.Parse(time.RFC3339, created.FindStringSubmatch(r.XML)[1])
	if err != nil {
		return fmt.Errorf("%s does not say when it was made", r.name())
	}
	content, err := s.write(r.MessageID, made, orders)
	if err == nil && string(content) != r.XML {
		err = fmt.Errorf("%s is not the file that these payments give", r.name())
	}
	return err
}

// checkAmounts is for a run of which some request has been erased.
func (s *Settings) checkAmounts(r run, orders []state.Order) error {
	file, err := pain.Read([]byte(r.XML))
	if err != nil {
		return err
	}
	var signed, sent []string
	for _, order := range orders {
		signed = append(signed, order.Request.Payment.To+" "+order.Request.Payment.Amount.String())
	}
	for _, transfer := range file.Transfers {
		sent = append(sent, transfer.Creditor.IBAN.String()+" "+transfer.Amount.String())
	}
	slices.Sort(signed)
	slices.Sort(sent)
	if file.Debtor.IBAN != s.Debtor.IBAN || !slices.Equal(signed, sent) {
		return fmt.Errorf("%s has other accounts or amounts than these payments", r.name())
	}
	return nil
}
