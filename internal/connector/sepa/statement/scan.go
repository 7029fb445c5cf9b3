package statement

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
)

// This file cuts XML into tags and text by hand, because encoding/xml would take
// most of the time and could not bound one token. It expands no declared entity.

// maxValue is more than any id, code or amount needs, so a value that is cut matches nothing.
const maxValue = 140

var errCutShort = errors.New("it ends too soon")

// splitXML is a bufio.SplitFunc.
func splitXML(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	switch end := tokenEnd(data); {
	case end > 0:
		return end, data[:end], nil
	case !atEOF:
		return 0, nil, nil
	case data[0] == '<':
		return 0, nil, errCutShort
	}
	return len(data), data, nil
}

// tokenEnd returns the length of the first token, or less than 1 if data does not hold all of it.
func tokenEnd(data []byte) int {
	if data[0] != '<' {
		return bytes.IndexByte(data, '<')
	}
	if len(data) > 1 && (data[1] == '!' || data[1] == '?') {
		for _, marks := range [][2]string{{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}} {
			if rest, is := bytes.CutPrefix(data, []byte(marks[0])); is {
				if _, after, closed := bytes.Cut(rest, []byte(marks[1])); closed {
					return len(data) - len(after)
				}
				return 0
			}
		}
	}
	var quote byte
	for at, c := range data {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '>':
			return at + 1
		case c == '"', c == '\'':
			quote = c
		}
	}
	return 0
}

// A walk follows one document along the paths that are wanted.
type walk struct {
	*reader
	open  []element
	names []byte // of the open elements, end to end
	text  []byte // of the innermost one
	// messages counts the reports and statements that have begun.
	messages int
}

type element struct {
	nameAt int
	// path is nil where nothing below is wanted.
	path *path
}

func (r *reader) document(ctx context.Context, file io.Reader) error {
	w := walk{reader: r, open: []element{{path: messages}}}
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 64<<10), MaxToken)
	scanner.Split(splitXML)
	var damage error
	line := 1
	for n := 0; damage == nil && r.tooMany == nil && scanner.Scan(); n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		token := scanner.Bytes()
		if len(w.open) == 1 && w.messages == 0 && token[0] != '<' && len(bytes.Trim(token, "\ufeff \t\r\n")) > 0 {
			return errOtherKind
		}
		damage = w.take(token)
		line += bytes.Count(token, []byte("\n"))
	}
	switch err := scanner.Err(); {
	case r.tooMany != nil:
		return r.tooMany
	case damage != nil:
	case errors.Is(err, bufio.ErrTooLong):
		damage = fmt.Errorf("a tag or text is over %d MiB long", MaxToken>>20)
	case err != nil:
		damage = err
	case len(w.open) > 1:
		damage = errCutShort
	case w.messages == 0:
		return errOtherKind
	default:
		return nil
	}
	return fmt.Errorf("the XML cannot be read at line %d: %w; download the file again", line, damage)
}

func (w *walk) take(token []byte) error {
	switch {
	case token[0] != '<':
		if w.wantsText() {
			w.text = append(w.text, html.UnescapeString(string(token))...)
		}
	case token[1] == '/':
		return w.end(bytes.TrimSpace(token[2 : len(token)-1]))
	case token[1] != '!' && token[1] != '?':
		return w.start(token[1 : len(token)-1])
	case bytes.HasPrefix(token, []byte("<![CDATA[")):
		if w.wantsText() {
			w.text = append(w.text, token[len("<![CDATA["):len(token)-len("]]>")]...)
		}
	case token[1] == '!' && !bytes.HasPrefix(token, []byte("<!--")):
		return errors.New("it has a DOCTYPE, which no bank's file has")
	}
	return nil
}

func (w *walk) wantsText() bool {
	p := w.open[len(w.open)-1].path
	return p != nil && p.end != nil && len(w.text) <= MaxToken
}

func (w *walk) start(tag []byte) error {
	if len(w.open) > MaxDepth {
		return fmt.Errorf("elements are nested over %d deep", MaxDepth)
	}
	tag, empty := bytes.CutSuffix(tag, []byte("/"))
	length := 0
	for length < len(tag) && tag[length] > ' ' {
		length++
	}
	name := tag[:length]
	var p *path
	if parent := w.open[len(w.open)-1].path; parent != nil {
		p = parent.below[string(name[bytes.IndexByte(name, ':')+1:])]
		switch {
		case parent != messages:
		case p == nil:
			p = messages // banks wrap messages in envelopes of many kinds
		default:
			w.messages++
		}
	}
	w.open, w.names = append(w.open, element{len(w.names), p}), append(w.names, name...)
	if p != nil {
		w.text, w.currency = w.text[:0], currencyOf(tag[length:])
		if p.start != nil {
			p.start(w.reader)
		}
	}
	if empty {
		return w.end(name)
	}
	return nil
}

func (w *walk) end(name []byte) error {
	last := w.open[len(w.open)-1]
	if len(w.open) == 1 || !bytes.Equal(name, w.names[last.nameAt:]) {
		return fmt.Errorf("%.40q is closed, but %.40q is open", name, w.names[last.nameAt:])
	}
	w.open, w.names = w.open[:len(w.open)-1], w.names[:last.nameAt]
	if last.path != nil && last.path.end != nil {
		text := bytes.TrimSpace(w.text)
		last.path.end(w.reader, string(text[:min(len(text), maxValue)]))
		w.text = w.text[:0]
	}
	return nil
}

var currencyAttribute = regexp.MustCompile(`\sCcy\s*=\s*["']([A-Za-z]{3})["']`)

func currencyOf(attributes []byte) string {
	switch string(attributes) {
	case "":
		return ""
	case ` Ccy="EUR"`:
		return "EUR"
	}
	if match := currencyAttribute.FindSubmatch(attributes); match != nil {
		return strings.ToUpper(string(match[1]))
	}
	return ""
}
