// Package wallet reads and writes the addresses of Ethereum and the chains that follow it.
package wallet

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/sha3"
)

// An Address is an account or a contract. The zero Address is none.
type Address [20]byte

// Parse reads an address in any case. Where its letters are in both cases, they must be its EIP-55 checksum.
func Parse(text string) (a Address, err error) {
	digits, prefixed := strings.CutPrefix(strings.TrimSpace(text), "0x")
	raw, err := hex.DecodeString(digits)
	if !prefixed || err != nil || len(raw) != len(a) {
		return a, fmt.Errorf("%.50q is not an address; write 0x and 40 hexadecimal digits", text)
	}
	switch a = Address(raw); {
	case a.IsZero():
		return a, errors.New("nobody holds the zero address, and what is sent there is lost")
	case digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && "0x"+digits != a.String():
		return Address{}, fmt.Errorf("0x%s fails its checksum, so a character is wrong; copy it again from its holder", digits)
	}
	return a, nil
}

// ParseChecked is for an address that nothing else vouches for, where only the checksum would show a slip.
func ParseChecked(text string) (Address, error) {
	a, err := Parse(text)
	if err == nil && a.String() != strings.TrimSpace(text) {
		return Address{}, fmt.Errorf("%s has no checksum, so a wrong character would go unnoticed; ask its holder for the form with both capitals and small letters", strings.TrimSpace(text))
	}
	return a, err
}

// Normalize returns an address with its checksum, and any other text as it is.
func Normalize(text string) string {
	if a, err := Parse(text); err == nil {
		return a.String()
	}
	return text
}

// IsZero reports whether a is the zero Address.
func (a Address) IsZero() bool { return a == Address{} }

// String returns the address with its checksum.
func (a Address) String() string {
	digits, hash := hex.AppendEncode(nil, a[:]), sha3.NewLegacyKeccak256()
	hash.Write(digits)
	for i, nibble := range hex.EncodeToString(hash.Sum(nil))[:len(digits)] {
		if nibble >= '8' && digits[i] >= 'a' {
			digits[i] -= 'a' - 'A'
		}
	}
	return "0x" + string(digits)
}

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler, and demands the checksum.
func (a *Address) UnmarshalText(text []byte) (err error) {
	*a, err = ParseChecked(string(text))
	return err
}
