package entry

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-gate/countersign/internal/action"
)

// formatVersion is the first byte of every leaf.
const formatVersion = 1

// ErrPayloadAltered means that a payload is not the one that its leaf commits to.
var ErrPayloadAltered = errors.New("its payload is not the one that was recorded")

// Embedded JSON, such as a request, must come back byte for byte. Text that is
// not UTF-8 is replaced rather than refused, so that no attempt goes unrecorded.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true))

// Sealed is an entry as it is stored and exported. One that has been erased has no salt and no payload.
type Sealed struct {
	Index int64 `json:"index"`
	// Time is in microseconds since 1970.
	Time        int64          `json:"time"`
	Facts       jsontext.Value `json:"facts"`
	PayloadHash action.Hash    `json:"payload_hash"`
	Salt        action.Salt    `json:"salt"`
	Payload     jsontext.Value `json:"payload"`
}

// Seal encodes the entry under a fresh salt, and sets its Hash.
func (e *Entry) Seal(salt action.Salt) (*Sealed, error) {
	facts, err := json.Marshal(&e.Facts, encoding)
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(&e.Payload, encoding)
	if err != nil {
		return nil, err
	}
	s := &Sealed{e.Index, e.Time.UnixMicro(), facts, action.SaltedSum(salt, payload), salt, payload}
	e.Hash = s.Hash()
	return s, nil
}

// Hash returns the Merkle hash of the leaf.
func (s *Sealed) Hash() action.Hash {
	return action.Hash(tlog.RecordHash(s.Leaf()))
}

// Leaf returns the version, index, time, hash of the facts and salted hash of the payload.
func (s *Sealed) Leaf() []byte {
	facts := action.Sum(s.Facts)
	leaf := append(make([]byte, 0, 81), formatVersion)
	leaf = binary.BigEndian.AppendUint64(leaf, uint64(s.Index))
	leaf = binary.BigEndian.AppendUint64(leaf, uint64(s.Time))
	return append(append(leaf, facts[:]...), s.PayloadHash[:]...)
}

// Open decodes the entry. With ErrPayloadAltered it still returns the facts.
func (s *Sealed) Open() (*Entry, error) {
	e := &Entry{Index: s.Index, Time: time.UnixMicro(s.Time).UTC(), Hash: s.Hash()}
	if err := json.Unmarshal(s.Facts, &e.Facts, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("its facts cannot be read: %w", err)
	}
	if e.Erased = s.Payload == nil; e.Erased {
		return e, nil
	}
	if action.SaltedSum(s.Salt, s.Payload) != s.PayloadHash {
		return e, ErrPayloadAltered
	}
	if err := json.Unmarshal(s.Payload, &e.Payload, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("its payload cannot be read: %w", err)
	}
	return e, nil
}

// AppendLine appends the entry as one line of an export. Facts and payload are
// copied as stored, so that damage reaches the verifier rather than stopping the export.
func (s *Sealed) AppendLine(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"index":`...), s.Index, 10)
	dst = strconv.AppendInt(append(dst, `,"time":`...), s.Time, 10)
	dst = append(append(dst, `,"facts":`...), s.Facts...)
	dst = append(hex.AppendEncode(append(dst, `,"payload_hash":"`...), s.PayloadHash[:]), '"')
	if s.Payload != nil {
		dst = hex.AppendEncode(append(dst, `,"salt":"`...), s.Salt[:])
		dst = append(append(dst, `","payload":`...), s.Payload...)
	}
	return append(dst, "}\n"...)
}

// LeafOfLine returns the leaf of a line that AppendLine wrote. It checks nothing, and a damaged line gives some other leaf.
func LeafOfLine(line []byte) []byte {
	upTo := func(next string) (part []byte) {
		part, line, _ = bytes.Cut(line, []byte(next))
		return part
	}
	var s Sealed
	upTo(`{"index":`)
	s.Index, _ = strconv.ParseInt(string(upTo(`,"time":`)), 10, 64)
	s.Time, _ = strconv.ParseInt(string(upTo(`,"facts":`)), 10, 64)
	s.Facts = upTo(`,"payload_hash":"`) // no fact has that name, and within a string its quotes would be escaped
	_ = s.PayloadHash.UnmarshalText(upTo(`"`))
	return s.Leaf()
}

// ParseLine reads the one spelling that AppendLine writes.
func ParseLine(line []byte) (*Sealed, error) {
	var s Sealed
	if err := json.Unmarshal(line, &s); err != nil {
		return nil, fmt.Errorf("it is not an entry: %w", err)
	}
	if !bytes.Equal(s.AppendLine(make([]byte, 0, len(line))), line) {
		return nil, errors.New("it is not written as the gate writes an entry")
	}
	return &s, nil
}
