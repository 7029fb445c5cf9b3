package verify_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/gatetest"
)

// small has a signed action from end to end, and little else, since it is verified once for each of its bytes.
func small(t *testing.T) export {
	t.Helper()
	t.Parallel()
	g := gatetest.Start(t, `
name: t
people: { alice: { ssh_keys: [{{sk alice}}] } }
governance: { signers: alice }
`)
	g.Govern("alice", "gate.freeze", `{}`)
	g.Govern("alice", "gate.unfreeze", `{}`)
	return exportOf(t, g)
}

func TestEveryFlippedByteOfTheEntriesFails(t *testing.T) {
	e := small(t)
	for i := range e.entries {
		bit := byte(1) << (i % 8)
		if e.entries[i] ^= bit; e.verify(e.checkpoint) == nil {
			t.Errorf("byte %d can change: …%q", i, e.entries[max(0, i-40):i+1])
		}
		e.entries[i] ^= bit
	}
	check(t, e.verify(e.checkpoint))
}

func TestEveryFlippedBitOfTheCheckpointFails(t *testing.T) {
	e := small(t)
	for i := range 8 * len(e.checkpoint) {
		damaged := e
		damaged.checkpoint = slices.Clone(e.checkpoint)
		damaged.checkpoint[i/8] ^= 1 << (i % 8)
		if damaged.verify(e.checkpoint) == nil || e.verify(damaged.checkpoint) == nil {
			t.Errorf("%q passes", damaged.checkpoint)
		}
	}
}

func TestEveryDroppedSwappedRepeatedOrCutEntryFails(t *testing.T) {
	e := small(t)
	lines := e.lines()
	wantFailure := func(what string, i int, parts ...[][]byte) {
		damaged := e
		if damaged.entries = bytes.Join(slices.Concat(parts...), nil); damaged.verify(e.checkpoint) == nil {
			t.Errorf("entry %d can be %s", i, what)
		}
	}
	for i, line := range lines {
		before, after, half := lines[:i], lines[i+1:], line[:len(line)/2]
		wantFailure("dropped", i, before, after)
		wantFailure("dropped with all after it", i, before)
		wantFailure("repeated", i, before, [][]byte{line, line}, after)
		wantFailure("followed by an empty line", i, before, [][]byte{line, {'\n'}}, after)
		wantFailure("cut", i, before, [][]byte{half, {'\n'}}, after)
		wantFailure("cut with all after it", i, before, [][]byte{half})
		wantFailure("left without its line end", i, before, [][]byte{line[:len(line)-1]}, after)
		for j := range i {
			swapped := slices.Clone(lines)
			swapped[i], swapped[j] = swapped[j], swapped[i]
			wantFailure("swapped", i, swapped)
		}
	}
}
