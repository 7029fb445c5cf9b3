package pdf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-gate/countersign/internal/invoice"
	"github.com/countersign-gate/countersign/internal/pdf/pdftest"
)

var simple = pdftest.File{Pages: []pdftest.Page{{Content: pdftest.Text(60, 700, 12, "Invoice")}}}

func newEngine(t *testing.T) *Engine {
	e := NewEngine(UserCache(), time.Hour)
	t.Cleanup(func() { e.Close() })
	return e
}

// endless takes hours to draw, in one call and with little memory.
func endless() []byte {
	shading := "/Shading << /S << /ShadingType 2 /ColorSpace /DeviceGray /Coords [0 0 595 842] /Function << /FunctionType 2 /Domain [0 1] /N 1 >> >> >>"
	return pdftest.File{Pages: []pdftest.Page{{Content: strings.Repeat("/S sh ", 100_000), Resources: shading}}}.Bytes()
}

func render(f *File) error {
	_, err := f.Render(1)
	return err
}

func TestWorkIsStopped(t *testing.T) {
	e := newEngine(t)
	// More than can be open at once, so that a turn that is not given back would show.
	for range maxOpen + 1 {
		e.limit = 200 * time.Millisecond
		if err := e.Open(t.Context(), endless(), render); err == nil || !strings.Contains(err.Error(), "takes over 200ms") {
			t.Fatalf("at the time limit: %v", err)
		}
	}
	e.limit = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	if err := e.Open(ctx, endless(), func(f *File) error { go cancel(); return render(f) }); !errors.Is(err, context.Canceled) {
		t.Errorf("when the caller gives up: %v", err)
	}
	if err := e.Open(t.Context(), simple.Bytes(), render); err != nil {
		t.Errorf("afterwards: %v", err)
	}
	if err := e.Open(t.Context(), endless(), func(f *File) error { go e.Close(); return render(f) }); !errors.Is(err, context.Canceled) {
		t.Errorf("when the engine is closed: %v", err)
	}
}

func TestABombMeetsTheMemoryLimit(t *testing.T) {
	bomb := simple
	bomb.Attachments = []pdftest.Attachment{{Name: "factur-x.xml", Content: bytes.Repeat([]byte{' '}, 3*invoice.MaxBytes)}}
	err := newEngine(t).Open(t.Context(), bomb.Bytes(), func(f *File) error {
		all, _ := f.Attachments()
		return fmt.Errorf("unpacked %d bytes", len(all[0].Content()))
	})
	if !strings.Contains(err.Error(), "memory limit") {
		t.Error(err)
	}
}

func TestMemoryIsLimited(t *testing.T) {
	err := newEngine(t).Open(t.Context(), simple.Bytes(), func(f *File) error { return fmt.Errorf("got memory at %d", f.alloc(maxMemory)) })
	if !strings.Contains(err.Error(), "memory limit") {
		t.Error(err)
	}
}

func TestTheEngineSeesNoFiles(t *testing.T) {
	name := filepath.Join(t.TempDir(), "invoice.pdf")
	if err := os.WriteFile(name, simple.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	err := newEngine(t).Open(t.Context(), simple.Bytes(), func(f *File) error {
		if f.call("FPDF_LoadDocument", f.put([]byte(name+"\x00")), 0) != 0 {
			return errors.New("PDFium opened a file on the disk")
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
