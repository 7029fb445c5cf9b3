package credentials

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// A Key is an idempotency key as it is recorded. An upstream remembers one only
// for a time, and only for the credentials that it came with.
type Key struct {
	Value  string    `json:"value"`
	Made   time.Time `json:"made"`
	Holder string    `json:"holder"`
}

// NewKey returns the record of a key that is about to be sent with these credentials.
func (c *Set) NewKey(value string, now time.Time) Key { return Key{value, now.UTC(), c.holder()} }

// Remembered reports whether an upstream that keeps keys for a lifetime certainly knows
// this one in a request that leaves now. A tenth of the lifetime allows for clocks that differ.
func (c *Set) Remembered(key Key, now time.Time, lifetime, timeout time.Duration) bool {
	age := now.Sub(key.Made)
	return age >= 0 && age+timeout < lifetime-lifetime/10 && key.Holder == c.holder()
}

// fingerprint goes into the log, so it is slow to compute: a secret may be a mere password.
func (c *Set) fingerprint(upstream string) string {
	const rounds = 100_000
	who := fmt.Sprintf("%q", c.header) // maps are printed in order
	if c.oauth != nil {
		who += fmt.Sprintf("%q", []string{c.oauth.client.TokenURL, c.oauth.client.ClientID, c.oauth.client.ClientSecret})
	}
	sum, _ := pbkdf2.Key(sha256.New, who, []byte("countersign credentials for "+upstream), rounds, 16) // the length is a valid one
	return hex.EncodeToString(sum)
}
