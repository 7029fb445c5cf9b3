package sanitize

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const maxFileBytes = 8 << 20

// notText says why a file cannot be looked into.
type notText string

func (n notText) Error() string { return string(n) }

type textFile struct {
	text     string
	encoding encoding.Encoding
	mode     fs.FileMode
}

func readText(root *os.Root, name string) (*textFile, error) {
	info, err := root.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, notText("symbolic link")
	case !info.Mode().IsRegular():
		return nil, notText("not a regular file")
	case info.Size() > maxFileBytes:
		return nil, notText(fmt.Sprintf("larger than %d MiB", maxFileBytes>>20))
	}
	raw, err := root.ReadFile(name)
	if err != nil {
		return nil, err
	}
	// The patterns are ASCII, so UTF-8 and the Windows code pages need no decoding.
	file := &textFile{encoding: encoding.Nop, mode: info.Mode()}
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}):
		file.encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}):
		file.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	if file.text, err = file.encoding.NewDecoder().String(string(raw)); err != nil || strings.Contains(file.text, "\x00") {
		return nil, notText("binary")
	}
	if again, err := file.encoding.NewEncoder().String(file.text); err != nil || again != string(raw) && file.text != "" {
		return nil, notText("damaged UTF-16")
	}
	return file, nil
}

// replace renames a finished copy over the file, so that a crash leaves the old or the new.
func (f *textFile) replace(root *os.Root, name string) error {
	raw, err := f.encoding.NewEncoder().String(f.text)
	if err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), ".sanitize-"+rand.Text())
	out, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = out.WriteString(raw)
	if err = errors.Join(err, out.Chmod(f.mode), out.Sync(), out.Close()); err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(temporary))
	}
	return nil
}
