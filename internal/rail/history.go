package rail

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/connector/kinds"
	"github.com/countersign-gate/countersign/internal/entry"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
	"github.com/countersign-gate/countersign/internal/verify"
)

// A history is what a rail needs of its gate's log.
type history struct {
	first *entry.Entry
	size  int64
	// keys are the gate's latest.
	keys    op.GateKeys
	changes []*state.Delivery
	// paid has the accounts to which a payment has left.
	paid map[string]bool

	tasks map[action.ID]*state.Task
	// open has the entries of changes and payments that may yet take effect.
	open map[action.ID][]*entry.Entry
}

func readHistory(f Founding) (*history, error) {
	file, err := f.Export.Open(audit.EntriesFile)
	if err != nil {
		return nil, audit.NotAnExport(err)
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	h := &history{paid: map[string]bool{}, tasks: map[action.ID]*state.Task{}, open: map[action.ID][]*entry.Entry{}}
	if h.first, err = nextEntry(lines); err != nil || h.first.Facts.Founded == nil {
		return nil, errors.New("the export does not begin with a gate's first entry; make it again")
	}
	if h.first.Facts.Founded.Follows != nil {
		return nil, errors.New("this is a rail's log; export the gate's")
	}
	if f.Checkpoint == nil {
		f.Checkpoint, err = fs.ReadFile(f.Export, audit.CheckpointFile)
	}
	if err == nil {
		var report *verify.Report
		if report, err = verify.Export(f.Export, kinds.All, cmp.Or(f.Key, h.first.Facts.Founded.LogKey), f.Checkpoint); err == nil && f.Key != "" && report.KeyOnlyNamed {
			err = errors.New("the log names that key, but the checkpoint is signed by a later one; give the key that is in force, or a checkpoint that you kept")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the export does not verify: %w", err)
	}
	h.keys = op.GateKeys{Log: h.first.Facts.Founded.LogKey, Token: h.first.Facts.Founded.TokenKey}
	for h.size = 1; ; h.size++ {
		e, err := nextEntry(lines)
		if errors.Is(err, io.EOF) {
			return h, nil
		}
		if err == nil {
			err = h.add(e)
		}
		if err != nil {
			return nil, err
		}
	}
}

func nextEntry(lines *bufio.Reader) (*entry.Entry, error) {
	line, err := lines.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	sealed, err := entry.ParseLine(line)
	if err != nil {
		return nil, err
	}
	return sealed.Open()
}

func (h *history) add(e *entry.Entry) error {
	var concerned []action.ID
	switch f := e.Facts; {
	case f.Restored != nil:
		h.keys = f.Restored.Keys
	case f.Started != nil:
		h.tasks[f.Started.Task] = state.NewTask(e)
	case f.Proposed != nil && f.Proposed.State != action.Denied && (f.Proposed.Governs || !f.Proposed.Amount.IsZero()):
		h.open[f.Proposed.Action] = []*entry.Entry{e}
	case f.Signed != nil:
		for _, line := range f.Signed.Lines {
			concerned = append(concerned, line.Action)
		}
	case f.Dispatched != nil:
		concerned = f.Dispatched.Actions
	case f.Moved != nil:
		concerned = append(concerned, f.Moved.Action)
	}
	for _, id := range concerned {
		if h.open[id] != nil {
			if err := h.step(id, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *history) step(id action.ID, e *entry.Entry) error {
	a, err := state.Fold(append(h.open[id], e)...)
	if e.Facts.Signed != nil && err != nil {
		return nil //nolint:nilerr // a line whose action had moved on is no part of its story
	}
	if err != nil {
		return err
	}
	if h.open[id] = a.Entries; a.State.Waiting() || a.State == action.Running && a.Proposed.Governs {
		return nil
	}
	delete(h.open, id)
	switch request, err := a.Request(); {
	case a.Proposal().Erased: // a payment, whose account the rail then takes for one that has not been paid
	case err != nil:
		return err
	case a.State == action.Running:
		h.paid[request.Payment.To] = true
	case a.State == action.Succeeded && state.ConcernsRails(request.Change):
		h.keys = *cmp.Or(request.Change.Rotate, &h.keys)
		change := new(state.Delivery)
		change.Add(a, h.tasks[a.Proposed.By.Task], int64(len(h.changes)+1))
		h.changes = append(h.changes, change)
	}
	return nil
}
