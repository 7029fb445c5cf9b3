package builtin

import (
	"strconv"
	"testing"

	"github.com/countersign-gate/countersign/internal/op"
)

// crowded is a gate on whose list one supplier has very many accounts.
type crowded struct {
	Gate

	accounts []string
	recorded *op.Request
}

func (c crowded) ListEntry(string, string) *op.ListEntry { return nil }
func (c crowded) Accounts(string, string) []string       { return c.accounts }
func (c crowded) Recorded() *op.Request                  { return c.recorded }

func TestAnImportPastTheBoundIsMadeAgainOnlyAsLargeAsItWasRecorded(t *testing.T) {
	accounts := make([]string, 1_000_001)
	for i := range accounts {
		accounts[i] = strconv.Itoa(i)
	}
	payees, args := list{"payees", op.List{Key: "iban"}}, []byte(`{"entries":[{"iban":"DE89370400440532013000","name":"Staff"}]}`)
	for recorded, made := range map[int]bool{len(accounts) - 1: false, len(accounts): true} {
		rows := []op.Row{{Follows: accounts[:recorded]}}
		_, err := payees.prepareImport(args, crowded{accounts: accounts, recorded: &op.Request{Change: &op.Change{Add: &op.ListChange{Rows: rows}}}})
		if (err == nil) != made {
			t.Errorf("recorded with %d accounts: %v", recorded, err)
		}
	}
}
