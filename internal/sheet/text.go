package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const saveAsCSV = `in Excel choose File, Save As, "CSV UTF-8"`

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the file as UTF-8, with each line ending in \n.
func decode(data []byte) (string, error) {
	const fence = "```"
	const zipMagic, oldOfficeMagic = "PK\x03\x04", "\xd0\xcf\x11\xe0"
	if bytes.HasPrefix(data, []byte(zipMagic)) || bytes.HasPrefix(data, []byte(oldOfficeMagic)) {
		return "", errors.New("this is a workbook (.xlsx, .xls or .ods); save it as CSV: " + saveAsCSV)
	}
	if len(data) > MaxBytes {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB; split it, or remove the columns that are not needed", MaxBytes>>20)
	}
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = charmap.Windows1252
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data) // it replaces, and never fails
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("this is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark; " + saveAsCSV)
	}
	if bytes.HasPrefix(data, []byte(fence)) { // as copied from a page or a chat; the first passes for a title
		data = bytes.TrimSuffix(bytes.TrimSpace(data), []byte(fence))
	}
	return lineEnds.Replace(string(data)), nil
}
