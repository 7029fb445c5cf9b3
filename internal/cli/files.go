package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/countersign-gate/countersign/internal/sheet"
)

// create writes a file that must not exist yet, and leaves none behind if it fails.
func create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and is left as it is; name another file", path)
	} else if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func save(path string, content []byte) error {
	return create(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// readCSV reads enough of a file for package sheet to take it, or to refuse it as too large.
func readCSV(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, sheet.MaxBytes+1))
}
