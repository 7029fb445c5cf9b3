package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/countersign-gate/countersign/internal/state"
)

const foldersNote = "folders"

var errFolderGone = errors.New("was there before, and is gone")

// folders has those that connectors have used. If one were made again after a move or a failed
// mount, bank files would go where nobody looks, and the register of those that have left would be empty.
type folders struct {
	sync.Mutex
	had []string
	// noted is how many of them the database has, under which governance: new keys void a note.
	noted int
	under *state.Governance
}

func (f *folders) make(path string, mode os.FileMode) error {
	f.Lock()
	defer f.Unlock()
	known := slices.Contains(f.had, path)
	if _, err := os.Stat(path); known && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %w; put it back or make it anew, or if the gate has moved, run `countersign apply` on its configuration file", path, errFolderGone)
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return fmt.Errorf("%w; name a folder that the gate's account can use", err)
	}
	if !known {
		f.had = append(f.had, path)
	}
	return nil
}

func (g *Gate) recallFolders() error {
	f := &g.folders
	f.under = g.View().Governance
	_, err := g.ledger.Note(context.Background(), foldersNote, &f.had)
	f.noted = len(f.had)
	return err
}

// noteFolders is apart from make, since a connector may be opened within a command.
func (g *Gate) noteFolders() error {
	f, governance := &g.folders, g.View().Governance
	f.Lock()
	had := f.had
	f.Unlock()
	if len(had) == 0 || len(had) == f.noted && governance == f.under {
		return nil
	}
	err := g.ledger.SetNote(foldersNote, had, forGood)
	if err == nil {
		f.noted, f.under = len(had), governance
	}
	return err
}
