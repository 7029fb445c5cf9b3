package entry_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/entry"
)

// Worked out apart from this package. Logs that exist depend on them.
const (
	goldenLine = `{"index":7,"time":1700000000000001,"facts":{"rejected":{"attempt":"sign","by":{"name":"alice"},"code":"bad_signature"}},` +
		`"payload_hash":"5547771a869ce45f451c4b2b676fa99bbf844ba4252b2e805e6da7288c0a5532",` +
		`"salt":"aa00000000000000000000000000000000000000000000000000000000000000","payload":{"message":"no \"é\"\n"}}` + "\n"
	goldenLeaf = "01" + "0000000000000007" + "00060a24181e4001" +
		"c69f6a0705eb6d26d4d49dc043631c74509b816621324a2bb5309e48556e1599" + // facts
		"5547771a869ce45f451c4b2b676fa99bbf844ba4252b2e805e6da7288c0a5532" // payload
)

func seal(t *testing.T, payload entry.Payload) (*entry.Entry, *entry.Sealed) {
	t.Helper()
	e := &entry.Entry{Index: 7, Time: time.UnixMicro(1700000000000001), Payload: payload}
	e.Facts.Rejected = &entry.Rejected{Attempt: "sign", By: entry.Caller{Name: "alice"}, Code: action.BadSignature}
	sealed, err := e.Seal(action.Salt{0xaa})
	if err != nil {
		t.Fatal(err)
	}
	return e, sealed
}

func TestEncodingIsPinned(t *testing.T) {
	e, sealed := seal(t, entry.Payload{Message: "no \"é\"\n"})
	if got := string(sealed.AppendLine(nil)); got != goldenLine {
		t.Errorf("the line is\n%swant\n%s", got, goldenLine)
	}
	if leaf, err := hex.DecodeString("00" + goldenLeaf); err != nil || e.Hash != sha256.Sum256(leaf) {
		t.Errorf("the hash %s is not that of the leaf, %v", e.Hash, err)
	}
}

func TestALineGivesItsLeafWhateverItsTextSays(t *testing.T) {
	if got := hex.EncodeToString(entry.LeafOfLine([]byte(goldenLine))); got != goldenLeaf {
		t.Errorf("the leaf is %s", got)
	}
	const lure = `,"payload_hash":"00","facts":`
	e := &entry.Entry{Facts: entry.Facts{Rejected: &entry.Rejected{Attempt: lure}}, Payload: entry.Payload{Request: []byte(`{"a":1,"payload_hash":"00"}`)}}
	sealed, err := e.Seal(action.Salt{})
	if err != nil || !bytes.Equal(entry.LeafOfLine(sealed.AppendLine(nil)), sealed.Leaf()) {
		t.Errorf("the line of %+v gives another leaf: %v", sealed, err)
	}
}

func TestRequestComesBackByteForByte(t *testing.T) {
	const request = `{"z":1.50,"a":12345678901234567890,"s":"\u0041\/<"}`
	_, sealed := seal(t, entry.Payload{Request: []byte(request), Unparsed: "\xff"})
	parsed, err := entry.ParseLine(sealed.AppendLine(nil))
	if err != nil {
		t.Fatal(err)
	}
	if e, err := parsed.Open(); err != nil || string(e.Payload.Request) != request {
		t.Fatalf("got %+v, %v", e, err)
	}
}

func TestAlteredPayloadLeavesOnlyTheFacts(t *testing.T) {
	original, sealed := seal(t, entry.Payload{Message: "no"})
	sealed.Payload = []byte(`{"message":"yes"}`)
	e, err := sealed.Open()
	if !errors.Is(err, entry.ErrPayloadAltered) || e.Hash != original.Hash || e.Facts.Rejected == nil || e.Payload.Message != "" {
		t.Fatalf("got %+v, %v", e, err)
	}
}

func TestLineHasOneSpelling(t *testing.T) {
	for _, edit := range [][2]string{
		{`"index":7`, `"index": 7`},
		{`"index":7`, `"index":7,"more":1`},
		{`"index":7`, `"index":8,"index":7`},
		{`"salt":"aa`, `"salt":"AA`},
		{"}\n", "}"},
		{"}\n", "}\r\n"},
	} {
		if _, err := entry.ParseLine([]byte(strings.Replace(goldenLine, edit[0], edit[1], 1))); err == nil {
			t.Errorf("%q passes for %q", edit[1], edit[0])
		}
	}
}

func FuzzParseLine(f *testing.F) {
	f.Add([]byte(goldenLine))
	f.Add([]byte(strings.Replace(goldenLine, "rejected", "proposed", 1)))
	f.Add([]byte(`{"index":-1,"facts":null}` + "\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		sealed, err := entry.ParseLine(line)
		if err != nil {
			return
		}
		if again := sealed.AppendLine(nil); !bytes.Equal(again, line) {
			t.Fatalf("%q is a second spelling of %q", line, again)
		}
		if _, err := sealed.Open(); err == nil && action.SaltedSum(sealed.Salt, sealed.Payload) != sealed.PayloadHash {
			t.Fatalf("%q opens with a payload that its leaf does not commit to", line)
		}
	})
}
