package invoice

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// toUTF8 decodes data as its byte order mark says or, without one, its XML declaration.
func toUTF8(data []byte) ([]byte, error) {
	var decoder transform.Transformer = transform.Nop
	if _, _, marked := charset.DetermineEncoding(data[:min(len(data), 3)], ""); !marked {
		label := declaredEncoding(data)
		encoding, name := charset.Lookup(label)
		switch {
		// A declaration that can be read byte by byte is not in UTF-16, whatever .NET wrote in it.
		case label == "", strings.HasPrefix(name, "utf-"):
			return data, nil
		case encoding == nil:
			return nil, fmt.Errorf("the file declares the unknown encoding %.40q; save it as UTF-8", conceal(label))
		}
		decoder = encoding.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(decoder), data)
	if err != nil {
		return nil, fmt.Errorf("the file cannot be decoded (%w); save it as UTF-8", err)
	}
	return text, nil
}

// declaredEncoding returns "" for UTF-8, and where there is no declaration.
func declaredEncoding(data []byte) (label string) {
	const longestDeclaration = 1024
	decoder := xml.NewDecoder(bytes.NewReader(bytes.TrimSpace(data[:min(len(data), longestDeclaration)])))
	decoder.CharsetReader = func(declared string, input io.Reader) (io.Reader, error) {
		label = declared
		return input, nil
	}
	_, _ = decoder.RawToken() // The full reading reports any damage.
	return label
}
