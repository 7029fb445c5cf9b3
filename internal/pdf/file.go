package pdf

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-gate/countersign/internal/invoice"
)

const (
	maxAttachments = 200
	maxPages       = 200
	maxCharacters  = 200_000 // on one page; and no page is begun once so many are read
)

var errDamaged = errors.New("the PDF is damaged; ask for the invoice again")

// A File is an open PDF. Nothing in it needs closing, since its whole instance is thrown away.
type File struct {
	PageCount int

	*instance
	handle    int
	lastStart time.Time // no page is begun after it
}

func open(in *instance, data []byte) (*File, error) {
	const wrongPassword, unknownEncryption = 4, 5
	f := &File{instance: in, handle: in.call("FPDF_LoadMemDocument", in.put(data), len(data), 0)}
	if f.handle == 0 {
		if code := in.call("FPDF_GetLastError"); code == wrongPassword || code == unknownEncryption {
			return nil, errors.New("the PDF is encrypted; ask for a copy that opens without a password")
		}
		return nil, errDamaged
	}
	if f.PageCount = in.call("FPDF_GetPageCount", f.handle); f.PageCount < 1 {
		return nil, errDamaged
	}
	return f, nil
}

// An Attachment is an embedded file that has not been unpacked.
type Attachment struct {
	Name string

	*instance
	handle int
}

// Attachments lists the embedded files.
func (f *File) Attachments() ([]Attachment, error) {
	count := f.call("FPDFDoc_GetAttachmentCount", f.handle)
	if count > maxAttachments {
		return nil, fmt.Errorf("the PDF has over %d attachments; ask for the invoice without them", maxAttachments)
	}
	var all []Attachment
	for index := range count {
		handle := f.call("FPDFDoc_GetAttachment", f.handle, index)
		size := f.call("FPDFAttachment_GetName", handle, 0, 0)
		buffer := f.alloc(size)
		f.call("FPDFAttachment_GetName", handle, buffer, size)
		name, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(f.view(buffer, size))
		all = append(all, Attachment{strings.TrimRight(string(name), "\x00"), f.instance, handle})
	}
	return all, nil
}

// Content unpacks the attachment. It is empty if the PDF only names the file.
func (a Attachment) Content() []byte {
	// PDFium unpacks all of a stream, and copies it once. With only room for that, a bomb fails early.
	a.memory.limit = min(maxMemory, len(a.memory.bytes)+2*invoice.MaxBytes)
	defer func() { a.memory.limit = maxMemory }()
	return a.fetch("FPDFAttachment_GetFile", invoice.MaxBytes, a.handle)
}

// Pages reads pages from the first on, for as long as the limits allow.
func (f *File) Pages() ([]invoice.Page, error) {
	var pages []invoice.Page
	characters := 0
	for number := 1; number <= min(f.PageCount, maxPages) && characters < maxCharacters; number++ {
		p, err := f.page(number)
		if err != nil {
			return nil, err
		}
		if err := p.readGlyphs(); err != nil {
			return nil, err
		}
		p.judge()
		if p.annotated() {
			p.warn("the pages have form fields or typed notes, which are not read; have a person look at them")
		}
		pages = append(pages, invoice.Page{Text: p.visibleText(), Hidden: p.hiddenText(), Warnings: p.warnings})
		characters += len(p.glyphs)
		f.call("FPDF_ClosePage", p.handle)
		if time.Now().After(f.lastStart) {
			break
		}
	}
	return pages, nil
}
