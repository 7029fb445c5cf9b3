package credentials

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Redacted stands where a secret stood.
	Redacted = "[redacted]"
	// maxReplyDepth keeps a result within what every reader of the log can parse.
	maxReplyDepth = 256
	// maxLayers is how many escapings, one inside another, are seen through.
	maxLayers = 2
	// telling is the length from which a part of a secret is not met by chance.
	telling = 16
	// keptTokens outlasts any request that was sent with an older one.
	keptTokens = 16
)

// A Redactor removes secrets from what an upstream says, since an error page may echo them.
// The zero value knows none. It is safe for concurrent use.
type Redactor struct {
	mu            sync.RWMutex
	fixed, tokens [][]string
}

// Add makes a secret known.
func (r *Redactor) Add(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fixed = append(r.fixed, spellings(secret))
}

func (r *Redactor) addToken(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokens = append(r.tokens[max(0, len(r.tokens)+1-keptTokens):], spellings(token))
}

func (r *Redactor) known() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Concat(slices.Concat(r.fixed, r.tokens)...)
}

// password finds the user and password of a URL, or the password of a connection string.
var password = regexp.MustCompile(`(?i)://([^:/@\s]*):([^/\s]+)@|\b(?:password|pwd)\s*=\s*['"]?([^;&'"\s]+)`)

// parts returns a secret, and what can be echoed of it alone: a header's value without its scheme, a cookie's value, a password.
func parts(secret string) (found []string) {
	const shortest = 6 // a shorter part, like a password that is its user's name, would be met in every answer
	bare := secret[strings.LastIndexByte(secret, ' ')+1:]
	if len(bare) >= shortest {
		found = append(found, bare)
	}
	if len(bare) < telling {
		found = append(found, secret)
	}
	for _, match := range password.FindAllStringSubmatch(secret, -1) {
		if written := match[2] + match[3]; len(written) >= shortest && written != match[1] {
			plain, _ := url.PathUnescape(written) // then it is known only as it is written
			found = append(found, written, plain)
		}
	}
	for field := range strings.FieldsFuncSeq(secret, func(r rune) bool { return strings.ContainsRune(` ;,="`, r) }) {
		if len(field) >= telling {
			found = append(found, field)
		}
	}
	if pair, err := base64.StdEncoding.DecodeString(bare); err == nil && strings.HasPrefix(strings.ToLower(secret), "basic ") {
		user, word, _ := strings.Cut(string(pair), ":")
		if found = append(found, word); len(word) <= 1 { // some APIs take their key as the user
			found[len(found)-1] = user
		}
	}
	return found
}

// spellings returns the forms of a secret that undoing an escaping does not lead back from.
func spellings(secret string) (all []string) {
	for _, part := range parts(secret) {
		all = append(all, part, strings.ReplaceAll(part, " ", "+"), strings.ReplaceAll(part, "+", " "))
		inHex := hex.EncodeToString([]byte(part))
		derived := []string{strings.ToLower(part), strings.ToUpper(part), inHex, strings.ToUpper(inHex)}
		// Inside a longer text a secret can start at any of three places in a base64 group.
		for shift := range 3 {
			for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
				encoded := alphabet.EncodeToString([]byte(strings.Repeat(" ", shift) + part))
				from := (shift*8 + 5) / 6
				derived = append(derived, encoded[from:max(from, (shift+len(part))*8/6)])
			}
		}
		all = append(all, slices.DeleteFunc(derived, func(s string) bool { return len(s) < telling/2 })...)
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(s string) bool { return s == "" })
}

// A span is a range of bytes.
type span struct{ from, to int }

func find(text string, secrets []string, layers int) (found []span) {
	for _, secret := range secrets {
		// An echo that is cut short gives away too much as well.
		head := secret[:min(len(secret), max(telling, len(secret)/2))]
		for to := 0; ; {
			i := strings.Index(text[to:], head)
			if i < 0 {
				break
			}
			from := to + i
			for to = from + len(head); to < len(text) && to-from < len(secret) && text[to] == secret[to-from]; {
				to++
			}
			found = append(found, span{from, to})
		}
	}
	if layers == 0 {
		return found
	}
	for _, e := range escapings {
		if plain, back := e.undo(text); back != nil {
			for _, s := range find(plain, secrets, layers-1) {
				found = append(found, span{back.of(s.from), back.of(s.to)})
			}
		}
	}
	return found
}

func redact(text string, secrets []string) string {
	if len(secrets) == 0 {
		return text
	}
	found := find(text, secrets, maxLayers)
	if found == nil {
		return text
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, s := range found {
		if s.from >= done {
			out.WriteString(text[done:s.from] + Redacted)
		}
		done = max(done, s.to)
	}
	return strings.ToValidUTF8(out.String()+text[done:], "\uFFFD") // a span can end inside a character
}

// Text returns text without the secrets.
func (r *Redactor) Text(text string) string { return redact(text, r.known()) }

// JSON returns one JSON value without the secrets, compact and with every number's digits
// kept. It reports false for anything else, or if two names of an object become the same.
func (r *Redactor) JSON(reply []byte) (jsontext.Value, bool) {
	var out bytes.Buffer
	secrets := r.known()
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(reply)), jsontext.NewEncoder(&out)
	for first := true; first || decoder.StackDepth() > 0; first = false {
		token, err := decoder.ReadToken()
		if err != nil || decoder.StackDepth() > maxReplyDepth {
			return nil, false
		}
		if kind := token.Kind(); len(secrets) > 0 && (kind == '"' || kind == '0') {
			text := token.String()
			if clean := redact(text, secrets); clean != text {
				token = jsontext.String(clean)
			}
		}
		if encoder.WriteToken(token) != nil {
			return nil, false
		}
	}
	_, err := decoder.ReadToken()
	return bytes.TrimSpace(out.Bytes()), err == io.EOF //nolint:errorlint // the decoder returns it bare
}
