package invoice

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// envelope is the root of a message as a Peppol access point delivers it.
const envelope = "StandardBusinessDocument"

// A scanner walks the XML once and hands each field to its document.
type scanner struct {
	*tokens
	syntax syntax
	doc    *document
}

func scan(text []byte) (*document, error) {
	switch text := bytes.TrimSpace(text); {
	case len(text) == 0:
		return nil, noInvoice{errors.New("the file is empty; ask for the invoice again")}
	case text[0] != '<':
		return nil, noInvoice{errors.New("the file is not XML or PDF; if it is an archive or an email, take the invoice out of it")}
	}
	s := scanner{tokens: newTokens(text)}
	err := s.outside()
	if err != nil && s.doc == nil {
		err = noInvoice{err}
	}
	return s.doc, err
}

// outside reads what surrounds the invoice, to the end, so that a second one cannot go unseen.
func (s *scanner) outside() error {
	for {
		token, err := s.next()
		if errors.Is(err, io.EOF) {
			if s.doc == nil {
				return errors.New("the XML holds no UBL or CII invoice; use the invoice's own XML")
			}
			return nil
		}
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			if s.depth == 0 && len(bytes.TrimSpace(token)) > 0 {
				return s.damaged("there is text outside the invoice")
			}
		case xml.StartElement:
			if err := s.root(token.Name); err != nil {
				return err
			}
		}
	}
}

func (s *scanner) root(name xml.Name) error {
	syntax, known := syntaxes[name]
	switch {
	case !known && (s.depth > 1 || name.Local == envelope):
		return nil
	case s.doc != nil:
		return fmt.Errorf("a second document starts at line %d; put each invoice in a file of its own", s.line())
	case !known:
		return fmt.Errorf("the XML is not a UBL or CII invoice: its root is %.60q in namespace %.100q; ask for the invoice as UBL or CII", name.Local, conceal(name.Space))
	}
	s.syntax, s.doc = syntax, newDocument(syntax.format)
	return s.children(name.Local, syntax.root)
}

// children reads to the end of the open element. at is nil where no field lies below.
func (s *scanner) children(parent string, at *node) error {
	for {
		token, err := s.next()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.EndElement:
			return nil
		case xml.CharData:
			s.doc.noteHidden(parent, token)
		case xml.StartElement:
			var child *node
			if at != nil {
				child = at.children[token.Name.Local]
			}
			if err := s.element(token, child); err != nil {
				return err
			}
		}
	}
}

func (s *scanner) element(start xml.StartElement, at *node) error {
	name := start.Name.Local
	switch {
	case at == nil:
		if strings.HasSuffix(name, "BinaryObject") {
			s.skipText()
		}
		return s.children(name, nil)
	// Other readers would pass over a look-alike, and show people something else than is paid.
	case !slices.ContainsFunc(s.syntax.namespaces, func(own string) bool { return strings.HasPrefix(start.Name.Space, own) }):
		return s.damaged(fmt.Sprintf("%s is in the foreign namespace %q", name, conceal(start.Name.Space)))
	case len(at.children) == 0:
		return s.leaf(start, at.field)
	}
	if err := s.children(name, at); err != nil {
		return err
	}
	if at.field == line {
		s.doc.endLine()
	}
	return nil
}

func (s *scanner) leaf(start xml.StartElement, f field) error {
	unit, err := s.currencyOf(start)
	if err != nil {
		return err
	}
	var text []byte // Comments and CDATA split it into several tokens.
	for depth := s.depth; s.depth >= depth; {
		token, err := s.next()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			if f != note && f != lineName {
				return s.damaged(fmt.Sprintf("the %s has an element inside it", f))
			}
			text = append(text, ' ')
		}
	}
	s.doc.noteHidden(start.Name.Local, text)
	return s.doc.add(f, text, unit)
}

func (s *scanner) currencyOf(start xml.StartElement) (unit string, err error) {
	seen := false
	for _, attribute := range start.Attr {
		if attribute.Name.Local != "currencyID" {
			continue
		}
		if seen {
			return "", s.damaged(start.Name.Local + " has two currencies")
		}
		seen = true
		unit, _ = tidy([]byte(strings.ToUpper(attribute.Value)), maxValue)
	}
	return unit, nil
}
