package model_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// Banks and people change their minds about one invoice, again and again.
func TestAnInvoiceIsNeverSentWhileAnotherPaymentOfItStands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := begin(t, map[string]int{})
		pay := func(t *rapid.T) { h.deliver(h.ask(t, payment{account: gatetest.Contoso, euros: 1})) }
		t.Repeat(map[string]func(*rapid.T){"pay": pay, "hear": h.hear, "settle": h.settle})
		h.end()
	})
}
