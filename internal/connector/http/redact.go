package http

import (
	"bytes"
	"encoding/base64"
	"html"
	"io"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	redacted = "[redacted]"
	// maxReplyDepth keeps a result within what every reader of the log can parse.
	maxReplyDepth = 256
)

// A redactor removes credentials from replies, since an upstream's error page may echo them.
type redactor struct{ spellings []string }

func (r *redactor) add(secret string) {
	// A header such as "Basic abc" can be echoed without its scheme.
	for _, value := range []string{secret, secret[strings.LastIndexByte(secret, ' ')+1:]} {
		quoted, _ := jsontext.AppendQuote(nil, value) // invalid UTF-8 is replaced, as it would be in a reply
		inJSON := strings.Trim(string(quoted), `"`)
		htmlSafe := strings.NewReplacer("&", `\u0026`, "<", `\u003c`, ">", `\u003e`).Replace(inJSON)
		r.spellings = append(r.spellings, value, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), htmlSafe,
			url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value), base64.RawStdEncoding.EncodeToString([]byte(value)))
	}
}

func (r *redactor) text(s string) string {
	for _, spelling := range r.spellings {
		s = strings.ReplaceAll(s, spelling, redacted)
	}
	return s
}

// json returns one JSON value, compact and with every number's digits kept.
// It works on decoded strings, so no way of escaping a secret hides it.
func (r *redactor) json(reply []byte) (jsontext.Value, bool) {
	var out bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(reply)), jsontext.NewEncoder(&out)
	for first := true; first || decoder.StackDepth() > 0; first = false {
		token, err := decoder.ReadToken()
		if err != nil || decoder.StackDepth() > maxReplyDepth {
			return nil, false
		}
		if kind := token.Kind(); r.spellings != nil && (kind == '"' || kind == '0') {
			if text := token.String(); r.text(text) != text {
				token = jsontext.String(r.text(text))
			}
		}
		if encoder.WriteToken(token) != nil {
			return nil, false
		}
	}
	_, err := decoder.ReadToken()
	return bytes.TrimSpace(out.Bytes()), err == io.EOF //nolint:errorlint // the decoder returns it bare
}
