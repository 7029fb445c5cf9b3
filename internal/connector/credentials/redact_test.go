package credentials_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/countersign-gate/countersign/internal/connector/credentials"
)

func each(format string) func(string) string {
	return func(text string) (out string) {
		for _, b := range []byte(text) {
			out += fmt.Sprintf(format, b)
		}
		return out
	}
}

var escapers = map[string]func(string) string{
	"none":         func(s string) string { return s },
	"query":        url.QueryEscape,
	"path":         url.PathEscape,
	"percent":      each("%%%02x"),
	"html":         html.EscapeString,
	"html numbers": each("&#x%X;"),
	"quoted":       func(s string) string { q := strconv.Quote(s); return q[1 : len(q)-1] },
	"php":          strings.NewReplacer(`\`, `\\`, `/`, `\/`, `'`, `\'`).Replace,
	"json":         each(`\u%04X`),
	"bytes":        each(`\x%02x`),
}

func knowing(secret string) *credentials.Redactor {
	r := new(credentials.Redactor)
	r.Add(secret)
	return r
}

func TestEscapedSecretIsRemovedAndTheRestKept(t *testing.T) {
	const secret = `k9/Zq+%41&amp;\n'<Wm3xT7vLp`
	r := knowing(secret)
	for outerName, outer := range escapers {
		for innerName, inner := range escapers {
			before, after := outer(inner("a&b:")), outer(inner("/c%"))
			if got := r.Text(before + outer(inner(secret)) + after); got != before+credentials.Redacted+after {
				t.Errorf("%s inside %s: got %s", innerName, outerName, got)
			}
		}
	}
}

func TestOtherFormsOfASecret(t *testing.T) {
	const key = "Zq7?Wm3>xT9~vLp2Rk8Hn4Bd"
	std := base64.StdEncoding.EncodeToString
	wide := ""
	for _, unit := range utf16.Encode([]rune(key)) {
		wide += string([]byte{byte(unit), 0})
	}
	for _, c := range []struct{ name, secret, echo string }{
		{"without its scheme", "Token " + key, key},
		{"a cookie's value", "session=" + key + "; theme=dark", key},
		{"a password", "Basic " + std([]byte("ann:"+key)), key},
		{"a key as the user", "Basic " + std([]byte(key+":")), key},
		{"cut short", key, key[:18]},
		{"lower case", key, strings.ToLower(key)},
		{"hex", key, hex.EncodeToString([]byte(key))},
		{"wrapped", key, key[:9] + "\r\n" + key[9:]},
		{"UTF-16", key, wide},
		{"a surrogate pair", "pass😀word", `pass\ud83d\ude00word`},
		{"base64", key, std([]byte(key))},
		{"base64 for URLs", key, base64.URLEncoding.EncodeToString([]byte(key))},
	} {
		if got := knowing(c.secret).Text("<" + c.echo + ">"); got != "<[redacted]>" {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
	for _, before := range []string{"a", "ab", "Bearer "} {
		if got := knowing(key).Text(std([]byte(before + key + "!"))); !strings.Contains(got, credentials.Redacted) || len(got) > len(std([]byte(before)))+16 {
			t.Errorf("base64 after %q: got %s", before, got)
		}
	}
	const innocent = "ann@company.example has theme=dark, a Token, and 100% &amp; \\u0041"
	if got := knowing("Basic " + std([]byte("ann@company.example:"+key))).Text(innocent); got != innocent {
		t.Errorf("got %s", got)
	}
}

func TestNoTextAroundASecretHidesIt(t *testing.T) {
	const secret = "41Zq/Wm3xT9vLp2Rk8é"
	r := knowing(secret)
	noise := rapid.StringOf(rapid.SampledFrom([]rune("%\\&#;ux0241dé\n")))
	rapid.Check(t, func(t *rapid.T) {
		echo := rapid.SampledFrom([]string{secret, secret[:len(secret)-1] + "\xa8"}).Draw(t, "echo")
		got := r.Text(noise.Draw(t, "before") + echo + noise.Draw(t, "after"))
		if strings.Contains(got, "Wm3x") || !utf8.ValidString(got) {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	r := knowing("Bearer Zq7Wm3xT9vLp2Rk8Hn4BdZq7Wm3xT9vL")
	for name, line := range map[string]string{"plain": "The quick brown fox. ", "escaped": "<a href=\"/a%20b?c&amp;d\">\\n\n"} {
		b.Run(name, func(b *testing.B) {
			text := strings.Repeat(line, 1<<20/len(line))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.Text(text)
			}
		})
	}
}
