package wallet_test

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/countersign-gate/countersign/internal/wallet"
)

// An address is the one that go-ethereum reads, and mixed case passes only as its checksum has it.
func FuzzParse(f *testing.F) {
	const checked = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
	for _, seed := range []string{checked, " " + strings.ToLower(checked), strings.Replace(checked, "aA", "Aa", 1), checked[2:], checked + "00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := wallet.Parse(text)
		if err != nil {
			return
		}
		text = strings.TrimSpace(text)
		want, mixed := common.HexToAddress(text).Hex(), strings.ContainsAny(text, "abcdef") && strings.ContainsAny(text, "ABCDEF")
		if _, unchecked := wallet.ParseChecked(text); !common.IsHexAddress(text) || got.String() != want || mixed && text != want || (unchecked == nil) != (text == want) {
			t.Fatalf("%q is read as %s, %v", text, got, unchecked)
		}
	})
}
