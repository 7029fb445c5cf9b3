package document_test

import (
	"testing"

	"github.com/countersign-gate/countersign/internal/document"
	"github.com/countersign-gate/countersign/internal/invoice"
)

var reader = document.NewReader(document.UserCache())

func read(t testing.TB, data []byte) *invoice.Invoice {
	t.Helper()
	got, err := reader.Read(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return got
}
