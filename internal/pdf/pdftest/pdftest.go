// Package pdftest writes small PDF files, for tests and the demo.
package pdftest

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"image"
	"image/color"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// A File is a PDF in the making. Its strings are PDF's own syntax.
type File struct {
	Pages       []Page
	Attachments []Attachment
	Catalog     string // more entries for the catalog
	Trailer     string // more entries for the trailer

	objects []string
}

// A Page is A4, with the fonts /F1 (Helvetica) and /F2 (its bold).
type Page struct {
	Content   string
	Resources string // more entries for its resources
	Fonts     string // more fonts
	Entries   string // more entries for the page, which may set another /MediaBox
}

// An Attachment is an embedded file.
type Attachment struct {
	Name    string
	Content []byte
}

// Text draws one line in Helvetica, x points from the left and y from the bottom.
func Text(x, y, size float64, line string) string { return show("F1", x, y, size, line) }

func show(font string, x, y, size float64, line string) string {
	encoded, _ := encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(line)
	return fmt.Sprintf("BT /%s %f Tf %f %f Td <%x> Tj ET\n", font, size, x, y, encoded)
}

// Object adds an object, and returns a reference to it.
func (f *File) Object(body string) string {
	f.objects = append(f.objects, body)
	return fmt.Sprintf("%d 0 R", len(f.objects))
}

// Stream adds a compressed stream with the given entries, and returns a reference to it.
func (f *File) Stream(entries string, content []byte) string {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = w.Write(content) // A buffer takes everything.
	w.Close()
	return f.Object(fmt.Sprintf("<< %s /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream", entries, packed.Len(), &packed))
}

// Image adds a picture in shades of grey, and returns a reference to it.
func (f *File) Image(picture image.Image) string {
	var greys []byte
	r := picture.Bounds()
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			greys = append(greys, color.GrayModel.Convert(picture.At(x, y)).(color.Gray).Y)
		}
	}
	return f.Stream(fmt.Sprintf("/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8", r.Dx(), r.Dy()), greys)
}

// Bytes writes the file.
func (f File) Bytes() []byte {
	f.objects = append([]string(nil), f.objects...)
	font := func(name string) string {
		return f.Object("<< /Type /Font /Subtype /Type1 /Encoding /WinAnsiEncoding /BaseFont /" + name + " >>")
	}
	fonts := "/F1 " + font("Helvetica") + " /F2 " + font("Helvetica-Bold")
	treeAt, tree := len(f.objects), f.Object("")
	var pages, names, files []string
	for _, p := range f.Pages {
		pages = append(pages, f.Object(fmt.Sprintf("<< /Type /Page /Parent %s /Contents %s /Resources << /Font << %s %s >> %s >> %s >>",
			tree, f.Stream("", []byte(p.Content)), fonts, p.Fonts, p.Resources, p.Entries)))
	}
	f.objects[treeAt] = fmt.Sprintf("<< /Type /Pages /MediaBox [0 0 595 842] /Count %d /Kids [%s] >>", len(pages), strings.Join(pages, " "))
	for _, a := range f.Attachments {
		spec := f.Object(fmt.Sprintf("<< /Type /Filespec /F <%x> /AFRelationship /Data /EF << /F %s >> >>", a.Name, f.Stream("/Type /EmbeddedFile", a.Content)))
		names, files = append(names, fmt.Sprintf("<%x> %s", a.Name, spec)), append(files, spec)
	}
	catalog := f.Object(fmt.Sprintf("<< /Type /Catalog /Pages %s /Names << /EmbeddedFiles << /Names [%s] >> >> /AF [%s] %s >>",
		tree, strings.Join(names, " "), strings.Join(files, " "), f.Catalog))

	out := []byte("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(f.objects)+1)
	for i, body := range f.objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(out))
		out = fmt.Appendf(out, "%d 0 obj\n%s\nendobj\n", i+1, body)
	}
	return fmt.Appendf(out, "%strailer\n<< /Size %d /Root %s %s >>\nstartxref\n%d\n%%%%EOF\n", table, len(f.objects)+1, catalog, f.Trailer, len(out))
}
