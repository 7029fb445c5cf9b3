package console

import (
	"errors"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"strconv"
	"time"

	"github.com/countersign-gate/countersign/internal/action"
)

func (x *exchange) send(contentType string, content []byte) error {
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = x.w.Write(content) // a browser that has hung up can ask again
	return nil
}

// attach has a browser save the answer as a file, and never show it.
func (x *exchange) attach(name string) {
	x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	x.w.Header().Set("Content-Type", anyFile)
}

const anyFile = "application/octet-stream"

func (x *exchange) download(name string, content []byte) error {
	x.attach(name)
	return x.send(anyFile, content)
}

// upload hands over a form's files, of which there is at least one. Large ones lie on disk until use returns.
func (x *exchange) upload(limit int64, use func(connector string, files []*multipart.FileHeader) error) error {
	const inMemory, patience = 1 << 20, 30 * time.Minute
	tooLarge := action.Because(action.TooLarge, "the upload is larger than the limit of %s MiB; send fewer files, or a shorter period", number(limit>>20))
	if x.ContentLength > limit {
		return tooLarge
	}
	if err := http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	x.Body = http.MaxBytesReader(x.w, x.unlimited, limit)
	err := x.ParseMultipartForm(inMemory)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if _, disk := errors.AsType[*fs.PathError](err); disk {
		return action.Because(action.Unavailable, "the gate cannot write to its temporary folder; have its operator make room there, or set TMPDIR")
	}
	if err != nil {
		return action.Because(action.MalformedRequest, "the upload broke off, or has too many files; go back and send it again")
	}
	defer x.MultipartForm.RemoveAll() //nolint:errcheck // nothing more can be done about it
	files := x.MultipartForm.File["file"]
	if len(files) == 0 {
		return action.Because(action.InvalidArgument, "no file was chosen; go back and choose one")
	}
	return use(x.FormValue("connector"), files)
}
