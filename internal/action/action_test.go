package action_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/action"
)

func TestIDRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		index := rapid.Int64Range(0, 1<<48-1).Draw(t, "index")
		id := action.NewID(index, action.Entropy(rapid.SliceOfN(rapid.Byte(), 10, 10).Draw(t, "random")))
		got, err := action.ParseID(strings.ToUpper(id.String()))
		if err != nil || got != id || got.Index() != index {
			t.Fatalf("%s came back as %s at %d, %v", id, got, got.Index(), err)
		}
	})
}

func TestIDHasOneSpelling(t *testing.T) {
	for _, text := range []string{"", "abc", "00000000000000000000000001", "0000000000000\n0000000000000", strings.Repeat("0", 27)} {
		if id, err := action.ParseID(text); err == nil {
			t.Errorf("ParseID(%q) = %s; want an error", text, id)
		}
	}
}

func TestNothingRunsTwice(t *testing.T) {
	for _, state := range action.States {
		if state.CanBecome(action.Running) != (state == action.Approved) {
			t.Errorf("%s.CanBecome(running) = %t", state, state.CanBecome(action.Running))
		}
		if state.CanBecome(action.Approved) != (state == action.Held) || state.CanBecome(action.Held) {
			t.Errorf("%s leads back to a state that can run", state)
		}
	}
}
