package sepa

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-gate/countersign/internal/action"
	"github.com/countersign-gate/countersign/internal/connector/sepa/pain"
	"github.com/countersign-gate/countersign/internal/durable"
)

// A register lists, outside the database, every action that has been on its way
// to the outbox. A database that is edited or restored cannot then have one paid again.
// Each run has a line: its actions' ids, then its payments' references.
type register struct {
	path string
	mu   sync.Mutex
	ids  map[string]bool
}

func openRegister(path string) (*register, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = durable.Create(path, nil, 0o600)
	}
	r := &register{path: path, ids: map[string]bool{}}
	for id := range strings.FieldsSeq(string(content)) {
		if !strings.HasPrefix(id, referenceMark) {
			r.ids[id] = true
		}
	}
	return r, err
}

const referenceMark = "ref="

func (s *Settings) registerPath() string { return filepath.Join(s.Staging, "released") }

// A Release is a run that has been on its way to the outbox.
type Release struct {
	Actions    []action.ID
	References []string
}

// Released reads the register, for a restore.
func (s *Settings) Released() (releases []Release, _ error) {
	content, err := os.ReadFile(s.registerPath())
	for line := range strings.Lines(string(content)) {
		var release Release
		for word := range strings.FieldsSeq(line) {
			if reference, ok := strings.CutPrefix(word, referenceMark); ok {
				release.References = append(release.References, reference)
			} else if id, err := action.ParseID(word); err == nil { // a crash may have cut one short
				release.Actions = append(release.Actions, id)
			}
		}
		releases = append(releases, release)
	}
	return releases, err
}

func (r *register) hasAny(ids []string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(ids, func(id string) bool { return r.ids[id] })
}

func (r *register) add(run run) error {
	content, err := pain.Read([]byte(run.XML))
	if err != nil {
		return err
	}
	line := slices.Clone(run.Actions)
	for _, transfer := range content.Transfers {
		line = append(line, referenceMark+transfer.EndToEndID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range run.Actions {
		r.ids[id] = true
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// It begins a new line, in case a crash cut the last one short.
	_, err = file.WriteString("\n" + strings.Join(line, " "))
	return errors.Join(err, file.Sync(), file.Close())
}
