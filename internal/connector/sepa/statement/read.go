package statement

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits hold for a ZIP file as a whole, unpacked.
const (
	MaxBytes = 512 << 20
	// MaxItems bounds entries, transactions, batches and statuses, each counted apart.
	MaxItems = 250_000
	MaxFiles = 10_000
	MaxDepth = 64
	// MaxToken bounds one tag, comment or text.
	MaxToken = 1 << 20
)

var (
	errTooLarge  = fmt.Errorf("the file holds over %d MiB; ask the bank for a shorter period", MaxBytes>>20)
	errOtherKind = errors.New("the file is not a pain.002, camt.052, camt.053 or camt.054 in XML; download one of those from the bank")
)

// Read gives the handler all that a file holds.
func Read(ctx context.Context, file io.ReaderAt, size int64, handler Handler) (Summary, error) {
	if size > MaxBytes {
		return Summary{}, errTooLarge
	}
	r := &reader{Handler: handler, counts: map[string]int{}}
	var start [2]byte
	if _, err := file.ReadAt(start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return Summary{}, err
	}
	var err error
	if string(start[:]) == "PK" {
		err = r.archive(ctx, file, size)
	} else {
		err = r.document(ctx, utf8Of(io.NewSectionReader(file, 0, size)))
	}
	return r.Summary, err
}

func (r *reader) archive(ctx context.Context, file io.ReaderAt, size int64) error {
	// The list of files is read whole, and takes several times its length in memory.
	listing := &budget{file, MaxFiles * 1024}
	archive, err := zip.NewReader(listing, size)
	if listing.left < 0 || err == nil && len(archive.File) > MaxFiles {
		return fmt.Errorf("the ZIP file lists over %d files; import fewer at a time", MaxFiles)
	}
	if err != nil {
		return fmt.Errorf("the ZIP file is damaged (%w); download it again", err)
	}
	listing.left = 2 * MaxBytes
	var unpacked uint64 // archive/zip holds each file to its stated size
	for _, member := range archive.File {
		if unpacked += min(member.UncompressedSize64, MaxBytes+1); unpacked > MaxBytes {
			return errTooLarge
		}
	}
	for _, member := range archive.File {
		if member.FileInfo().IsDir() || strings.HasPrefix(member.Name, "__MACOSX/") {
			continue
		}
		switch err := r.member(ctx, member); {
		case errors.Is(err, errOtherKind):
			r.Skipped = append(r.Skipped, member.Name)
		case err != nil:
			return fmt.Errorf("%.80q in the ZIP file: %w", member.Name, err)
		}
	}
	if len(r.Kinds) == 0 {
		return errors.New("the ZIP file holds no pain.002, camt.052, camt.053 or camt.054 in XML; download one of those from the bank")
	}
	return nil
}

func (r *reader) member(ctx context.Context, member *zip.File) error {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return errors.New("it has a password; unpack it first")
	}
	content, err := member.Open()
	if err != nil {
		return fmt.Errorf("%w; unpack it first", err)
	}
	defer content.Close()
	return r.document(ctx, utf8Of(content))
}

// A budget is a file of which only so much may be read.
type budget struct {
	file io.ReaderAt
	left int64
}

func (b *budget) ReadAt(p []byte, offset int64) (int, error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, errTooLarge
	}
	return b.file.ReadAt(p, offset)
}

// utf8Of decodes UTF-16. Ids, codes and amounts are ASCII, and so the same in every other encoding that banks use.
func utf8Of(file io.Reader) io.Reader {
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(2) // the next read reports any error
	switch string(start) {
	case "\xff\xfe", "<\x00":
		return transform.NewReader(buffered, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder())
	case "\xfe\xff", "\x00<":
		return transform.NewReader(buffered, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder())
	}
	return buffered
}
