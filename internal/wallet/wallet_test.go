package wallet_test

import (
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/wallet"
)

func TestChecksumsOfEIP55(t *testing.T) {
	for _, want := range []string{
		"0x52908400098527886E0F7030069857D2E4169EE7", "0xde709f2102306220921060314715629080e2fb77",
		"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed", "0xfB6916095ca1df60bB79Ce92cE3Ea74c37c5d359",
	} {
		if got := wallet.Normalize(" " + strings.ToLower(want)); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
		if _, err := wallet.ParseChecked(want); err != nil {
			t.Error(err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAeb": "fails its checksum",
		"0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed": "has no checksum",
		"0x0000000000000000000000000000000000000000": "zero address",
		"5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed":   "not an address",
		"0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeA":   "not an address",
		"northwind.eth": "not an address",
	} {
		if _, err := wallet.ParseChecked(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", text, err, want)
		}
	}
}
