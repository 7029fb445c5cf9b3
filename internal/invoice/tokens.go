package invoice

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/countersign-gate/countersign/internal/visible"
)

const (
	maxDepth = 64
	// maxTag bounds attributes, which take many times their length in memory.
	maxTag = 64 << 10
)

var errLongTag = fmt.Errorf("a tag is over %d KiB long", maxTag>>10)

// tokens reads XML within the limits above. encoding/xml expands no entity but the five built in.
type tokens struct {
	decoder *xml.Decoder
	text    []byte
	at, end int // the decoder may read text[at:end]
	skipped int // bytes that the decoder never saw
	depth   int
}

func newTokens(text []byte) *tokens {
	t := &tokens{text: text}
	t.decoder = xml.NewDecoder(t)
	t.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return t
}

// ReadByte makes the decoder do without a buffer, so that it never reads ahead.
func (t *tokens) ReadByte() (byte, error) {
	switch {
	case t.at == len(t.text):
		return 0, io.EOF
	case t.at >= t.end:
		return 0, errLongTag
	}
	t.at++
	return t.text[t.at-1], nil
}

func (t *tokens) Read(p []byte) (n int, err error) {
	for ; n < len(p); n++ {
		if p[n], err = t.ReadByte(); err != nil {
			break
		}
	}
	return n, err
}

// next returns io.EOF only at the end of a whole document.
func (t *tokens) next() (xml.Token, error) {
	t.end = len(t.text)
	if rest := t.text[int(t.decoder.InputOffset())+t.skipped:]; len(rest) > 1 && rest[0] == '<' && rest[1] != '!' {
		t.end = t.at + maxTag
	}
	token, err := t.decoder.Token()
	if errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, t.explain(err)
	}
	switch token.(type) {
	case xml.StartElement:
		if t.depth++; t.depth > maxDepth {
			return nil, t.damaged(fmt.Sprintf("elements are nested over %d deep", maxDepth))
		}
	case xml.EndElement:
		t.depth--
	case xml.Directive:
		return nil, errors.New("the file has a DOCTYPE, which no UBL or CII invoice has; use the invoice's XML as it was sent")
	}
	return token, nil
}

// skipText passes over the text after a start tag without decoding or copying it.
func (t *tokens) skipText() {
	length := max(0, bytes.IndexByte(t.text[t.at:], '<'))
	t.at += length
	t.skipped += length
}

func (t *tokens) explain(err error) error {
	cause := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		cause = syntax.Msg
	}
	cause, _, _ = strings.Cut(cause, ` "`) // What the decoder quotes, it escapes, so conceal would miss it.
	switch cause {
	case "invalid UTF-8":
		return fmt.Errorf("the text near line %d is not UTF-8; save the file as UTF-8, or name its encoding in the XML declaration", t.line())
	case "unexpected EOF":
		cause = "the file ends too soon"
	}
	return t.damaged(cause)
}

func (t *tokens) damaged(cause string) error {
	return fmt.Errorf("the XML is damaged at line %d: %s; ask for the invoice again", t.line(), visible.Text(fmt.Sprintf("%.160s", conceal(cause))))
}

func (t *tokens) line() int { return 1 + bytes.Count(t.text[:t.at], []byte("\n")) }
