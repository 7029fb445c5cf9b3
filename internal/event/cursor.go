package event

import (
	"errors"
	"fmt"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
)

// A Cursor is a reader's place. It names all that came before, since after a restore or a rollback an index alone would name other entries.
type Cursor struct {
	audit.Checkpoint
	// Log is the hash of the log's name.
	Log action.Hash
}

func (c Cursor) String() string { return fmt.Sprintf("%d-%s-%s", c.Size, c.Root, c.Log) }

// ParseCursor reads what String writes.
func ParseCursor(text string) (c Cursor, err error) {
	var root, log []byte
	_, _ = fmt.Sscanf(text, "%d-%64x-%64x", &c.Size, &root, &log) // whatever it misreads is written otherwise below
	copy(c.Root[:], root)
	copy(c.Log[:], log)
	if c.Size < 1 || c.String() != text {
		return c, errors.New("this is not a cursor that a gate gave")
	}
	return c, nil
}
