package credentials_test

import (
	stdjson "encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
)

// Whatever stands around a secret, and however it is escaped, it does not come through.
func FuzzRedact(f *testing.F) {
	const secret = "tok_9fJ2/kQ+x&Zp<7Lm=wRt5"
	for _, seed := range []string{"", "%", `\`, "&amp", `\u00`, "tok_9fJ2/kQ+x&Zp", "\xff", "%2"} {
		f.Add(seed, seed)
	}
	var r credentials.Redactor
	r.Add(secret)
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, echo := range []string{secret, url.QueryEscape(secret), html.EscapeString(secret), url.QueryEscape(html.EscapeString(secret))} {
			text := before + " " + echo + after
			if clean := r.Text(text); strings.Contains(clean, echo) || !strings.Contains(clean, credentials.Redacted) {
				t.Fatalf("%q becomes %q", text, clean)
			}
			quoted, _ := stdjson.Marshal([]string{text})
			var got []string
			if clean, ok := r.JSON(quoted); !ok || stdjson.Unmarshal(clean, &got) != nil || strings.Contains(got[0], echo) {
				t.Fatalf("%s becomes %s", quoted, clean)
			}
		}
	})
}
