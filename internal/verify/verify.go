// Package verify re-performs an exported log offline. It trusts nothing but the key
// and the checkpoints that the auditor brings, and imports no server code.
package verify

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/audit"
	"github.com/countersign-gate/countersign/internal/op"
	"github.com/countersign-gate/countersign/internal/state"
)

// A Report describes a log that verified.
type Report struct {
	Name    string `json:"name"`
	Entries int64  `json:"entries"`
	// Protected is how many entries the auditor's own checkpoint covers. For the rest there is only the gate's word.
	Protected int64 `json:"protected"`
	// Witnessed is how many all of the demanded witnesses have cosigned.
	Witnessed  int64 `json:"witnessed,omitzero"`
	Signatures int   `json:"signatures"`
	// Actions counts actions by the state that they were last in.
	Actions map[action.State]int `json:"actions"`
	Erased  Erased               `json:"erased"`
	// Keys are those that the log has had, in order.
	Keys []Key `json:"keys"`
	// KeyOnlyNamed is set when the auditor's key is among them and signed none of the checkpoints, so that it proves nothing.
	KeyOnlyNamed bool        `json:"key_only_named,omitzero"`
	Successors   []Successor `json:"successors,omitempty"`
}

// Erased counts what erasure kept from being re-performed.
type Erased struct {
	Payloads int `json:"payloads"`
	// Requests are those of actions that were not denied. They were checked by their facts alone.
	Requests int `json:"requests"`
	// Tasks have lost their instruction and bindings, and TaskCalls are their other actions that were not denied.
	Tasks     int `json:"tasks"`
	TaskCalls int `json:"task_calls"`
	// Envelopes, such as bank files, could not be compared with what was signed.
	Envelopes int `json:"envelopes"`
}

// A Check is what an auditor brings to an export.
type Check struct {
	Kinds op.Kinds
	// Key is any key that the log has had.
	Key  string
	Kept Keeper
	// Witnesses are keys that must all have cosigned one of the kept checkpoints.
	Witnesses []string
	// Progress, if set, is told now and then how many entries have been read.
	Progress func(done, all int64)
}

// Export checks the export in folder against the log's key and one checkpoint that was kept elsewhere.
func Export(folder fs.FS, kinds op.Kinds, key string, kept []byte) (*Report, error) {
	return Check{Kinds: kinds, Key: key, Kept: One(kept)}.Export(folder)
}

// A verification is a Check under way.
type verification struct {
	Check
	store   *store
	auditor *state.Auditor
	report  Report
}

// Export re-performs the export in folder. Its error names the first entry that fails.
func (c Check) Export(folder fs.FS) (_ *Report, err error) {
	witnesses, err := c.verifiers()
	if err != nil {
		return nil, err
	}
	head, err := fs.ReadFile(folder, audit.CheckpointFile)
	if err != nil {
		return nil, audit.NotAnExport(err)
	}
	file, err := folder.Open(audit.EntriesFile)
	if err != nil {
		return nil, audit.NotAnExport(err)
	}
	defer file.Close()
	info, err := file.Stat()
	export, seeks := file.(io.ReaderAt)
	if err != nil || !seeks || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a plain file; copy the export to a folder", audit.EntriesFile), err)
	}
	v := &verification{Check: c}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fault:
			err = cause.error
		case runtime.Error: // the core counts on entries that it wrote itself
			err = fmt.Errorf("entry %d: no gate writes such an entry (%w)", v.store.tree.Size(), cause)
		default:
			panic(cause)
		}
	}()
	v.store = newStore(export, info.Size())
	defer v.store.close()
	v.auditor = state.NewAuditor(c.Kinds, v.store)

	all := sizeOf(head)
	for l := range lines(file, info.Size(), v.auditor) {
		index := v.store.tree.Size()
		if err := v.fold(l); err != nil {
			return nil, fmt.Errorf("entry %d: %w", index, err)
		}
		if c.Progress != nil && index%4096 == 0 {
			c.Progress(index, max(all, index+1))
		}
	}
	if v.store.missing > 0 {
		return nil, fmt.Errorf("entry %d: its payload is missing, and no erasure in the log accounts for that; if one ran while you exported, export again", v.store.firstMissing())
	}
	own, err := v.checkCheckpoints(head, witnesses)
	if err == nil {
		err = audit.CheckTiles(folder, own)
	}
	if err != nil {
		return nil, err
	}
	v.report.Name, v.report.Entries, v.report.Actions = v.auditor.Head().Config.Document.Name, own.Size, v.store.counts
	maps.DeleteFunc(v.report.Actions, func(_ action.State, n int) bool { return n == 0 })
	return &v.report, nil
}

func (v *verification) fold(l line) error {
	if l.err != nil {
		return l.err
	}
	if l.Index != v.store.tree.Size() {
		return fmt.Errorf("it is missing; entry %d stands in its place", l.Index)
	}
	v.store.now = l.Time
	if err := v.auditor.Fold(l.Entry, l.prepared); err != nil {
		return err
	}
	if err := v.followKeys(l.Entry); err != nil {
		return err
	}
	v.count(l)
	return v.store.add(l)
}

func (v *verification) count(l line) {
	f, erased := l.Facts, &v.report.Erased
	acted := f.Proposed != nil && f.Proposed.State != action.Denied
	if l.Erased {
		erased.Payloads++
	}
	switch {
	case f.Signed != nil:
		v.report.Signatures++
	case l.Erased && acted:
		erased.Requests++
	case l.Erased && f.Started != nil:
		erased.Tasks++
	case l.Erased && f.Dispatched != nil:
		erased.Envelopes++
	case erased.Tasks > 0 && acted && f.Proposed.By.IsAgent() && v.store.Task(f.Proposed.By.Task).Erased:
		erased.TaskCalls++
	}
}
