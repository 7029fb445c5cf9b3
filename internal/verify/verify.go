// Package verify checks an exported log offline. It trusts nothing but the key
// and the checkpoint that the auditor brings, and imports no server code.
package verify

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/memory"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/signature"
	"github.com/countersign-gate/countersign/internal/state"
)

// maxLineBytes is far above the largest entry that a gate writes.
const maxLineBytes = 128 << 20

// A Report describes a log that verified.
type Report struct {
	Name    string `json:"name"`
	Entries int64  `json:"entries"`
	// Protected is how many entries the auditor's own checkpoint covers. For the rest there is only the gate's word.
	Protected  int64 `json:"protected"`
	Signatures int   `json:"signatures"`
	// Actions counts actions by the state that they were last in.
	Actions map[action.State]int `json:"actions"`
}

// Export checks the export in folder against the log's key and a checkpoint that was kept elsewhere.
func Export(folder fs.FS, kinds op.Kinds, key string, kept []byte) (*Report, error) {
	own, err := audit.Open(kept, key)
	if err != nil {
		return nil, fmt.Errorf("your checkpoint: %w", err)
	}
	signed, err := fs.ReadFile(folder, audit.CheckpointFile)
	if err != nil {
		return nil, fmt.Errorf("this is not an export: %w", err)
	}
	head, err := audit.Open(signed, key)
	if err != nil {
		return nil, fmt.Errorf("the export's checkpoint: %w", err)
	}
	if own.Size > head.Size {
		return nil, fmt.Errorf("your checkpoint covers %d entries and the export only %d: the log was rolled back, or this export is older than the checkpoint", own.Size, head.Size)
	}
	store := tables{memory.New()}
	if err := store.wantPinnedRoots(folder); err != nil {
		return nil, err
	}
	store.Roots[own.Size], store.Roots[head.Size] = action.Hash{}, action.Hash{}
	s := state.New(kinds, store, nil)
	report := &Report{Protected: own.Size, Actions: store.Counts}
	var tree entry.Tree
	err = eachLine(folder, func(line []byte) error {
		e, err := store.replay(s, line)
		if err == nil {
			err = store.extend(&tree, e)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", tree.Size(), err)
		}
		if e.Facts.Signed != nil {
			report.Signatures++
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case tree.Size() != head.Size:
		return nil, fmt.Errorf("the export has %d entries, and its checkpoint says %d", tree.Size(), head.Size)
	case store.Roots[head.Size] != head.Root:
		return nil, errors.New("the entries are not the ones that the export's checkpoint was signed for")
	case store.Roots[own.Size] != own.Root:
		return nil, fmt.Errorf("the first %d entries are not the ones that your checkpoint was signed for: the log was rewritten", own.Size)
	case s.Founded.LogKey != key:
		return nil, errors.New("the log was founded with another key")
	}
	report.Name, report.Entries = s.Config.Document.Name, tree.Size()
	return report, nil
}

// tables have a zero among their roots for each size whose root is wanted and not yet reached.
type tables struct{ *memory.Tables }

func (m tables) extend(tree *entry.Tree, e *entry.Entry) error {
	_, err := tree.Append(e.Hash)
	if _, wanted := m.Roots[tree.Size()]; wanted && err == nil {
		m.Roots[tree.Size()], err = tree.Root()
	}
	return err
}

func (m tables) replay(s *state.State, line []byte) (*entry.Entry, error) {
	sealed, err := entry.ParseLine(line)
	if err != nil {
		return nil, err
	}
	if sealed.Index != s.Size {
		return nil, fmt.Errorf("it is missing; entry %d stands in its place", sealed.Index)
	}
	e, err := sealed.Open()
	if err != nil {
		return nil, err
	}
	m.Now = e.Time
	if err := s.Audit(e); err != nil {
		return nil, err
	}
	return e, s.Apply(e)
}

// wantPinnedRoots reads ahead for the sizes at which signers saw the log, so
// that only those roots are kept and memory does not grow with the tree.
func (m tables) wantPinnedRoots(folder fs.FS) error {
	return eachLine(folder, func(line []byte) error {
		if !bytes.Contains(line[:min(len(line), 100)], []byte(`"facts":{"signed":`)) {
			return nil
		}
		// What is wrong with a line is reported when its turn comes.
		if sealed, err := entry.ParseLine(line); err == nil {
			if e, err := sealed.Open(); err == nil && e.Facts.Signed != nil {
				if statement, err := signature.ParseStatement(e.Facts.Signed.Statement); err == nil {
					m.Roots[statement.LogSize] = action.Hash{}
				}
			}
		}
		return nil
	})
}

// eachLine passes each line with its line end.
func eachLine(folder fs.FS, yield func([]byte) error) error {
	file, err := folder.Open(audit.EntriesFile)
	if err != nil {
		return fmt.Errorf("this is not an export: %w", err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 16<<10), maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexByte(data, '\n') + 1
		if end == 0 && atEOF && len(data) > 0 {
			return 0, nil, io.ErrUnexpectedEOF
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for lines.Scan() {
		if err := yield(lines.Bytes()); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", audit.EntriesFile, err)
	}
	return nil
}
