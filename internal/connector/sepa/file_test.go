package sepa_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
)

func TestRunsFileCanBeFetchedAndRecalled(t *testing.T) {
	b, file := twoBlocks(t)
	record := b.sent[0].Record
	content, err := pain.Write(file)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(b.outbox, file.MessageID+".xml"), content, 0o600))
	for _, inOutbox := range []bool{true, false, false} {
		got, err := b.reconciler.File(record)
		check(t, err)
		if got.Name != file.MessageID+".xml" || string(got.Content) != string(content) || got.Count != 3 || got.Sum.String() != "70.00 EUR" || got.InOutbox != inOutbox {
			t.Errorf("got %+v", got)
		}
		check(t, b.reconciler.Recall(record))
	}
	if b.reconciler.Recall([]byte(`{"message_id":"../other"}`)) == nil {
		t.Error("a record of no run was recalled")
	}
}
