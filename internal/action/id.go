package action

import (
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// An ID names an action or a task. Its first six bytes are the index of the log
// entry that began it, so finding it takes no second index; the rest is random.
type ID [16]byte

// Entropy is the random part of an ID.
type Entropy [10]byte

// Crockford's alphabet has no letter that is mistaken for a digit.
var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// NewID returns the ID of what begins at the given log index.
func NewID(index int64, random Entropy) ID {
	var id ID
	binary.BigEndian.PutUint64(id[:], uint64(index)<<16)
	copy(id[6:], random[:])
	return id
}

// AsUUID sets the few bits that let an ID be written as a version 4 UUID.
func (e Entropy) AsUUID() Entropy {
	e[6], e[8] = e[6]&0x0f|0x40, e[8]&0x3f|0x80
	return e
}

// ParseID reads either text form of an ID, in either letter case.
func ParseID(text string) (ID, error) {
	var id ID
	raw, err := idEncoding.DecodeString(strings.ToLower(text))
	if strings.Contains(text, "-") {
		raw, err = hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	}
	if err == nil && len(raw) == len(id) {
		id = ID(append(raw[10:], raw[:10]...))
	}
	if !strings.EqualFold(id.String(), text) && !strings.EqualFold(id.UUID(), text) {
		return ID{}, fmt.Errorf("%.40q is not an id; an id has 26 letters and digits", text)
	}
	return id, nil
}

// Index returns the index of the log entry that began the action or task.
func (id ID) Index() int64 { return int64(binary.BigEndian.Uint64(id[:]) >> 16) }

// Entropy returns the random part.
func (id ID) Entropy() Entropy { return Entropy(id[6:]) }

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// turned puts the random part first, so that neighbours look different at a glance.
func (id ID) turned() (turned [16]byte) {
	copy(turned[copy(turned[:], id[6:]):], id[:6])
	return turned
}

func (id ID) String() string {
	text, _ := id.AppendText(make([]byte, 0, 26)) // it cannot fail
	return string(text)
}

// UUID returns the same ID for a contract that demands that form.
func (id ID) UUID() string {
	t := id.turned()
	return fmt.Sprintf("%x-%x-%x-%x-%x", t[:4], t[4:6], t[6:8], t[8:10], t[10:])
}

// AppendText implements encoding.TextAppender.
func (id ID) AppendText(text []byte) ([]byte, error) {
	t := id.turned()
	return idEncoding.AppendEncode(text, t[:]), nil
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}
