package signature_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/signature"
)

// Worked out apart from this package. Signatures that exist depend on them.
const (
	goldenStatement = "636f756e7465727369676e2f76310a" + "01" + // version, decision
		"1100000000000000000000000000000000000000000000000000000000000000" + // gate
		"2200000000000000000000000000000000000000000000000000000000000000" + // signer
		"000000006553f100" + // expiry
		"3300000000000000000000000000000000000000000000000000000000000000" + // nonce
		"000000000000002a" + // log size
		"4400000000000000000000000000000000000000000000000000000000000000" + // log root
		"00000003" + // count
		"4f94041170a11de845d52469367c15b4f7c50a95540e2638eed27bf507eaf736" // lines root
	goldenLine = "01000000000000000000000000000000" + // action
		"d000000000000000000000000000000000000000000000000000000000000000" + // definition
		"e000000000000000000000000000000000000000000000000000000000000000" + // request
		"a000000000000000000000000000000000000000000000000000000000000000" + // payment
		"b000000000000000000000000000000000000000000000000000000000000000" // binding
)

func lines(ids ...byte) (all []signature.Line) {
	for _, id := range ids {
		all = append(all, signature.Line{Action: action.ID{id}, Definition: action.Hash{0xd0}, Request: action.Hash{0xe0}, Payment: action.Hash{0xa0}, Binding: action.Hash{0xb0}})
	}
	return all
}

func statement() *signature.Statement {
	s := &signature.Statement{
		Decision: signature.Approve, Gate: action.Hash{0x11}, Signer: action.Hash{0x22}, Expires: 1700000000,
		Nonce: [32]byte{0x33}, LogSize: 42, LogRoot: action.Hash{0x44},
	}
	s.Cover(lines(1, 2, 3))
	return s
}

func TestEncodingIsPinned(t *testing.T) {
	s := statement()
	if got := hex.EncodeToString(s.Bytes()); got != goldenStatement {
		t.Errorf("the statement is\n%s\nwant\n%s", got, goldenStatement)
	}
	if parsed, err := signature.ParseStatement(s.Bytes()); err != nil || *parsed != *s {
		t.Errorf("it reads back as %+v, %v", parsed, err)
	}
	s.Cover(lines(1))
	if leaf, err := hex.DecodeString("00" + goldenLine); err != nil || s.LinesRoot != sha256.Sum256(leaf) {
		t.Errorf("the root %s is not the hash of the one line, %v", s.LinesRoot, err)
	}
}

func TestStatementCoversExactlyItsLines(t *testing.T) {
	s := statement()
	if !s.Covers(lines(1, 2, 3)) {
		t.Error("it does not cover its own lines")
	}
	for _, ids := range [][]byte{nil, {1, 2}, {2, 1, 3}, {1, 2, 4}, {1, 2, 3, 3}} {
		if s.Covers(lines(ids...)) {
			t.Errorf("it covers %v", ids)
		}
	}
}

func TestLineCommitsToDefinitionAndSaltedRequest(t *testing.T) {
	salt, definition, request := action.Salt{1}, []byte(`{"tool":"pay"}`), []byte(`{"args":{}}`)
	want := signature.Line{Action: action.ID{7}, Definition: sha256.Sum256(definition), Request: sha256.Sum256(slices.Concat(salt[:], request))}
	if got, err := signature.LineFor(want.Action, definition, salt, request); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if _, err := signature.LineFor(want.Action, definition, salt, []byte(`{"args":{},"unseen":1}`)); err == nil {
		t.Error("a request with a member that no signer is shown has a line")
	}
}

func TestLineCommitsToAPaymentsAmountAndAccounts(t *testing.T) {
	request := `{"args":{},"payment":{"from":"FR76","to":"DE89","name":"N","supplier":"N","amount":"1200.50 EUR","invoice":"1"}}`
	line, err := signature.LineFor(action.ID{7}, nil, action.Salt{1}, []byte(request))
	if err != nil || line.Payment != sha256.Sum256(append(line.Request[:], "1200.50 EUR\nFR76\nDE89"...)) {
		t.Errorf("got %+v, %v", line, err)
	}
}

func TestMalformedStatementIsRefused(t *testing.T) {
	good := statement().Bytes()
	with := func(edit func(*signature.Statement)) []byte {
		s := statement()
		edit(s)
		return s.Bytes()
	}
	for name, raw := range map[string][]byte{
		"empty":           nil,
		"cut":             good[:len(good)-1],
		"extended":        append(slices.Clone(good), 0),
		"another version": bytes.Replace(good, []byte("v1"), []byte("v2"), 1),
		"no decision":     with(func(s *signature.Statement) { s.Decision = 0 }),
		"no lines":        with(func(s *signature.Statement) { s.Count = 0 }),
		"too many lines":  with(func(s *signature.Statement) { s.Count = signature.MaxLines + 1 }),
	} {
		if _, err := signature.ParseStatement(raw); err == nil {
			t.Errorf("%s: it parses", name)
		}
	}
}

func FuzzParseStatement(f *testing.F) {
	f.Add(statement().Bytes())
	f.Add(new(signature.Statement).Bytes())
	f.Add([]byte("countersign/v1\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if s, err := signature.ParseStatement(raw); err == nil && !bytes.Equal(s.Bytes(), raw) {
			t.Fatalf("%x is a second encoding of %x", raw, s.Bytes())
		}
	})
}
