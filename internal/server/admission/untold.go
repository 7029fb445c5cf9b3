package admission

import (
	"bytes"
	"io"
)

// An untold body is one whose request did not say its length.
type untold struct {
	io.Reader
	io.Closer
}

// length reads ahead, and returns the length if it is no more than most. Otherwise it returns -1.
func (b *untold) length(most int64) int64 {
	head, _ := io.ReadAll(io.LimitReader(b.Reader, most+1)) // whoever reads on meets the error again
	if b.Reader = io.MultiReader(bytes.NewReader(head), b.Reader); int64(len(head)) > most {
		return -1
	}
	return int64(len(head))
}
