package pdf

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"slices"
)

const (
	// Pages are judged at 100 dots to the inch, and those over A3 at less, as a screen would show them.
	judgingScale  = 100.0 / 72
	judgingPixels = 2e6
	maxSide       = 8000
	// People are shown pages this much larger.
	zoom = 1.5
)

// A page is measured in the pixels of its picture, from the top left corner as it is displayed.
type page struct {
	*instance
	handle, number int
	bounds         image.Rectangle
	toPixels       matrix

	texts    []*text
	spans    []*span
	images   []box
	glyphs   []glyph
	warnings []string
}

func (p *page) warn(warning string) {
	if !slices.Contains(p.warnings, warning) {
		p.warnings = append(p.warnings, warning)
	}
}

func (f *File) page(number int) (*page, error) {
	p := &page{instance: f.instance, number: number, handle: f.call("FPDF_LoadPage", f.handle, number-1)}
	width, height := asFloat(f.call("FPDF_GetPageWidthF", p.handle)), asFloat(f.call("FPDF_GetPageHeightF", p.handle))
	if area := width * height; p.handle == 0 || !(area > 0) || math.IsInf(area, 0) {
		return nil, fmt.Errorf("page %d of the PDF is damaged; ask for the invoice again", number)
	}
	scale := min(judgingScale, math.Sqrt(judgingPixels/(width*height)), maxSide/max(width, height))
	w, h := int(math.Ceil(width*scale)), int(math.Ceil(height*scale))
	p.bounds = image.Rect(0, 0, w, h)

	onPage := func(x, y int) (float64, float64) {
		f.call("FPDF_DeviceToPage", p.handle, 0, 0, w, h, 0, x, y, f.out, f.out+8)
		return f.outDouble(0), f.outDouble(1)
	}
	x, y := onPage(0, 0)
	rightX, rightY := onPage(w, 0)
	downX, downY := onPage(0, h)
	p.toPixels = matrix{(rightX - x) / float64(w), (rightY - y) / float64(w), (downX - x) / float64(h), (downY - y) / float64(h), x, y}.inverse()
	return p, nil
}

func (p *page) box() box { return box{0, 0, float64(p.bounds.Dx()), float64(p.bounds.Dy())} }

// annotated reports whether the page has a filled form field or a typed note. PDFium draws them, but gives no glyphs for them.
func (p *page) annotated() bool {
	const freeText, widget, aString = 3, 20, 3
	key := p.put([]byte("V\x00"))
	for index := range p.call("FPDFPage_GetAnnotCount", p.handle) {
		annotation := p.call("FPDFPage_GetAnnot", p.handle, index)
		kind := p.call("FPDFAnnot_GetSubtype", annotation)
		if kind == freeText || kind == widget && p.call("FPDFAnnot_GetValueType", annotation, key) == aString {
			return true
		}
	}
	return false
}

// draw paints the page and its annotations on white.
func (p *page) draw(bounds image.Rectangle) *image.RGBA {
	const fourBytesNoAlpha, withAnnotations, redFirst = 3, 0x01, 0x10
	w, h := bounds.Dx(), bounds.Dy()
	picture := &image.RGBA{Pix: bytes.Repeat([]byte{0xff}, 4*w*h), Stride: 4 * w, Rect: bounds}
	buffer := p.put(picture.Pix)
	bitmap := p.call("FPDFBitmap_CreateEx", w, h, fourBytesNoAlpha, buffer, picture.Stride)
	p.need(bitmap != 0)
	p.call("FPDF_RenderPageBitmap", bitmap, p.handle, 0, 0, w, h, 0, withAnnotations|redFirst)
	copy(picture.Pix, p.view(buffer, len(picture.Pix)))
	p.call("FPDFBitmap_Destroy", bitmap)
	p.call("free", buffer)
	return picture
}

// Render returns a page, counted from 1, as a PNG.
func (f *File) Render(number int) ([]byte, error) {
	if number < 1 || number > f.PageCount {
		return nil, fmt.Errorf("there is no page %d; choose one from 1 to %d", number, f.PageCount)
	}
	p, err := f.page(number)
	if err != nil {
		return nil, err
	}
	picture := p.draw(image.Rect(0, 0, int(zoom*p.box().x1), int(zoom*p.box().y1)))
	for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
		picture.Pix[alpha] = 0xff
	}
	var encoded bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, picture)
	return encoded.Bytes(), err
}
