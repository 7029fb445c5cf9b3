package sepa

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/state"
)

func TestARegisterKnowsMoreThanItKeepsInMemory(t *testing.T) {
	t.Parallel()
	id := func(index int64) action.ID { return action.NewID(index, action.Entropy{1}) }
	var lines strings.Builder
	const last = 6 * remembered
	for index := int64(2); index <= last; index += 2 {
		lines.WriteString("\n" + id(index).String())
	}
	path := filepath.Join(t.TempDir(), "released")
	if err := os.WriteFile(path, []byte(lines.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := openRegister(path)
	if err != nil || len(r.recent) > remembered {
		t.Fatalf("it keeps %d actions; %v", len(r.recent), err)
	}
	for _, index := range []int64{2, 3, r.forgotten, r.forgotten + 1, r.forgotten + 2, last, last + 1} {
		if found, err := r.hasAny([]state.Order{{ID: id(1)}, {ID: id(index)}}); err != nil || found != (index%2 == 0) {
			t.Errorf("action %d: found is %v; %v", index, found, err)
		}
	}
}
