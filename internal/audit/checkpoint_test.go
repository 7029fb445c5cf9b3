package audit_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/gatetest"
)

const origin = "test.example/gate"

var (
	check    = gatetest.Check
	root     = action.Hash{7}
	rootLine = base64.StdEncoding.EncodeToString(root[:]) + "\n"
)

func newKey(t *testing.T) (note.Signer, string) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, verifying, err := audit.NewSigner(origin, private)
	check(t, err)
	return signer, verifying
}

func TestCheckpointIsC2SPAndOpensOnlyWithItsKey(t *testing.T) {
	signer, key := newKey(t)
	var tree entry.Tree
	_, err := tree.Append(root)
	check(t, err)
	signed, err := audit.Sign(signer, &tree)
	if check(t, err); !strings.HasPrefix(string(signed), origin+"\n1\n"+rootLine+"\n— "+origin+" ") {
		t.Errorf("the checkpoint is\n%s", signed)
	}
	if got, err := audit.Open(signed, key); err != nil || got != (audit.Checkpoint{Size: 1, Root: root}) {
		t.Errorf("got %+v, %v", got, err)
	}
	_, namesake := newKey(t)
	for _, other := range []string{namesake, "", "not a key"} {
		if _, err := audit.Open(signed, other); err == nil {
			t.Errorf("it opens with %q", other)
		}
	}
}

func TestSignedNonsenseIsNoCheckpoint(t *testing.T) {
	signer, key := newKey(t)
	for _, text := range []string{
		"other.example/gate\n1\n" + rootLine,
		origin + "\n0\n" + rootLine,
		origin + "\n-1\n" + rootLine,
		origin + "\n9223372036854775808\n" + rootLine,
		origin + "\n1\nAAAA\n",
		origin + "\n1\n",
	} {
		signed, err := note.Sign(&note.Note{Text: text}, signer)
		check(t, err)
		if got, err := audit.Open(signed, key); err == nil {
			t.Errorf("%q opens as %+v", text, got)
		}
	}
}
